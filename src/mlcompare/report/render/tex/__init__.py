"""Text and tables as LaTeX source."""
