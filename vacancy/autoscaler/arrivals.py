"""The old home of `one_per_node`, until its last caller has moved."""

from vacancy.autoscaler.replicas import one_per_node

__all__ = ["one_per_node"]
