"""Reading what release 0.1.0 stored: rows and settings as finished words. Nothing new is stored this way."""

import re
from typing import Any

from vacancy.cluster.voice import Voice
from vacancy.timeline.entry import Entry

# Rows of these kinds name nothing but their objects.
_PLAIN = frozenset(
    """
    node-left node-joined node-ready node-unready cordoned uncordoned resized created deleted rollout
    scaled-up scaled-down autoscaler-back blocker
    """.split()  # noqa: SIM905
)
_TERMS = {
    r"(?:an? )?(default requests|limit|maximum) of (.+)": r"\1\n\2",
    r"no (default requests|limit)": r"\1\nnone",
    r"(minAvailable|maxUnavailable): (.+)": r"\1\n\2",
    r"(\d+ to \d+) replicas": r"replicas\n\1",
    r"trusting (.+)": r"trust\n\1",
    r"(\S+) ((?:In|NotIn|Exists|DoesNotExist|Gte?|Lte?)\b.*)": r"\1\n\2",
}


class WordedEntry(Entry, kw_only=True):
    """It stays until its incident's history is next built from the snapshots."""

    former_key: str
    text: str
    more: str = ""

    @property
    def aspect(self) -> object:
        return self.former_key

    def clause(self, voice: Voice) -> str:
        if not voice.is_shared or (self.kind in _PLAIN and all(map(voice.shows, self.objects))):
            return self.text.removesuffix(".")
        if self.kind == "fault":
            return "the autoscaler showed a fault"
        return f"there was a change to {voice.names(self.objects)}"

    def opens_with_name(self, voice: Voice) -> bool:
        return bool(self.objects) and self.clause(voice).startswith(self.subject.name)

    def detail(self, voice: Voice) -> str:
        return "" if voice.is_shared else self.more


def upgraded_history(history: dict[str, Any]) -> dict[str, Any]:
    causes = {key: each | {"first": each["cause"]} for key, each in history["sightings"].items()}
    entries = {key: _upgraded_entry(key, entry) for key, entry in history["entries"].items()}
    return history | {"format": 2, "causes": causes, "entries": entries}


def _upgraded_entry(key: str, entry: dict[str, Any]) -> dict[str, Any]:
    if entry["kind"] == "event":
        reason, message = entry["text"].partition(" ")[0], entry["evidence"][0]["value"]
        return entry | {"type": "RepeatedEvent", "series": key, "reason": reason, "message": message}
    return entry | {"type": "WordedEntry", "former_key": key, "more": entry.get("detail", "")}


def upgraded_terms(words: str) -> dict[str, str] | None:
    """A setting's terms, or None if they were not all stored."""
    if re.fullmatch(r"[^\s=]+=\S+(?:(?:,| and) .+)?", words):  # a quota's
        return None if words.endswith(" more") else dict(re.findall(r"([^\s=]+)=([^\s,]+)", words))
    parts = words.split("; ")
    taints = [part.removeprefix("taint ") for part in parts if part.startswith("taint ")]
    found = ((re.fullmatch(form, part), term) for part in parts for form, term in _TERMS.items())
    terms = dict(match.expand(term).split("\n", 1) for match, term in found if match)
    return terms | ({"taints": ", ".join(taints)} if taints else {})
