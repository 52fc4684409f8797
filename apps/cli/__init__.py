"""The `vacancy` command."""
