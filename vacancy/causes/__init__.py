"""The chain from impact, through blockers, to roots."""
