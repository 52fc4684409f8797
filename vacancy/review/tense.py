"""A diagnosis is worded in the present tense. A postmortem tells it in the past."""

import re

_AUXILIARIES = {"is": "was", "are": "were", "has": "had", "does": "did", "cannot": "could not"}
_AUXILIARIES |= {"can": "could", "may": "could", "will": "would", "must": "had to"}
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    have:had do:did keep:kept hold:held say:said run:ran give:gave take:took fit:fit leave:left set:set
    let:let make:made meet:met find:found see:saw admit:admitted stop:stopped opt:opted forbid:forbade
    copy:copied carry:carried deny:denied retry:retried overshoot:overshot overlap:overlapped bind:bound
    stick:stuck
    """.split()  # noqa: SIM905
)
_REGULAR = """
    need allow remain declare wait ask match round offer show name use request rule list test count
    mount report refuse reject ignore avoid want lack reach tolerate cover require replace remove serve join
    launch exist add exclude judge pick appear share exceed reserve restrict expect trust select provision
    """.split()  # noqa: SIM905
_PAST = _IRREGULAR | {verb: f"{verb.removesuffix('e')}ed" for verb in _REGULAR}
_THIRD_PERSON = {
    re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if verb.endswith(("ch", "sh")) else "s"): form
    for verb, form in _PAST.items()
    if verb not in ("have", "do")
} | {"spares": "spared"}
_ALSO_NOUNS = re.compile(
    r"(name|use|request|rule|list|test|count|mount|report|set|copy|match|share|run|trust)s?"
)
_BEFORE_INFINITIVE = re.compile(r"to|not|would|could|can|cannot|may|must|should|will|does|do|did|let")
_BEFORE_NOUN = re.compile(
    r"an?|the|its|their|no|of|in|for|own|one|any|each|other|whose|CPU|memory|apply|.*'s", re.I
)
_CONDITIONALS = {"fit": "fit", "help": "helped", "take": "taken", "need": "needed", "add": "added"}
_CONDITIONALS |= {"stay": "stayed", "hold": "held", "do": "done"}

# Quotations stay as they were said, and how Kubernetes works is as true after the incident as during it.
_QUOTED = r"“[^”]*”|\([^()]*: [^()]*\)"
_TIMELESS = (
    r"`helm|Sidecars add|[Tt]he scheduler (?:counts|reserves)|Huge pages|That looks|as it gives|It gives only"
    r"|as when|the class binds|Kubernetes re|Pending does not always|An empty list|which is not a claim"
    r"|A tainted node still|[Cc]heck [a-zD]"
)
_KEPT = re.compile(rf"({_QUOTED}|(?:{_TIMELESS}).*?(?:\.(?= |$)|$))")
_WORD = re.compile(r"(?<![\w./:=`-])(?:(would|could)( not)? )?([a-z]+)(?![\w/=`'-]|[.:]\w)")


def past(text: str) -> str:
    parts = _KEPT.split(text)
    return "".join(part if index % 2 else _WORD.sub(_shifted, part) for index, part in enumerate(parts))


def _shifted(found: re.Match[str]) -> str:
    modal, negation, word = found.groups()
    if modal:
        return f"{modal}{negation or ''} have {_CONDITIONALS[word]}" if word in _CONDITIONALS else found[0]
    if word == "now":
        return "by then"
    if word in _AUXILIARIES:
        return _AUXILIARIES[word]
    before, after = found.string[: found.start()].split()[-2:], found.string[found.end() :]
    return _THIRD_PERSON.get(word) or _PAST[word] if _is_finite_verb(word, before, after) else word


def _is_finite_verb(word: str, before: list[str], after: str) -> bool:
    if word not in _PAST and word not in _THIRD_PERSON:
        return False
    previous = before[-1] if before else ""
    if _BEFORE_INFINITIVE.fullmatch(previous) or (word in _PAST and before[:1] == ["let"]):
        return False
    if previous.lower() not in ("it", "they") and _ALSO_NOUNS.fullmatch(word):
        opens_phrase = _BEFORE_NOUN.fullmatch(previous)
        return not opens_phrase and not re.match(r"[,.;:)]|$| (?:of|is|are|was|were|from|that)\b", after)
    return True
