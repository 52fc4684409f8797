"""A real Kubernetes control plane on loopback, and generators of clusters to run on it."""
