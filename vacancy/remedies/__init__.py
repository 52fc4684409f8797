"""The search for proven fixes; readiness and pre-release checks."""
