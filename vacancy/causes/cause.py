"""Former names of the types in `vacancy.findings`."""

from vacancy.findings.finding import Comparison
from vacancy.findings.finding import Finding as Cause
from vacancy.findings.problem import Problem

__all__ = ["Cause", "Comparison", "Problem"]
