"""Capacity history, right-sizing, notifications and retention."""
