"""The blockers alone, in words that hold for any pod, so that thousands of shapes share a few causes."""

from vacancy.causes import held
from vacancy.causes.blockers import Blockers
from vacancy.causes.finding import Finding
from vacancy.causes.obstacles import rank
from vacancy.causes.subject import Subject
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import derived
from vacancy.cluster.wording import listed

_HELD = {"gated": "scheduling-gate", "deleting": "being-deleted"}
_WORDS = {
    "insufficient-resource": "find no node with enough unrequested room",
    "pod-limit": "meet nodes at their pod limit",
    "untolerated-taint": "meet a taint that they do not tolerate",
    "node-unhealthy": "could use a node that is unhealthy",
    "node-cordoned": "could use a node that is cordoned",
    "node-selector": "have a selector that no node meets",
    "host-port": "need a host port that is taken",
    "pod-affinity": "are held back by pod affinity",
    "pod-anti-affinity": "are held back by pod anti-affinity",
    "topology-spread": "are held back by a topology spread",
    "scheduling-gate": "are held by a scheduling gate",
    "scheduler-missing": "name a scheduler of which there is no sign",
    "volume-zone": "have a volume that no node can reach",
    "volume-limit": "have a volume that cannot attach",
    "claim-missing": "mount a claim that does not exist",
    "storage-class-missing": "need a StorageClass that does not exist",
    "claim-unbound": "mount a claim that cannot bind",
    "being-deleted": "were deleted before they were placed",
    "fits-now": "fit a node now",
}


def outline(subject: Subject) -> list[Finding]:
    codes = sorted(_codes(subject), key=lambda code: (rank(code), code))
    evidence = [derived(subject.pod.ref, "held back by", listed(codes))]
    return [_finding(code, evidence, subject.scene.sees_all_pods) for code in codes]


def _finding(code: str, evidence: list[Evidence], whole: bool) -> Finding:
    words = _WORDS.get(code, "are unplaced for a reason that the input does not show")
    summary = f"These pods {words}. They were too many to trace one by one."
    return Finding(
        code,
        "",
        summary,
        evidence,
        brief=f"Pods {words}.",
        basis="simulated" if whole else "inferred",
        assumption="" if whole else "What was not collected does not change that.",
        joins=True,
        passing=code == "fits-now",
    )


def _codes(subject: Subject) -> set[str]:
    if subject.verdict.held in _HELD:
        return {_HELD[subject.verdict.held]}
    if any(held.unattended(subject)):
        return {"scheduler-missing"}
    blockers = Blockers(subject)
    rejections = [*blockers.claims, *(each.rejection for each in blockers.dead_ends + blockers.on_nodes)]
    if rejections:
        return {rejection.code for rejection in rejections}
    return {"fits-now"} if subject.fits else parse(subject.recorded).codes or {"unexplained"}
