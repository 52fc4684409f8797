"""Fixes that let the autoscaler do its work."""
