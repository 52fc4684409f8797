"""Ready material for action items."""

import json
import re
from textwrap import wrap
from typing import NamedTuple

from msgspec import Struct

from vacancy.causes.cause import Cause
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import CPU, MEMORY, canonical
from vacancy.fixes.fix import Fix
from vacancy.timeline.chronicle import Point
from vacancy.timeline.digest import namespace_of

_NEXT_LINE = "\n" + " " * 12  # of an alert's expression
_GROUP = "cluster_autoscaler_node_group"
_CAPTURE = 'vacancy capture --context "${VACANCY_CONTEXT:?}" -o snapshot.json.gz'


class Setting(NamedTuple):
    """What material is fitted to."""

    cause: Cause
    totals: Point
    product: str  # the autoscaler's, if there is one
    deployment: str  # the name of its Deployment, if one was seen
    repairs: list[Fix]  # that it still needs


class Material(Struct):
    language: str
    text: str


def _alert(name: str, expression: str, wait: str, summary: str) -> Material:
    slug = re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower()
    return Material(
        "yaml",
        f"""apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{name: {slug}}}
spec:
  groups:
    - name: {slug}
      rules:
        - alert: {name}
          expr: |-
            {expression}
          for: {wait}
          labels: {{severity: warning}}
          annotations:
            summary: {json.dumps(summary)}""",
    )


def pending_alert(_: Setting) -> Material:
    expression = "sum by (namespace) (kube_pod_status_unschedulable) > 0"
    return _alert("PodsUnschedulable", expression, "5m", "Pods in {{ $labels.namespace }} fit on no node.")


def controller_alert(setting: Setting) -> Material:
    name = setting.deployment or setting.product
    expression = f"absent(kube_deployment_status_replicas_available{{deployment={json.dumps(name)}}} > 0)"
    return _alert("AutoscalerDown", expression, "10m", "The autoscaler is missing or has no ready pod.")


def controller_repair(setting: Setting) -> Material | None:
    steps = [
        "\n".join(
            [
                *wrap(f"{each.summary}. {each.risk}", 88, initial_indent="# ", subsequent_indent="# "),
                *each.commands,
            ]
        )
        for each in setting.repairs
    ]
    return Material("sh", "\n\n".join(steps)) if steps else None


def limit_alert(setting: Setting) -> Material:
    expression = "karpenter_nodepools_usage / karpenter_nodepools_limit > 0.9"
    if setting.product != "karpenter":
        lines = "# Needs --emit-per-nodegroup-metrics.", f"{_GROUP}_target_count", f">= {_GROUP}_max_count"
        expression = _NEXT_LINE.join(lines)
    return _alert("AutoscalerNearLimit", expression, "15m", "The autoscaler has little room left to grow.")


def budget_alert(_: Setting) -> Material:
    expression = "kube_poddisruptionbudget_status_pod_disruptions_allowed == 0"
    summary = "Budget {{ $labels.poddisruptionbudget }} would block a drain."
    return _alert(
        "BudgetAllowsNoEviction",
        f"{expression}{_NEXT_LINE}and kube_poddisruptionbudget_status_expected_pods > 0",
        "1h",
        summary,
    )


def quota_alert(_: Setting) -> Material:
    expression = (
        'kube_resourcequota{type="used"} / ignoring (type) (kube_resourcequota{type="hard"} > 0) > 0.9'
    )
    return _alert("QuotaNearlyUsed", expression, "15m", "{{ $labels.namespace }} has used most of its quota.")


def release_check(_: Setting) -> Material:
    return Material("sh", f"{_CAPTURE}\nvacancy check rendered.yaml --against snapshot.json.gz")


def rightsizing(_: Setting) -> Material:
    usage = '--prometheus "${PROMETHEUS_URL:?}"'
    return Material("sh", f"{_CAPTURE} \\\n  {usage}\nvacancy rightsize snapshot.json.gz")


def budget_patch(setting: Setting) -> Material:
    budget = setting.cause.subject
    patch = json.dumps({"spec": {"minAvailable": None, "maxUnavailable": 1}})
    line = kubectl(
        "patch",
        "poddisruptionbudget",
        short_name(budget),
        "--type=merge",
        "-p",
        patch,
        namespace=namespace_of(budget),
    )
    return Material("sh", line)


def requests_policy(_: Setting) -> Material:
    """On workloads, not pods: a LimitRange fills in a pod's requests before any policy sees it."""
    rule = "c.resources.?requests.?cpu.hasValue()\n        && c.resources.?requests.?memory.hasValue()"
    return _policy("require-requests", rule, "Every container must state its CPU and memory requests.")


def size_policy(setting: Setting) -> Material | None:
    resource = MEMORY if "memory" in setting.cause.summary and "CPU" not in setting.cause.summary else CPU
    totals, nodes = setting.totals.resources.get(resource), setting.totals.nodes
    if not (totals and totals.allocatable and nodes):
        return None
    step = 100 if resource == CPU else 2**26
    most = max(step, totals.allocatable // nodes // 2 // step * step)
    ceiling, name = canonical(resource, most), "CPU" if resource == CPU else resource
    request = (
        f"c.resources.?requests.?{resource}\n        .orValue(c.resources.?limits.?{resource}.orValue('0'))"
    )
    rule = f"quantity({request})\n        .compareTo(quantity('{ceiling}')) <= 0"
    return _policy(f"cap-{resource}-requests", rule, f"No container may request more than {ceiling} {name}.")


def _policy(name: str, rule: str, message: str) -> Material:
    return Material(
        "yaml",
        f"""apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: {name}}}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets]
  validations:
    - message: {message}
      expression: >-
        (object.spec.template.spec.containers
        + object.spec.template.spec.?initContainers.orValue([]))
        .all(c, {rule})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: {name}}}
spec:
  policyName: {name}
  validationActions: [Warn]  # Deny, once nothing is warned about""",
    )
