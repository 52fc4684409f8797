"""The HTTP API, for scripts and the capture agent."""
