"""`vacancy explain`: why pods are Pending, and what will fix it."""

from apps.cli.inputs import AsJson, Paths, load, print_json, progress
from vacancy.review.analysis import analyse


def explain(paths: Paths, as_json: AsJson = False) -> None:
    """Say why pods are Pending, why no node came, and what will fix it."""
    report = analyse(load(paths), progress).report
    print_json(report)
