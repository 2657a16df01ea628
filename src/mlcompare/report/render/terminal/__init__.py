"""Tables and charts as lines of monospaced text."""
