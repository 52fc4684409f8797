"""Why no node came and why none goes. `interface.py` is what each autoscaler's package implements."""
