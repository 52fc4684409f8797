"""The one error that users can cause."""


class InvalidInput(Exception):
    """Input that cannot be used. The message is one line that names the source and the cause."""
