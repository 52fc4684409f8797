"""The controllers that create and delete pods, one module each."""
