"""Kubernetes objects, reduced to the fields that analysis needs, and the Snapshot that holds them."""
