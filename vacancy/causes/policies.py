"""Admission policies that would have stopped a request, as material for action items."""

from vacancy.cluster.quantity import CPU, MEMORY, canonical, resource_name
from vacancy.findings.advice import LATER, Advice, Material, Setting


def requests_policy(_: Setting) -> Material:
    """On workloads, not pods: a LimitRange fills in a pod's requests before any policy sees it."""
    rule = "c.resources.?requests.?cpu.hasValue()\n        && c.resources.?requests.?memory.hasValue()"
    return _policy("require-requests", rule, "Every container must state its CPU and memory requests.")


def _size_policy(setting: Setting) -> Material | None:
    resource = MEMORY if setting.cause.resources == (MEMORY,) else CPU
    if not (allocatable := setting.average_node.get(resource)):
        return None
    step = 100 if resource == CPU else 2**26
    ceiling, name = canonical(resource, max(step, allocatable // 2 // step * step)), resource_name(resource)
    request = (
        f"c.resources.?requests.?{resource}\n        .orValue(c.resources.?limits.?{resource}.orValue('0'))"
    )
    rule = f"quantity({request})\n        .compareTo(quantity('{ceiling}')) <= 0"
    return _policy(f"cap-{resource}-requests", rule, f"No container may request more than {ceiling} {name}.")


CAP_REQUESTS = Advice(
    "cap-requests",
    "Reject oversized requests at admission",
    days=LATER,
    material=_size_policy,
    why="The ceiling below is about half of this cluster's average node. Adjust it before use.",
)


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
