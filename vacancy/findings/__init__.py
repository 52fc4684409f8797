"""What a diagnosis is made of: typed causes, the findings that support them, and problems."""
