"""The autoscaler analysis' findings, which have only sentences, as links of the chain."""

from dataclasses import dataclass

from vacancy.autoscaler import results
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import RecordedCause, Role, as_recorded
from vacancy.findings.finding import Finding

# These are true of each workload by itself, so sharing one does not make two impacts one problem.
_SEPARATE = frozenset({"autoscaler-none", "autoscaler-no-matching-group", "daemonset-overhead"})


@dataclass(frozen=True)
class AutoscalerSentence(RecordedCause):
    short: str

    def __post_init__(self) -> None:
        super().__post_init__()
        role = Role.AUTOSCALER if self.code.startswith("autoscaler-") else self.role
        vars(self).update(
            role=role, shared=self.code not in _SEPARATE, transient=self.code == "autoscaler-scaling-up"
        )

    def brief(self, voice: Voice) -> str:
        return as_recorded(self.short, voice)


def linked(finding: results.Finding) -> Finding:
    cause = AutoscalerSentence(ObjectRef(finding.subject), finding.code, finding.summary, finding.brief)
    deeper = map(linked, finding.because)
    return Finding.of(cause, finding.evidence, finding.basis, because=deeper, assumption=finding.assumption)
