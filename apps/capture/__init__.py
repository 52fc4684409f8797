"""The Kubernetes and Prometheus clients, and the agent."""
