"""Changes to a cluster, and what its controllers and scheduler then do."""
