"""Totals, fragmentation, right-sizing and repacking."""
