"""The Django apps, and the engine's adapters to the world."""
