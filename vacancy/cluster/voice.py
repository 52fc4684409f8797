"""How facts are put into words for one audience: in which tense, and with which names."""

from collections.abc import Iterable
from dataclasses import dataclass

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed

# These belong to the cluster, not to a team, and an incident cannot be told without them.
_SHARED_KINDS = frozenset({"LimitRange", "ResourceQuota"})
_NOUNS = {
    "Pod": "pod",
    "PersistentVolumeClaim": "claim",
    "PodDisruptionBudget": "budget",
    "Registry": "registry",
}
_NOUNS |= {kind: kind for kind in (*_SHARED_KINDS, "Service", "ConfigMap")}


@dataclass(frozen=True)
class Voice:
    """Every name of a namespaced object and every quotation in a sentence passes through a voice."""

    past: bool = False
    # For a shared link, the objects that are part of the incident. None for a reader who may see them all.
    involved: frozenset[ObjectRef] | None = None

    @property
    def is_shared(self) -> bool:
        return self.involved is not None

    def pick(self, present: str, past: str) -> str:
        return past if self.past else present

    def be(self, number: int = 1) -> str:
        return self.pick("is", "was") if number == 1 else self.pick("are", "were")

    def have(self, number: int = 1) -> str:
        return self.pick("has" if number == 1 else "have", "had")

    def shows(self, ref: ObjectRef) -> bool:
        if self.involved is None or ref in self.involved:
            return True
        if not ref.namespace:
            return ref.kind != "Registry"  # its host can hold a cloud account's number
        return ref.kind in _SHARED_KINDS and any(ref.namespace == own.namespace for own in self.involved)

    def name(self, ref: ObjectRef) -> str:
        return ref.name if self.shows(ref) else f"another {_noun(ref)}"

    def key(self, ref: ObjectRef) -> str:
        """The name with its namespace."""
        return ref.key if self.shows(ref) else self.name(ref)

    def names(self, refs: Iterable[ObjectRef], most: int = 4, word: str = "and") -> str:
        """A list in prose. Those that this reader may not see are counted."""
        every = list(dict.fromkeys(refs))
        shown = [ref.name for ref in every if self.shows(ref)]
        hidden = [ref for ref in every if not self.shows(ref)]
        if not hidden:
            return listed(shown, most, word)
        if len(every) == 1:
            return self.name(every[0])
        shown = shown[: most - 1]
        return listed([*shown, count(len(every) - len(shown), f"other {_noun(hidden[0])}")], most, word)

    def quote(self, text: str, lead: str = ": ") -> str:
        """What the cluster or a cloud said, unaltered, after `lead`.

        Nothing on a shared link: such text can name anything, so the sentence must stand without it.
        """
        return f"{lead}“{text}”" if text and not self.is_shared else ""


def _noun(ref: ObjectRef) -> str:
    return _NOUNS.get(ref.kind, "workload")


PRESENT, PAST = Voice(), Voice(past=True)
