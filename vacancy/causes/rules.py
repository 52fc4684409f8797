"""The places where a family's rule joins the diagnosis. Each is a decorator."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from vacancy.causes.blockers import Blocker
from vacancy.causes.missing import MissingPods
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.cluster.pod import Pod
from vacancy.findings.cause import Cause
from vacancy.findings.finding import Finding

P = ParamSpec("P")
C = TypeVar("C", bound=Cause)


class Rules(Generic[P]):
    def __init__(self) -> None:
        self._rules: list[Callable[P, Iterable[Finding]]] = []

    def __call__(self, rule: Callable[P, Iterable[Finding]]) -> Callable[P, Iterable[Finding]]:
        # By module, so that a report never depends on what happened to be imported first.
        self._rules = sorted([*self._rules, rule], key=lambda each: each.__module__)
        return rule

    def __bool__(self) -> bool:
        return bool(self._rules)

    def run(self, *args: P.args, **kwargs: P.kwargs) -> list[Finding]:
        return [finding for rule in self._rules for finding in rule(*args, **kwargs)]


# A controller has fewer pods than it wants.
never_created: Rules[[MissingPods]] = Rules()
# No scheduler will try the pod yet: it is held or queued. The findings are the blockers that wait behind.
held: Rules[[PendingPod, Sequence[Finding]]] = Rules()
# Anything more about a pod that has no node. The findings are the blockers that the filters gave.
unplaced: Rules[[PendingPod, Sequence[Finding]]] = Rules()
# Who wrote the request for a resource that does not fit. The number is the most that the pod could get.
request_origin: Rules[[PendingPod, str, int]] = Rules()
# Why a placed pod does not start.
not_starting: Rules[[Pod, ClusterState]] = Rules()
# What is true of the cluster and blocks nothing now.
risk: Rules[[ClusterState]] = Rules()

_BY_CODE: defaultdict[str, Rules[[PendingPod, Sequence[Blocker]]]] = defaultdict(Rules)
_BEHIND: defaultdict[str, Rules[[PendingPod, Finding]]] = defaultdict(Rules)
_BY_TYPE: defaultdict[type[Cause], Rules[[Any, ClusterState]]] = defaultdict(Rules)


def rejected_for(kind: type[Cause]) -> Rules[[PendingPod, Sequence[Blocker]]]:
    """Filters refuse the pod with this cause's code, on nodes where that matters."""
    return rejection_rules(kind.code)


def rejection_rules(code: str) -> Rules[[PendingPod, Sequence[Blocker]]]:
    return _BY_CODE[code]


def behind(kind: type[Cause] | Cause) -> Rules[[PendingPod, Finding]]:
    """Why an unplaced pod has a blocker with this cause's code, even if only the scheduler reported it."""
    return _BEHIND[kind.code]


def explains(kind: type[C]) -> Rules[[C, ClusterState]]:
    """One step deeper than a cause of exactly this type, whichever rule found it."""
    return _BY_TYPE[kind]
