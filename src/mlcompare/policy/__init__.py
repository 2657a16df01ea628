"""The gate's rules, their configuration and their outcome."""
