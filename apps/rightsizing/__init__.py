"""Right-sizing plans, from all the usage that the server has."""
