"""A release, checked against three nodes."""

import json

from tests import build
from tests.lab import objects as k
from vacancy.intake.files import File
from vacancy.release.check import Policy, check_release
from vacancy.release.manifests import read_manifests

NODES = [k.node(name, zone=zone) for name, zone in zip("abc", k.ZONES, strict=True)]


def check(*manifests, live=(), **policy):
    files = [File(f"{i}.json", json.dumps(each).encode(), False) for i, each in enumerate(manifests)]
    return check_release(read_manifests(files), build.snapshot(NODES, *live), Policy(**policy))


def codes(flaws):
    return [flaw.code for flaw in flaws]
