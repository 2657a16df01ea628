"""The public functions. Import them from `mlcompare` itself."""
