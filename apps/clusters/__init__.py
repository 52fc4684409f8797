"""Clusters, their snapshots, and the work that turns an upload into a report."""
