"""How a fix attaches to a type of cause. CONTRIBUTING.md shows how to add one."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from vacancy.findings.cause import Cause
from vacancy.fixes.fix import Fix
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.proof import Trial

C = TypeVar("C", bound=Cause)
CauseFix = Callable[[C, ProblemSearch], Fix | None]
PodsFix = Callable[[PendingPods], Fix | None]
RefusalFix = Callable[[ProblemSearch, Trial], Fix | None]
# "first": only to begin a remedy, as it would surprise as a finishing touch. "anywhere": also for a blocker
# that an earlier fix brings to light. "last": only if nothing else can be run.
Use = Literal["first", "anywhere", "last"]


class PodsRule(NamedTuple):
    causes: tuple[type[Cause], ...]
    use: Use
    fix: PodsFix


class GeneralAdvice(NamedTuple):
    sentence: str
    unless: tuple[type[Cause], ...]


CAUSE_FIXES: list[tuple[type[Cause], CauseFix[Any]]] = []
PODS_FIXES: list[PodsRule] = []
REFUSAL_FIXES: dict[type[Cause], RefusalFix] = {}
GENERAL_ADVICE: dict[type[Cause], GeneralAdvice] = {}
NO_FIX: dict[type[Cause], str] = {}


def fix_for(kind: type[C]) -> Callable[[CauseFix[C]], CauseFix[C]]:
    """A fix made from the facts of a cause. It is simulated if it has `changes`."""

    def register(function: CauseFix[C]) -> CauseFix[C]:
        CAUSE_FIXES.append((kind, function))
        return function

    return register


def fix_for_pods(*causes: type[Cause], use: Use = "anywhere") -> Callable[[PodsFix], PodsFix]:
    """A fix made from pods that a simulation left waiting.

    It may begin a remedy for a problem that has one of `causes`, or for any problem if none is named.
    """

    def register(function: PodsFix) -> PodsFix:
        PODS_FIXES.append(PodsRule(causes, use, function))
        return function

    return register


def fix_for_refusal(kind: type[Cause]) -> Callable[[RefusalFix], RefusalFix]:
    """A fix for what the API server refused in a simulation, which leaves no waiting pod to look at."""
    return lambda function: REFUSAL_FIXES.setdefault(kind, function)


def advise(kind: type[Cause], sentence: str, unless: tuple[type[Cause], ...] = ()) -> None:
    """What to say if no fix is found, `unless` the problem has a cause that says it better."""
    GENERAL_ADVICE[kind] = GeneralAdvice(sentence, unless)


def no_fix(*kinds: type[Cause], because: str) -> None:
    NO_FIX.update(dict.fromkeys(kinds, because))


def answered() -> tuple[type[Cause], ...]:
    """The types that have a fix, general advice or a reason for having neither."""
    with_fixes = (*(kind for kind, _ in CAUSE_FIXES), *(kind for rule in PODS_FIXES for kind in rule.causes))
    return (*with_fixes, *REFUSAL_FIXES, *GENERAL_ADVICE, *NO_FIX)
