"""Staged incidents, and the demo team made from them."""
