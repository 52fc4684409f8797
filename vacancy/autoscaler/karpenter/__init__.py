"""Karpenter, self-hosted or run by a cloud."""
