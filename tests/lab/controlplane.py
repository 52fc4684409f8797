"""A real Kubernetes control plane on loopback, with no kubelets and no containers.

Each release needs etcd, kube-apiserver, kube-scheduler, kube-controller-manager and kubectl in
~/.cache/k8s/<release>/bin, and openssl on PATH.
"""

import http.client
import json
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

RELEASES = ("1.29", "1.30", "1.31", "1.32", "1.33", "1.34")
BINARIES = Path.home() / ".cache" / "k8s"
# The API server drops an idle connection, in some cases after a few seconds.
KEEP_ALIVE_SECONDS = 2


class ApiError(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status}: {body[:600]}")
        self.status = status


def installed_releases():
    """The newest is always named, so that its absence shows as a skipped test."""
    return [release for release in RELEASES[:-1] if (BINARIES / release).exists()] + [RELEASES[-1]]


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def wait_for(check, seconds=120):
    """Poll until `check` gives something true, and return it."""
    deadline, failure = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except (OSError, ApiError) as error:
            failure = error
        time.sleep(0.1)
    raise TimeoutError(f"nothing after {seconds} s") from failure


def plural(kind):
    word = kind.lower()
    if word.endswith("y"):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith("s") else f"{word}s"


def collection_path(obj):
    version, namespace = obj["apiVersion"], obj["metadata"].get("namespace")
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{plural(obj['kind'])}"


def object_path(obj):
    return f"{collection_path(obj)}/{obj['metadata']['name']}"


def key(obj):
    return f"{obj['metadata']['namespace']}/{obj['metadata']['name']}"


class ControlPlane:
    """`with ControlPlane("1.34") as plane:` runs etcd and the API server, or skips the test."""

    def __init__(self, release=RELEASES[-1], *apiserver_flags):
        self.bin = BINARIES / release / "bin"
        if not (self.bin / "kube-apiserver").exists():
            pytest.skip(f"Kubernetes {release} is not installed in {self.bin}")
        self.dir = Path(tempfile.mkdtemp(prefix="controlplane-"))
        self.kubeconfig = self.dir / "kubeconfig"
        self.port, *self._etcd_ports = free_ports(3)
        self.token = secrets.token_hex(16)
        self.stopped = False
        self._flags = apiserver_flags
        self._processes = []
        self._connections, self._used = {}, {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stopped = True
        for process in reversed(self._processes):
            process.kill()
            process.wait()
        for connection in list(self._connections.values()):
            connection.close()
        shutil.rmtree(self.dir)

    def start(self):
        self._start_apiserver(self._start_etcd())
        self._write_kubeconfig()
        wait_for(lambda: self.request("GET", "/api/v1/namespaces/default"))
        # The controller manager exits if the API server stays unhealthy for ten seconds.
        wait_for(lambda: self._send(self._connect(), "GET", "/healthz").read() == b"ok")
        wait_for(lambda: self.items("/apis/scheduling.k8s.io/v1/priorityclasses"))
        self.version = self.request("GET", "/version")["gitVersion"]

    def _start_etcd(self):
        client, peer = (f"http://127.0.0.1:{port}" for port in self._etcd_ports)
        self.spawn(
            "etcd", f"--data-dir={self.dir}/etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
            f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )  # fmt: skip
        return client

    def _start_apiserver(self, etcd):
        signing_key = self.dir / "sa.key"
        subprocess.run(["openssl", "genrsa", "-out", signing_key, "2048"], check=True, capture_output=True)
        (self.dir / "tokens").write_text(f"{self.token},admin,1,system:masters\n")
        self.spawn(
            "kube-apiserver", f"--etcd-servers={etcd}", f"--cert-dir={self.dir}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}", "--endpoint-reconciler-type=none",
            f"--token-auth-file={self.dir}/tokens", "--authorization-mode=RBAC",
            f"--service-account-key-file={signing_key}", f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.96.0.0/16",
            "--kubelet-preferred-address-types=InternalIP", "--allow-privileged",
            "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount", *self._flags,
        )  # fmt: skip

    def _write_kubeconfig(self):
        server = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.dir / "apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def spawn(self, program, *args):
        with (self.dir / f"{program}.log").open("ab") as log:
            self._processes.append(subprocess.Popen([self.bin / program, *args], stdout=log, stderr=log))
        return self._processes[-1]

    def start_scheduler(self, *flags, **settings):
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            **settings,
        }
        (self.dir / "scheduler.json").write_text(json.dumps(config))
        return self.spawn("kube-scheduler", f"--config={self.dir}/scheduler.json", "--secure-port=0", *flags)

    def start_controllers(self):
        """Run every controller but those that would notice that the kubelets are missing."""
        return self.spawn(
            "kube-controller-manager", f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
            "--controllers=*,-nodelifecycle,-attachdetach,-root-ca-cert-publisher",
            "--pvclaimbinder-sync-period=1s",
        )  # fmt: skip

    def _connect(self):
        context = ssl.create_default_context(cafile=self.dir / "apiserver.crt")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context)

    def _send(self, connection, method, path, body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        if response.status >= 300:
            raise ApiError(response.status, response.read().decode())
        return response

    def request(self, method, path, body=None):
        thread = threading.get_ident()
        connection = self._connections.pop(thread, None) or self._connect()
        if time.monotonic() - self._used.get(thread, 0) > KEEP_ALIVE_SECONDS:
            connection.close()  # it opens again by itself
        self._used[thread] = time.monotonic()
        try:
            answer = json.load(self._send(connection, method, path, body))
        except BaseException:
            connection.close()
            raise
        self._connections[thread] = connection
        return answer

    def watch(self, path):
        """Yield every object of a collection, now and whenever it changes, until the server ends it."""
        connection = self._connect()
        try:
            # Asked for the very latest version instead, a watch on an idle collection gives up after 3 s.
            for line in self._send(
                connection, "GET", f"{path}?watch=1&resourceVersion=0&timeoutSeconds=86400"
            ):
                event = json.loads(line)
                if event["type"] in ("ADDED", "MODIFIED"):
                    yield event["object"]
        finally:
            connection.close()

    def items(self, path):
        return self.request("GET", path)["items"]

    def pods(self, field_selector=""):
        return self.items(f"/api/v1/pods?fieldSelector={field_selector}")

    def create(self, obj):
        """Create an object, then set its status, which the API server drops on creation."""
        stored = self.request("POST", collection_path(obj), obj)
        if "status" in obj and obj["kind"] != "Node":
            stored = self.set_status(stored, obj["status"])
        return stored

    def set_status(self, obj, status):
        return self.request("PATCH", f"{object_path(obj)}/status", {"status": status})

    def kubectl(self, *args, stdin=None):
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache"]
        command = [self.bin / "kubectl", *options, *args]
        return subprocess.run(
            command, input=stdin, check=True, stdout=subprocess.PIPE, text=True, timeout=120
        ).stdout
