"""Cluster Autoscaler, Karpenter and the health of their controllers."""
