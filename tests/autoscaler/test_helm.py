"""Every printed Helm command, run with Helm 3 and 4 against a real API server and a registry on loopback."""

import hashlib
import http.server
import io
import json
import os
import subprocess
import tarfile
import threading

import pytest

from tests import programs
from tests.autoscaler import manifests as m
from tests.lab import objects as k
from tests.lab.controlplane import ControlPlane
from vacancy.autoscaler.karpenter.clouds import AWS

NAMESPACE, CRD = "nodes", "nodeclaims.karpenter.sh"
LABELS = {"app.kubernetes.io/name": "karpenter", "app.kubernetes.io/instance": "{{ .Release.Name }}"}


def definition(*versions):
    schema = {"openAPIV3Schema": {"type": "object"}}
    served = [
        {"name": name, "served": True, "storage": name == "v1beta1", "schema": schema} for name in versions
    ]
    spec = {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": "NodeClaim", "plural": "nodeclaims"},
    }
    return k.resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD, spec=spec | {"versions": served}
    )


def chart(version):
    """Like Karpenter's, its defaults pin the image."""
    metadata = {"name": "karpenter", "labels": LABELS | {"helm.sh/chart": f"karpenter-{version}"}}
    queue = [{"name": "QUEUE", "value": "{{ .Values.settings.interruptionQueue }}"}]
    container = {
        "name": "controller",
        "image": "example.com/karpenter/controller:{{ .Values.tag }}",
        "env": queue,
    }
    template = {"metadata": {"labels": LABELS}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": LABELS}, "template": template}
    key = "eks.amazonaws.com/role-arn"
    role = {key: "{{ index .Values.serviceAccount.annotations `" + key + "` }}"}
    files = {
        "Chart.yaml": {"apiVersion": "v2", "name": "karpenter", "version": version},
        "values.yaml": {
            "tag": version,
            "settings": {"interruptionQueue": ""},
            "serviceAccount": {"annotations": {}},
        },
        "templates/a.yaml": {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": metadata | {"annotations": role},
        },
        "templates/b.yaml": {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": spec,
        },
        "crds/claims.yaml": definition("v1beta1", "v1"),
    }
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            text = f"---\n{json.dumps(content)}\n".encode()
            entry = tarfile.TarInfo(f"karpenter/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text))
    return json.dumps(files["Chart.yaml"]).encode(), archive.getvalue()


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


@pytest.fixture(scope="module")
def registry():
    stored, helm = {}, "application/vnd.cncf.helm"
    for version in ("1.6.3", "1.8.1"):
        blobs = dict(
            zip((f"{helm}.config.v1+json", f"{helm}.chart.content.v1.tar+gzip"), chart(version), strict=True)
        )
        config, layer = (
            {"mediaType": kind, "digest": digest(b), "size": len(b)} for kind, b in blobs.items()
        )
        manifest = json.dumps({"schemaVersion": 2, "config": config, "layers": [layer]}).encode()
        stored |= {version: manifest} | {digest(each): each for each in (manifest, *blobs.values())}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            data = stored.get(self.path.rpartition("/")[2], b"{}")
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Docker-Content-Digest", digest(data))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"oci://127.0.0.1:{server.server_port}/karpenter --plain-http"
        server.shutdown()


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        plane.create(k.resource("v1", "Namespace", NAMESPACE))
        yield plane


@pytest.fixture(params=[pytest.param(each, marks=pytest.mark.needs(each)) for each in ("helm3", "helm4")])
def run(request, plane, registry, tmp_path):
    path = os.pathsep.join((str(programs.find(request.param).parent), str(plane.bin), os.defpath))
    variables = {
        "PATH": path,
        "HOME": str(tmp_path),
        "KUBECONFIG": str(plane.kubeconfig),
        "VACANCY_CONTEXT": "lab",
    }
    variables |= {"KARPENTER_VERSION": "1.8.1", "CLUSTER_NAME": "lab"}

    def run_commands(*commands):
        script = "\n".join(commands).replace(AWS.chart, registry)
        assert script.count("oci://") == script.count(registry)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr

    yield run_commands
    plane.kubectl("-n", NAMESPACE, "delete", "deployments,serviceaccounts,secrets", "--all")


def install(run, version, *options):
    run(
        f"helm -n {NAMESPACE} upgrade --install karpenter {AWS.chart} --version {version} {' '.join(options)}"
    )


def repairs(plane, *manifests):
    live = json.loads(plane.kubectl("-n", NAMESPACE, "get", "deployments,serviceaccounts", "-o", "json"))[
        "items"
    ]
    (controller,) = m.examined(m.system(), m.pool(), live, *manifests).controllers
    return {each.kind: each for each in controller.repairs}


def deployment(plane):
    return plane.request("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/karpenter")["spec"]


def controller(plane):
    (container,) = deployment(plane)["template"]["spec"]["containers"]
    return container["image"].rpartition(":")[2], container["env"][0].get("value", "")


def test_a_drifted_image_is_brought_up_to_its_chart_and_back(run, plane):
    install(run, "1.6.3", "--set settings.interruptionQueue=spot")
    install(run, "1.8.1", "--reuse-values")
    repair = repairs(plane)["align-image"]
    run(*repair.commands)
    assert controller(plane) == ("1.8.1", "spot")
    run(*repair.undo)
    assert controller(plane) == ("1.6.3", "spot")


def test_a_release_that_outlived_its_deployment_keeps_its_values(run, plane):
    install(run, "1.6.3", "--set settings.interruptionQueue=spot")
    plane.kubectl("-n", NAMESPACE, "delete", "deployment", "karpenter")
    repair = repairs(plane)["reinstall-controller"]
    run(*repair.commands)
    assert controller(plane) == ("1.6.3", "spot")
    run(*repair.undo)
    assert deployment(plane)["replicas"] == 0


def test_a_first_install_replaces_a_leftover_account_and_keeps_its_role(run, plane):
    metadata = {"annotations": {"eks.amazonaws.com/role-arn": m.ROLE}, "labels": {"helm.sh/chart": "old"}}
    plane.create(k.resource("v1", "ServiceAccount", "karpenter", NAMESPACE, metadata))
    run(*repairs(plane)["reinstall-controller"].commands)
    account = plane.request("GET", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/karpenter")
    assert (controller(plane)[0], account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"]) == (
        "1.8.1",
        m.ROLE,
    )


def test_definitions_that_someone_else_applied_are_upgraded(run, plane):
    old = json.dumps(definition("v1beta1"))
    plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=old)
    crashing = m.examined(m.karpenter("crashing"), m.pool(), m.definitions(version="v1beta1"))
    run(*crashing.controllers[0].repairs[0].commands)
    served = plane.request("GET", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{CRD}")["spec"][
        "versions"
    ]
    assert [each["name"] for each in served] == ["v1beta1", "v1"]
