"""Telling a team what happened, by webhook and email."""
