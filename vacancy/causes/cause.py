"""The result of diagnosis: problems, and the chain of findings under each."""

from msgspec import Struct

from vacancy.cluster.evidence import Gap
from vacancy.findings.finding import Comparison, Finding
from vacancy.findings.problem import Problem

__all__ = ["Cause", "Comparison", "Diagnosis", "Problem"]
Cause = Finding


class Diagnosis(Struct):
    problems: list[Problem] = []  # worst first
    causes: list[Finding] = []
    risks: list[Finding] = []
    gaps: list[Gap] = []
    harmless: list[str] = []  # what looks alarming and needs no action
