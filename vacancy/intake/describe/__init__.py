"""Rebuilds nodes and pods from `kubectl describe`."""
