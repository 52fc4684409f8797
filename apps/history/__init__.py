"""Capacity and reliability over time."""
