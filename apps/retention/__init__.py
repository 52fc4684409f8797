"""Deleting the automatic captures that nobody needs any more."""
