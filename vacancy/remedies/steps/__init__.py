"""Kinds of step. Each function looks at pods that are stuck and offers one step, or None."""
