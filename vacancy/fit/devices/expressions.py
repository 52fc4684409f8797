"""What the text of a CEL selector tells before it runs: what it reads, and the most that it can cost.

The CEL library exposes neither a syntax tree nor a cost estimate, so both answers err on the safe side.
"""

import re
from math import prod

NO_OVERLOAD = "no such overload"
_UNHASHABLE = "internal error: runtime error: hash of unhashable type cel.Semver"

_LITERAL = r"""['"]([\w./-]*)['"]"""
_FIELD = rf"(?:\.\??(\w+)\b(?!\s*\()|\[\??{_LITERAL}\])"
_DOMAIN = r"""\bdevice\.(?:attributes|capacity)\[['"][\w./-]*['"]\]"""
_ALIAS = re.compile(rf"\bcel\.bind\(\s*(\w+)\s*,\s*{_DOMAIN}\s*,")
_ALWAYS_READ = re.compile(r"\bdevice\.(?:driver|allowMultipleAllocations)\b")

_MACRO = re.compile(r"\b(bind|all|exists|exists_one|map|filter|optMap|optFlatMap)\s*(?:\(\s*(\w+)|\(?\s*//)")
_MULTIPLIER = re.compile(r"\b(?:replace|join|format)\s*(?:\(|//)")
_MOST_ATTRIBUTES = 32  # Kubernetes' limit for one device
_MOST_ITERATIONS = 10_000  # the library's limit for one evaluation
_LONGEST = 10 * 1024  # Kubernetes' limit


def names_read(expression: str) -> tuple[str, ...] | None:
    """The attributes and capacities on which the result depends, without their domains. None if any might."""
    aliases = _ALIAS.findall(expression)
    rest = _ALWAYS_READ.sub(" ", _ALIAS.sub(" ", expression))
    domain = "|".join([_DOMAIN, *(rf"\b{alias}\b" for alias in aliases)])
    read = re.compile(rf"(?:{domain}){_FIELD}|{_LITERAL}\s+in\s+(?:{domain})(?![.\[])")
    if {"device", *aliases} & set(re.findall(r"\w+", read.sub(" ", rest))):
        return None
    return tuple(sorted({"".join(groups) for groups in read.findall(rest)}))


def version_misuse(expression: str, name: str) -> str:
    """Kubernetes' error if it compares this attribute, a version, with plain literals. Otherwise ""."""
    read = rf"""\b{re.escape(name)}['"\]]*\s*"""
    if re.search(rf"""{read}==\s*['"\d]""", expression):
        return NO_OVERLOAD
    return _UNHASHABLE if re.search(rf"""{read}in\s*\[\s*['"]""", expression) else ""


def worst_cost(expression: str) -> float:
    """Roughly, the characters that one evaluation can touch."""
    if len(expression) > _LONGEST:
        return float("inf")
    macros = _MACRO.findall(expression)
    multipliers = len(_MULTIPLIER.findall(expression))
    if multipliers > 2 or len(macros) > 16 or not all(variable for _, variable in macros):
        return float("inf")
    # Each use of a variable can repeat its whole value, and each multiplier can square a length.
    copies = prod(max(len(re.findall(rf"\b{variable}\b", expression)) - 1, 1) for _, variable in macros)
    loops = sum(macro != "bind" for macro, _ in macros)
    iterations = min(max(_MOST_ATTRIBUTES, len(expression) // 2) ** loops, _MOST_ITERATIONS)
    return float((len(expression) * copies) ** 2**multipliers * iterations)
