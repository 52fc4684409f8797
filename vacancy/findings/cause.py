"""A kind of cause: its facts, traits, words, advice and lesson. CONTRIBUTING.md shows how to add one."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import ClassVar

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import PRESENT, Voice
from vacancy.findings.advice import Advice
from vacancy.findings.facts import Facts, subtypes


class Role(Enum):
    """What a cause is to the chain."""

    IMPACT = auto()  # restates the harm
    BLOCKER = auto()  # stands in a pod's way, or explains what does
    BACKGROUND = auto()  # why nodes lack room in general
    AUTOSCALER = auto()  # why no node came, or that one is coming
    CONTROLLER = auto()  # a fault in the autoscaler itself, worth mending even while no pod waits

    @property
    def of_autoscaler(self) -> bool:
        return self in (Role.AUTOSCALER, Role.CONTROLLER)


@dataclass(frozen=True)
class Cause(Facts):
    """Fields are hashable facts: references, numbers, tuples and quoted text. Equal causes are one cause."""

    subject: ObjectRef  # the object at fault; with `code`, it identifies the cause over time

    # Every cause states these.
    code: ClassVar[str]  # as the JSON report documents it; several types may share one
    role: ClassVar[Role]
    nodes_help: ClassVar[bool]  # whether some new node could lift it
    advice: ClassVar[tuple[Advice, ...]]
    lesson: ClassVar[str]

    rank: ClassVar[int] = 50  # from 0 to 99: the lower, the more particular, and the sooner it is told
    shared: ClassVar[bool] = False  # impacts that come down to the same subject are one problem
    transient: ClassVar[bool] = False  # likely to clear by itself within minutes
    by_design: ClassVar[bool] = False  # the wait is expected, wherever this is in a pod's first finding
    patience: ClassVar[timedelta | None] = None  # after this long, an expected wait is a fault
    general: ClassVar[bool] = False  # its brief names its subject, so can follow another workload's headline
    restates: ClassVar[bool] = False  # its brief takes the place of that of the cause which it explains
    zonal: ClassVar[bool] = False  # it matters in which zone a node is
    follows_node_loss: ClassVar[bool] = False  # losing a node can bring it about
    outlasts_scaling: ClassVar[bool] = False  # it would remain if the autoscaler were mended
    label: ClassVar[str] = ""  # what could follow "held back by", in words that hold for any pod
    lead_in: ClassVar[str] = ""  # a postmortem's sentence before the summary, where that explains a blocker
    question: ClassVar[str] = ""  # what a postmortem asks its author

    @property
    def resources(self) -> tuple[str, ...]:
        """Those that it is about, such as "cpu"."""
        return ()

    @abstractmethod
    def summary(self, voice: Voice) -> str:
        """One or more full sentences."""

    @abstractmethod
    def brief(self, voice: Voice) -> str:
        """One short sentence for a phone's first screen, or "" to stay off it."""

    @abstractmethod
    def clause(self, voice: Voice) -> str:
        """What could follow "because": no capital of ours, and no full stop."""


TRAITS = tuple(name for name in Cause.__annotations__ if name != "subject")


@dataclass(frozen=True)
class KnownByCode(Cause):
    """A cause of which only the code is known. It has the traits of the first type with that code."""

    known_as: str

    role = Role.BLOCKER
    nodes_help = False
    advice = ()
    lesson = ""

    def __post_init__(self) -> None:
        like = type_with(self.known_as)
        traits = {name: getattr(like, name) for name in TRAITS if hasattr(like, name)}
        vars(self).update(traits, code=self.known_as)


def type_with(code: str) -> type[Cause] | None:
    return next((each for each in subtypes(Cause) if getattr(each, "code", None) == code), None)


@dataclass(frozen=True)
class RecordedCause(KnownByCode):
    """From a report that has no facts which this release can read."""

    sentence: str

    def summary(self, voice: Voice) -> str:
        return as_recorded(self.sentence, voice)

    def brief(self, voice: Voice) -> str:
        return self.summary(voice)

    def clause(self, voice: Voice) -> str:
        return voice.quote(self.sentence, f"the diagnosis {voice.be()} ")


def as_recorded(sentence: str, voice: Voice) -> str:
    """A stored sentence cannot be reworded: it is quoted in the past, and withheld from a shared link."""
    return sentence if voice == PRESENT else voice.quote(sentence, "")
