"""Clusters, and the snapshots that are uploaded to them or captured."""
