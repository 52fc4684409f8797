"""Containers in kinds that are not modelled."""

import json

import pytest
import yaml

from tests import build
from tests.lab import objects as k
from tests.release.checks import NODES, codes
from vacancy.cluster.errors import InvalidInput
from vacancy.intake.files import File
from vacancy.release.check import Policy, check_release
from vacancy.release.manifests import read_manifests

TYPO = "containers: [{name: app, image: app, resources: {requests: {cpu: '500', memory: 1Gi}}}]"


def check_text(text, name="release.yaml", bundled=False):
    files = [File(name, text.encode(), bundled), File("web.json", json.dumps(k.job("ok")).encode(), False)]
    return check_release(read_manifests(files), build.snapshot(NODES), Policy("shop"))


def custom(spec, kind="RayCluster", version="ray.io/v1"):
    return f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: x}}\nspec: {spec}\n"


@pytest.mark.parametrize(
    "text",
    [
        custom(f"{{head: {{template: {{spec: {{containers: []}}}}}}, workers: [{{spec: {{{TYPO}}}}}]}}"),
        custom(f"{{template: {{spec: {{{TYPO}}}}}}}", "Service", "serving.knative.dev/v1"),
        custom(f"{{template: {{spec: {{{TYPO}}}}}}}", "Deployment", "app/v1"),
        custom(f"{{template: {{spec: {{{TYPO}}}}}}}", "ReplicationController", "v1"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(custom(f"{{{TYPO}}}"))]}),
        json.dumps(k.service("web")) + json.dumps(yaml.safe_load(custom(f"{{{TYPO}}}"))),
    ],
    ids=["nested", "namesake", "wrong group", "old kind", "in a list", "joined JSON"],
)
@pytest.mark.parametrize("name", ["release.yaml", "out/deep/in/a/folder.yaml"])
def test_containers_are_checked_whatever_holds_them(text, name):
    assert codes(check_text(text, name, bundled="/" in name).violations) == ["large-request"]


@pytest.mark.parametrize(
    "text",
    [
        custom(f"{{{TYPO.replace('1Gi', '1GB')}}}"),
        custom("{containers: {name: app, image: app}}"),
        custom(f"{{{TYPO}"),
    ],
    ids=["quantity", "no list", "syntax"],
)
def test_containers_that_cannot_be_checked_never_pass(text):
    with pytest.raises(InvalidInput, match=r"out/x\.yaml"):
        check_text(text, "out/x.yaml", bundled=True)


@pytest.mark.parametrize(
    "text",
    [
        custom(
            "{properties: {containers: {type: array}}}", "CustomResourceDefinition", "apiextensions.k8s.io/v1"
        ),
        custom("{pattern: {containers: [{resources: {requests: {cpu: '?*'}}}]}}", "Policy", "kyverno.io/v1"),
        custom("{containers: [{name: prometheus, args: [x]}]}", "Prometheus", "monitoring.coreos.com/v1"),
    ],
    ids=["schema", "policy", "patch"],
)
def test_what_only_speaks_of_containers_passes(text):
    assert check_text(text).passed
