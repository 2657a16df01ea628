"""Commands that write the generated files of the project."""
