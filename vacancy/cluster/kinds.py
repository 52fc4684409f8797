"""Every kind that a snapshot can hold, and where the API serves it."""

from typing import NamedTuple

from vacancy.cluster import (
    admission,
    autoscaling,
    devices,
    events,
    gangs,
    karpenter,
    kueue,
    logs,
    managers,
    node,
    pod,
    policy,
    rollouts,
    storage,
    usage,
    workloads,
)
from vacancy.cluster.meta import Resource


class Kind(NamedTuple):
    type: type[Resource]
    api_version: str
    plural: str
    namespaced: bool

    @property
    def name(self) -> str:
        """Its key in `KINDS`: the kind, with its group if the kind alone is ambiguous."""
        return self.type.qualified_kind

    @property
    def kind(self) -> str:
        """As a manifest writes it."""
        return self.name.partition(".")[0]

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """The unambiguous name that kubectl accepts."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


_ADMISSION, _BETA_ADMISSION = "admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"
_KUEUE, _VOLCANO = "kueue.x-k8s.io/v1beta2", "scheduling.volcano.sh/v1beta1"

KINDS = {
    kind.name: kind
    for kind in (
        Kind(node.Namespace, "v1", "namespaces", False),
        Kind(node.Node, "v1", "nodes", False),
        Kind(pod.Pod, "v1", "pods", True),
        Kind(events.Event, "v1", "events", True),
        Kind(workloads.Deployment, "apps/v1", "deployments", True),
        Kind(workloads.ReplicaSet, "apps/v1", "replicasets", True),
        Kind(workloads.StatefulSet, "apps/v1", "statefulsets", True),
        Kind(workloads.DaemonSet, "apps/v1", "daemonsets", True),
        Kind(workloads.Job, "batch/v1", "jobs", True),
        Kind(workloads.CronJob, "batch/v1", "cronjobs", True),
        Kind(workloads.Service, "v1", "services", True),
        Kind(workloads.EndpointSlice, "discovery.k8s.io/v1", "endpointslices", True),
        Kind(storage.PersistentVolume, "v1", "persistentvolumes", False),
        Kind(storage.PersistentVolumeClaim, "v1", "persistentvolumeclaims", True),
        Kind(storage.StorageClass, "storage.k8s.io/v1", "storageclasses", False),
        Kind(storage.CSINode, "storage.k8s.io/v1", "csinodes", False),
        Kind(storage.CSIDriver, "storage.k8s.io/v1", "csidrivers", False),
        Kind(storage.CSIStorageCapacity, "storage.k8s.io/v1", "csistoragecapacities", True),
        Kind(storage.VolumeAttachment, "storage.k8s.io/v1", "volumeattachments", False),
        Kind(devices.DeviceClass, "resource.k8s.io/v1", "deviceclasses", False),
        Kind(devices.DeviceTaintRule, "resource.k8s.io/v1", "devicetaintrules", False),
        Kind(devices.ResourceSlice, "resource.k8s.io/v1", "resourceslices", False),
        Kind(devices.ResourceClaim, "resource.k8s.io/v1", "resourceclaims", True),
        Kind(devices.ResourceClaimTemplate, "resource.k8s.io/v1", "resourceclaimtemplates", True),
        Kind(policy.LimitRange, "v1", "limitranges", True),
        Kind(policy.ResourceQuota, "v1", "resourcequotas", True),
        Kind(policy.PodDisruptionBudget, "policy/v1", "poddisruptionbudgets", True),
        Kind(policy.PriorityClass, "scheduling.k8s.io/v1", "priorityclasses", False),
        Kind(policy.RuntimeClass, "node.k8s.io/v1", "runtimeclasses", False),
        Kind(policy.HorizontalPodAutoscaler, "autoscaling/v2", "horizontalpodautoscalers", True),
        Kind(policy.VerticalPodAutoscaler, "autoscaling.k8s.io/v1", "verticalpodautoscalers", True),
        Kind(usage.NodeMetrics, "metrics.k8s.io/v1beta1", "nodes", False),
        Kind(usage.PodMetrics, "metrics.k8s.io/v1beta1", "pods", True),
        Kind(autoscaling.ConfigMap, "v1", "configmaps", True),
        Kind(autoscaling.Lease, "coordination.k8s.io/v1", "leases", True),
        Kind(autoscaling.ServiceAccount, "v1", "serviceaccounts", True),
        Kind(
            autoscaling.CustomResourceDefinition,
            "apiextensions.k8s.io/v1",
            "customresourcedefinitions",
            False,
        ),
        Kind(karpenter.NodePool, "karpenter.sh/v1", "nodepools", False),
        Kind(karpenter.NodeClaim, "karpenter.sh/v1", "nodeclaims", False),
        Kind(karpenter.EC2NodeClass, "karpenter.k8s.aws/v1", "ec2nodeclasses", False),
        Kind(karpenter.NodeClass, "eks.amazonaws.com/v1", "nodeclasses", False),
        Kind(admission.ValidatingWebhookConfiguration, _ADMISSION, "validatingwebhookconfigurations", False),
        Kind(admission.MutatingWebhookConfiguration, _ADMISSION, "mutatingwebhookconfigurations", False),
        Kind(admission.ValidatingAdmissionPolicy, _ADMISSION, "validatingadmissionpolicies", False),
        Kind(
            admission.ValidatingAdmissionPolicyBinding, _ADMISSION, "validatingadmissionpolicybindings", False
        ),
        Kind(admission.MutatingAdmissionPolicy, _BETA_ADMISSION, "mutatingadmissionpolicies", False),
        Kind(
            admission.MutatingAdmissionPolicyBinding,
            _BETA_ADMISSION,
            "mutatingadmissionpolicybindings",
            False,
        ),
        Kind(kueue.KueueWorkload, _KUEUE, "workloads", True),
        Kind(kueue.LocalQueue, _KUEUE, "localqueues", True),
        Kind(kueue.ClusterQueue, _KUEUE, "clusterqueues", False),
        Kind(kueue.Cohort, _KUEUE, "cohorts", False),
        Kind(kueue.ResourceFlavor, _KUEUE, "resourceflavors", False),
        Kind(gangs.VolcanoPodGroup, _VOLCANO, "podgroups", True),
        Kind(gangs.VolcanoQueue, _VOLCANO, "queues", False),
        Kind(gangs.CoschedulingPodGroup, "scheduling.x-k8s.io/v1alpha1", "podgroups", True),
        Kind(gangs.NativePodGroup, "scheduling.k8s.io/v1beta1", "podgroups", True),
        Kind(rollouts.Rollout, "argoproj.io/v1alpha1", "rollouts", True),
        Kind(managers.ArgoApplication, "argoproj.io/v1alpha1", "applications", True),
        Kind(managers.FluxKustomization, "kustomize.toolkit.fluxcd.io/v1", "kustomizations", True),
        Kind(managers.HelmRelease, "helm.toolkit.fluxcd.io/v2", "helmreleases", True),
        Kind(managers.ScaledObject, "keda.sh/v1alpha1", "scaledobjects", True),
        Kind(managers.CustomObject, "vacancy/v1", "", False),
        Kind(usage.UsageSeries, "vacancy/v1", "", True),
        Kind(logs.LogSignal, "vacancy/v1", "", False),
        Kind(autoscaling.IamRole, "vacancy/v1", "", False),
    )
}

# Groups that serve, or once served, the same objects.
_ALSO_IN = {
    "Event": "events.k8s.io",
    "Deployment": "extensions",
    "DaemonSet": "extensions",
    "ReplicaSet": "extensions",
}
_NAMES = frozenset(kind.kind for kind in KINDS.values())


def qualify(kind: str, api_version: str) -> str:
    """The kind as an `ObjectRef` writes it: with its group if the bare name could mean one in `KINDS`."""
    group = api_version.rpartition("/")[0]
    usual = (KINDS[kind].group, _ALSO_IN.get(kind)) if kind in KINDS else ()
    return f"{kind}.{group}" if group and kind in _NAMES and group not in usual else kind
