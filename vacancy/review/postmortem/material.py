"""Ready material for action items. Values from a cluster are quoted as JSON, which YAML and PromQL both read."""

import json
import re

from msgspec import Struct

from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import CPU, canonical
from vacancy.review.timeline.digest import namespace_of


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
          expr: >-
            {expression}
          for: {wait}
          labels: {{severity: warning}}
          annotations:
            summary: {json.dumps(summary)}""",
    )


def unschedulable_alert() -> Material:
    expression = "sum by (namespace) (kube_pod_status_unschedulable) > 0"
    return _alert("PodsUnschedulable", expression, "5m", "Pods in {{ $labels.namespace }} fit on no node.")


def controller_alert(name: str) -> Material:
    expression = f"absent(kube_deployment_status_replicas_available{{deployment={json.dumps(name)}}} > 0)"
    return _alert("AutoscalerDown", expression, "10m", "The autoscaler is missing or has no ready pod.")


def limit_alert(karpenter: bool) -> Material:
    expression = "cluster_autoscaler_node_group_target_count >= cluster_autoscaler_node_group_max_count"
    if karpenter:
        expression = "karpenter_nodepools_usage / karpenter_nodepools_limit > 0.9"
    return _alert(
        "AutoscalerNearLimit", expression, "15m", "The autoscaler has little or no room left to grow."
    )


def budget_alert() -> Material:
    expression = "kube_poddisruptionbudget_status_pod_disruptions_allowed == 0"
    summary = "Budget {{ $labels.poddisruptionbudget }} would block a drain."
    return _alert(
        "BudgetAllowsNoEviction",
        f"{expression}\n            and kube_poddisruptionbudget_status_expected_pods > 0",
        "1h",
        summary,
    )


def quota_alert() -> Material:
    expression = (
        'kube_resourcequota{type="used"} / ignoring (type) (kube_resourcequota{type="hard"} > 0) > 0.9'
    )
    return _alert("QuotaNearlyUsed", expression, "15m", "{{ $labels.namespace }} has used most of its quota.")


def release_check() -> Material:
    lines = (
        'vacancy capture --context "${VACANCY_CONTEXT:?}" -o snapshot.json.gz',
        "vacancy check rendered.yaml --against snapshot.json.gz",
    )
    return Material("sh", "\n".join(lines))


def rightsizing() -> Material:
    capture = 'vacancy capture --context "${VACANCY_CONTEXT:?}" --prometheus "${PROMETHEUS_URL:?}" -o snapshot.json.gz'
    return Material("sh", f"{capture}\nvacancy rightsize snapshot.json.gz")


def budget_patch(budget: str) -> Material:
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


def requests_policy() -> Material:
    """On workloads, not pods: a LimitRange fills in a pod's requests before any policy sees it."""
    rule = "has(c.resources.requests)\n        && 'cpu' in c.resources.requests && 'memory' in c.resources.requests"
    return _policy("require-requests", rule, "Every container must state its CPU and memory requests.")


def size_policy(resource: str, most: int) -> Material:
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
