"""What the families' sentences have in common."""

from dataclasses import dataclass, field

from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.refusal_text import OMITTED
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.cause import Cause

_LONGEST_QUOTATION = 300


@dataclass(frozen=True)
class WorkloadCause(Cause):
    """A cause that bears on one workload. Without a summary of its own, its clause begins with a name."""

    workload: ObjectRef = field(default=CLUSTER, kw_only=True)  # only where the subject is something else

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def name(self, voice: Voice) -> str:
        return voice.name(self.workload or self.subject)

    def it(self, voice: Voice) -> str:
        """A brief stands under a headline that names the workload. In the past it stands alone."""
        return voice.pick("It", self.name(voice))

    def its(self, voice: Voice) -> str:
        return voice.pick("Its", f"{self.name(voice)}'s")

    def own(self, voice: Voice, name: str) -> str:
        """The name of one of its parts, such as a container or a claim."""
        return name if voice.shows(self.workload or self.subject) else "…"


@dataclass(frozen=True)
class NodeNames:
    """A few nodes by name, or many by their number."""

    number: int
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return listed(self.names) or f"{self.number:,} nodes"


def cannot(voice: Voice) -> str:
    return voice.pick("cannot", "could not")


def does_not(voice: Voice) -> str:
    return voice.pick("does not", "did not")


def need(voice: Voice) -> str:
    return voice.pick("needs", "needed")


def capital(words: str) -> str:
    """For words that begin with one of ours, never with a name."""
    return words[:1].upper() + words[1:]


def confined(voice: Voice, selector: tuple[str, ...]) -> str:
    return f" (it {need(voice)} a node with {listed(selector)})" if selector else ""


def excerpt(text: str, most: int = _LONGEST_QUOTATION) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def quoted(part: str) -> str:
    """A part of a refusal, or "" if none of it was kept."""
    return excerpt(part.strip().removeprefix(OMITTED).lstrip())


def first_of(names: tuple[str, ...], total: int) -> str:
    """A list of which only the first few were kept."""
    return listed(names if total == len(names) else [*names[:-1], f"{total - len(names) + 1:,} more"])
