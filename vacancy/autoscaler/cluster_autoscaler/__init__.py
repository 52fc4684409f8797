"""Cluster Autoscaler, self-hosted or run by a cloud."""
