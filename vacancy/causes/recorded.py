"""What the scheduler's own message says, for when the input is too thin to simulate."""

from collections.abc import Iterator, Sequence

from vacancy.causes import origins
from vacancy.causes.blockers import CONTROL_PLANE
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.messages import Reason, parse
from vacancy.cluster.quantity import describe, resource_name
from vacancy.cluster.selectors import equalities
from vacancy.cluster.wording import listed

# What the nodes did, by the reason's name.
_NODES = {
    "too-many-pods": "had reached the pod limit",
    "cordoned": "had been cordoned",
    "unhealthy": "had reported being not ready or under pressure",
    "node-name": "did not have the name that the pod asks for",
    "ports": "had its host port taken",
    "missing-topology": "lacked the label that it spreads over",
    "spread": "would have broken its topology spread",
    "repelled": "held pods whose anti-affinity keeps it away",
    "anti-affinity": "held pods that its anti-affinity avoids",
    "pod-affinity": "had no pod that its affinity requires",
    "volume-affinity": "could not reach its volume",
    "volume-zone": "could not reach its volume",
    "volume-limit": "could attach no more volumes",
    "disk-in-use": "could not use a volume that another pod holds",
    "no-volume": "could get no volume for its claim",
}
# A node meets these filters first, so they also count nodes that the pod never wanted.
_EARLY = ("node-selector", "node-unhealthy", "node-cordoned", "untolerated-taint")


def from_message(subject: Subject) -> Iterator[Finding]:
    message = parse(subject.recorded)
    reasons = _telling([reason for reason in message.reasons if reason.code and message.form == "scheduler"])
    for reason in reasons[:6]:
        yield _finding(subject, reason, message.nodes)


def _telling(reasons: Sequence[Reason]) -> list[Reason]:
    """Nearest miss first. If a node passed the selector, the selector is not what blocks the pod."""
    kept = [reason for reason in reasons if reason.subject not in CONTROL_PLANE] or list(reasons)
    if any(reason.code not in _EARLY for reason in kept):
        kept = [reason for reason in kept if reason.code != "node-selector"]
    return sorted(kept, key=lambda r: (_EARLY.index(r.code) if r.code in _EARLY else -1, -(r.count or 0)))


def _finding(subject: Subject, reason: Reason, total: int | None) -> Finding:
    what = _words(subject, reason)
    if what and reason.count is not None:
        nodes = f"{reason.count:,} of {total:,} nodes" if total else f"{reason.count:,} of the nodes"
        nodes = nodes if reason.count != total else "the only node" if total == 1 else f"all {total:,} nodes"
        sentence = f"{nodes} {what}"
    elif reason.name == "no-nodes":
        sentence = "the cluster had no nodes"
    else:
        sentence = f"it was refused: {reason.text}"
    needs = subject.verdict.requests.get(reason.subject) if reason.name == "insufficient" else None
    return Finding(
        "insufficient-resource" if reason.name == "no-nodes" else reason.code,
        subject.workload,
        f"When the scheduler last tried {subject.name}, {sentence}.",
        subject.record + (origins.requests_of(subject.pod, reason.subject) if needs else []),
        brief=f"{sentence[0].upper()}{sentence[1:]}.",
        because=list(origins.of(subject, reason.subject, room=0)) if needs else [],
        assumption="The message is still true. It gives only each node's first blocker.",
    )


def _words(subject: Subject, reason: Reason) -> str:
    spec = subject.pod.spec
    if reason.name == "insufficient":
        needs = subject.verdict.requests.get(reason.subject)
        wanted = (
            f"the {describe(reason.subject, needs)} that it requests"
            if needs
            else resource_name(reason.subject)
        )
        return f"lacked {wanted}"
    if reason.name == "taint":
        taint = f"the taint {reason.subject}, which" if reason.subject else "a taint that"
        return f"had {taint} it does not tolerate"
    if reason.name == "node-affinity":
        rules = [*equalities(spec.node_selector or {}), *filter(None, [spec.affinity.node_affinity.required])]
        return f"did not match {listed(map(str, rules)) or 'its node selector or affinity'}"
    return _NODES.get(reason.name, "")
