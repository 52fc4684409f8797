"""Counts and lists in English."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 4, word: str = "and") -> str:
    """Join as prose, "a, b and c", naming at most `most` and counting the rest."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def percent(part: float, whole: float) -> str:
    """Never rounded to none or all unless it is."""
    share = 100 * part / whole
    return "under 1%" if 0 < share < 0.5 else f"{min(round(share), 99) if share < 100 else round(share)}%"
