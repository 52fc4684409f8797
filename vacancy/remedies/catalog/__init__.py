"""The fixes that Vacancy knows, a module for each family."""
