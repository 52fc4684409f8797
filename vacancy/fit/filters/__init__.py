"""One module per kube-scheduler plugin. Each works out what it can once per pod and returns a Filter."""
