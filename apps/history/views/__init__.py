"""The pages of capacity history."""
