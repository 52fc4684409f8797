"""kube-scheduler's default profile: filters, preemption and messages."""
