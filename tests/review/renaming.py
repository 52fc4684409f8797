"""Recorded snapshots, with their workloads and namespaces called something else."""

import gzip
import re

from tests.review.telling import RECORDED, recorded


def workloads_of(name):
    """An autoscaler is recognised by its name, so it keeps it."""
    seen = recorded(name).observations
    controllers = {each.workload for one in seen for each in one.report.autoscaler.controllers}
    return {ref for one in seen for ref in one.digest.workloads} - controllers


def renamed(incident, names, folder):
    """Copy each stage into `folder`. A name changes wherever it is in a value, but not as a key."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf'(?<![\w.])({either})(?![\w.]|":)')
    for stage in RECORDED[incident]:
        (folder / stage.name).mkdir(parents=True)
        for file in stage.iterdir():
            text = (
                gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            ).decode()
            copy = folder / stage.name / file.name.removesuffix(".gz")
            copy.write_text(pattern.sub(lambda found: names[found[1]], text))
        yield folder / stage.name
