"""The data behind the Tetris view: stored once per analysis, and read by the page."""
