"""The engine: a typed library with no Django, clock or network."""
