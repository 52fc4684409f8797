"""Webhooks and policies that can refuse or rewrite a pod.

A webhook's URL and CA bundle are never decoded, nor are a policy's expressions.
"""

from vacancy.cluster.meta import Fields, Int32, Resource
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
