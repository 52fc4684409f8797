"""The commonest device selectors, in a form short enough for a sentence: `memory >= 80Gi`."""

import re

_READ = r"""device\.(?:attributes|capacity)\[['"][\w./-]+['"]\]\.(\w+)"""
_OPERATOR = r"\s*(==|!=|<=|>=|<|>)\s*"
_TYPED = r"""(?:quantity|semver)\(['"]([\w.+-]{1,40})['"]\)"""
_CLAUSES = (
    (re.compile(rf"{_READ}\.compareTo\({_TYPED}\){_OPERATOR}0"), r"\1 \3 \2"),
    (re.compile(rf"{_READ}\.isGreaterThan\({_TYPED}\)"), r"\1 > \2"),
    (re.compile(rf"{_READ}\.isLessThan\({_TYPED}\)"), r"\1 < \2"),
    (re.compile(rf"{_READ}{_OPERATOR}{_TYPED}"), r"\1 \2 \3"),
    (re.compile(rf"""{_READ}{_OPERATOR}(\d+|true|false|'[\w .-]{{1,64}}'|"[\w .-]{{1,64}}")"""), r"\1 \2 \3"),
)


def paraphrase(expression: str) -> str:
    """Empty unless the whole expression is a few such comparisons, joined by &&."""
    clauses = [_clause(each.strip()) for each in expression.split("&&", 3)]
    return " and ".join(clauses) if all(clauses) else ""


def _clause(text: str) -> str:
    return next((found.expand(form) for pattern, form in _CLAUSES if (found := pattern.fullmatch(text))), "")
