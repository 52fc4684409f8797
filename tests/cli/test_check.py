import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.corpus import CANARY, INCIDENTS

STAGES = INCIDENTS / "limitrange-rollout"
BEFORE = STAGES / "1-before"
RELEASE = f"""\
---
# Source: orders/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: orders-api
stringData:
  password: {CANARY}
---
# Source: orders/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    name: other
  name: "orders-api"
spec:
  replicas: 12
  selector:
    matchLabels: {{app: orders-api}}
  template:
    metadata:
      labels: {{app: orders-api}}
    spec:
      containers:
        - name: orders-api
          args: [{CANARY}]
          ports:
            - name: proxy
              containerPort: 80
          resources: @250m@

        # The sidecars.
        - resources: @50m@
          name: proxy
        - name: log-shipper
          resources: @50m@
"""


def release(*, fixed):
    text = RELEASE
    for cpu in ("250m", "50m"):
        text = text.replace(f"@{cpu}@", f"{{requests: {{cpu: {cpu}, memory: 64Mi}}}}" if fixed else "")
    return text


BAD, FIXED = release(fixed=False), release(fixed=True)


@pytest.fixture
def check(tmp_path):
    def run(*arguments, files=(), against=BEFORE, piped="", actions="false"):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        command = [Path(sys.executable).with_name("vacancy"), "check", *arguments, "--against", against]
        environment = os.environ | {"GITHUB_ACTIONS": actions, "COLUMNS": "200"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, input=piped, capture_output=True, text=True
        )
        assert CANARY not in done.stdout + done.stderr
        return done

    return run


def test_the_bad_release_is_predicted_to_stall_as_it_really_did(check):
    done = check("bad.yaml", "--json", files={"bad.yaml": BAD})
    result = json.loads(done.stdout)
    (rollout,) = result["rollouts"]
    recorded = json.loads((STAGES / "expected.json").read_text())["2-stuck"]["pending"]
    assert (done.returncode, result["namespace"]) == (1, "shop-prod")
    assert (rollout["old"], rollout["pending"], rollout["requests"]["cpu"]) == (9, len(recorded), 3000)
    assert {rollout["message"]} == set(recorded.values())
    assert [(each["code"], each["line"]) for each in result["violations"]] == [
        *(("limitrange-default", line) for line in (26, 35, 36)),
        ("will-not-fit", 12),
    ]


@pytest.mark.parametrize("stage", ["1-before", "2-stuck"])
def test_the_fixed_release_passes(check, stage):
    done = check("-", piped=FIXED, against=STAGES / stage)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Passed: no violations in 1 workload.")


def test_a_file_saved_by_powershell_reads_the_same(check):
    files = {"bad.yaml": BAD.replace("\n", "\r\n").encode("utf-16")}
    done = check("bad.yaml", files=files)
    assert "bad.yaml:35" in done.stdout
    assert "9 old and 6 Pending" in done.stdout


def test_annotations_are_escaped_and_nothing_else_is_a_command(check):
    hostile = BAD.replace("name: log-shipper", 'name: "100%\\n::warning::x"')
    lines = check(
        "out", files={"out/a,b:c.yaml": hostile, "out/NOTES.txt": "Hello"}, actions="true"
    ).stdout.splitlines()
    token = lines[0].removeprefix("::stop-commands::")
    obeyed = lines[lines.index(f"::{token}::") + 1 :]
    assert [line.split()[0] for line in obeyed] == ["::error"] * 4 + ["::notice"]
    assert obeyed[0].startswith(
        "::error file=out/a%2Cb%3Ac.yaml,line=26,title=limitrange-default%3A Deployment/"
    )
    assert "Container 100%25%0A::warning::x has" in obeyed[2]


def test_annotations_can_point_at_the_chart_and_leave_json_alone(check):
    done = check("-", "--json", "--github", "--chart", "charts/shop", piped=BAD)
    assert not json.loads(done.stdout)["passed"]
    assert done.stderr.startswith("::error file=charts/shop/templates/deployment.yaml,title=")


def test_any_kind_with_a_pod_template_has_its_requests_checked_by_line(check):
    clone_set = BAD.replace("apps/v1", "apps.kruise.io/v1alpha1").replace("Deployment", "CloneSet")
    result = json.loads(
        check(
            "-", "--json", "-n", "shop-prod", piped=clone_set.replace("args:", "image: app\n          args:")
        ).stdout
    )
    assert [(each["code"], each["line"]) for each in result["violations"]] == [
        ("limitrange-default", line) for line in (26, 36, 37)
    ]
    assert [(each["code"], each["object"], each["template"]) for each in result["warnings"]] == [
        ("not-rehearsed", "CloneSet/shop-prod/orders-api", "orders/templates/deployment.yaml")
    ]


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("", [], "is empty"),
        (BAD.replace("12", "{{ .Values.replicas }}").replace("# Source", "#"), [], "helm template"),
        (FIXED.replace("64Mi", "64MB"), [], "'64MB' is not a valid quantity"),
        (FIXED, ["--max-cpu", "lots"], "--max-cpu: 'lots'"),
        (FIXED, ["--allow", "everything"], "choose from no-requests"),
        (FIXED, ["-"], "only once"),
    ],
    ids=["empty", "unrendered", "quantity", "threshold", "code", "two pipes"],
)
def test_unusable_input_gets_one_line(check, text, options, complaint):
    done = check("-", *options, piped=text)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr
