"""An autoscaler's own process: finding it, judging its health and mending it."""
