"""Webhooks and policies that can refuse or rewrite a pod.

A webhook's URL and CA bundle are never decoded, nor are a policy's expressions.
"""

from vacancy.cluster.meta import Fields, Int32, Labels, Resource
from vacancy.cluster.node import Namespace
from vacancy.cluster.selectors import LabelSelector


class AdmissionRule(Fields):
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()

    @property
    def covers_pod_creation(self) -> bool:
        return bool(
            {"", "*"} & set(self.api_groups)
            and {"pods", "*", "*/*"} & set(self.resources)
            and {"CREATE", "*"} & set(self.operations)
        )


class WebhookService(Fields):
    namespace: str = ""
    name: str = ""
    port: Int32 = 443


class ClientConfig(Fields):
    service: WebhookService | None = None  # None for a webhook that is called by URL


class MatchCondition(Fields):
    name: str = ""


class Webhook(Fields):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    failure_policy: str = "Fail"
    timeout_seconds: Int32 = 10
    rules: tuple[AdmissionRule, ...] = ()
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()
    match_conditions: tuple[MatchCondition, ...] = ()

    @property
    def covers_pod_creation(self) -> bool:
        return any(rule.covers_pod_creation for rule in self.rules)

    def may_see(self, pod_labels: Labels, namespace: Namespace | None) -> bool:
        """Whether it could be called for a new pod. Its match conditions are not evaluated."""
        return _may_match(self.rules, self, pod_labels, namespace)


class WebhookConfiguration(Resource):
    webhooks: tuple[Webhook, ...] = ()


class ValidatingWebhookConfiguration(WebhookConfiguration):
    pass


class MutatingWebhookConfiguration(WebhookConfiguration):
    pass


class MatchResources(Fields):
    namespace_selector: LabelSelector = LabelSelector()
    object_selector: LabelSelector = LabelSelector()
    resource_rules: tuple[AdmissionRule, ...] = ()

    def may_see(self, pod_labels: Labels, namespace: Namespace | None) -> bool:
        return _may_match(self.resource_rules, self, pod_labels, namespace)


def _may_match(
    rules: tuple[AdmissionRule, ...],
    scope: Webhook | MatchResources,
    labels: Labels,
    namespace: Namespace | None,
) -> bool:
    return (
        any(rule.covers_pod_creation for rule in rules)
        and scope.object_selector.matches(labels)
        and (namespace is None or scope.namespace_selector.matches(namespace.labels))
    )


class AdmissionPolicySpec(Fields):
    failure_policy: str = "Fail"
    match_constraints: MatchResources = MatchResources()
    match_conditions: tuple[MatchCondition, ...] = ()


class AdmissionPolicy(Resource):
    spec: AdmissionPolicySpec = AdmissionPolicySpec()


class ValidatingAdmissionPolicy(AdmissionPolicy):
    pass


class MutatingAdmissionPolicy(AdmissionPolicy):
    pass


class PolicyBindingSpec(Fields):
    policy_name: str = ""
    validation_actions: tuple[str, ...] = ()
    match_resources: MatchResources = MatchResources()


class PolicyBinding(Resource):
    spec: PolicyBindingSpec = PolicyBindingSpec()


class ValidatingAdmissionPolicyBinding(PolicyBinding):
    pass


class MutatingAdmissionPolicyBinding(PolicyBinding):
    pass
