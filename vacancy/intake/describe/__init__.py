"""Rebuilds objects from `kubectl describe`, and events from any table of them."""
