"""Every known wording of a reason, old and new. The first match wins; its first group is the subject."""

import re
from typing import Literal, NamedTuple

Form = Literal["scheduler", "not-triggered", "triggered", "karpenter", "nominated", "quota", "other"]


class ReasonPattern(NamedTuple):
    name: str
    code: str
    pattern: re.Pattern[str]
    form: Form


_LIMIT, _CLOUD = "autoscaler-at-limit", "autoscaler-cloud-failure"
_NO_GROUP, _COMING = "autoscaler-no-matching-group", "autoscaler-scaling-up"
_CLAIM = r'persistentvolumeclaim "([^"]*)"'

_QUOTA = (
    ("quota", "quota-exceeded", r"(?:exceeded|failed|status unknown for) quota: ([\w.-]+)[,:]"),
    ("quota", "quota-exceeded", r"insufficient quota to match these scopes"),
)
_KARPENTER = (
    ("nominated", _COMING, r"Pod should schedule on(?:[\w ]*: ?| )(?:\w+/)?([\w.-]+)"),
    ("taint", "untolerated-taint", r"did not tolerate (?:taint \(taint=)?([^=:\s]+)"),
    ("volume-affinity", "volume-zone", r"incompatible volume requirements"),
    ("undefined-label", "node-selector", r'label "([^"]*)" does not have known values'),
    ("node-affinity", "node-selector", r"\bkey ([^\s,]+), \1 .{0,2000}? not in "),
    ("node-affinity", "node-selector", r"incompatible requirements"),
    ("pool-limit", _LIMIT, r"exceed (?:provisioner |nodepool )?limits|would breach (?:\w+ )?limits"),
    ("pool-limit", _LIMIT, r"limits have been exhausted|(\S{1,100}) resource usage of \S+ exceeds limit"),
    ("min-values", _NO_GROUP, r"minValues requirement is not met"),
    ("daemon-overhead", "daemonset-overhead", r"not enough resources for daemons"),
    ("instance-size", _NO_GROUP, r"no instance type ha[sd] enough resources"),
    ("instance-type", _NO_GROUP, r"no instance type |Failed to find instance type|filtered out all"),
    ("anti-affinity", "pod-anti-affinity", r"unsatisfiable topology constraint for pod anti-affinity"),
    ("pod-affinity", "pod-affinity", r"unsatisfiable topology constraint for pod affinity"),
    ("spread", "topology-spread", r"unsatisfiable topology constraint(?: for [\w ]+, key=([^\s,]+))?"),
    ("no-pools", _NO_GROUP, r"no (?:dynamic )?(?:nodepools|provisioners) found|ignoring nodepool"),
    ("no-capacity", _CLOUD, r"insufficient capacity|InsufficientInstanceCapacity|UnfulfillableCapacity"),
)
_CLUSTER_AUTOSCALER = (
    ("max-size", _LIMIT, r"max node group size reached|max limit reached|max size reached"),
    ("cluster-limit", _LIMIT, r"max cluster (.{1,200}) limit reached"),
    ("cluster-limit", _LIMIT, r'exceeded quota: "[^"]*", resources: (.*)'),
    ("max-nodes", _LIMIT, r"max total nodes in cluster reached|exceeds cluster node count limit"),
    ("backoff", _CLOUD, r"in backoff after failed scale-up"),
    ("not-ready", _CLOUD, r"not ready for scale-?up"),
    (
        "cloud-error",
        _CLOUD,
        r"scale[- ]up (?:execution )?failed|Node scale up in zones? (\S+) .{0,200}failed",
    ),
    ("cloud-error", _CLOUD, r"Failed adding \d+ nodes to group (\S+)|group (\S+) failed to register"),
    ("filtered-out", "", r"all-or-nothing strategy|expansion options filtered out"),
)
_SCHEDULER = (
    ("insufficient", "insufficient-resource", r"^Insufficient (?!pods$)(\S+)$"),
    ("too-many-pods", "pod-limit", r"Too many pods|^Insufficient pods$"),
    ("taint", "untolerated-taint", r"had (?:untolerated )?taint(?: \{([^:}]*))?|ToleratesNodeTaints"),
    ("cordoned", "node-cordoned", r"were unschedulable|^NodeUnschedulable"),
    ("unhealthy", "node-unhealthy", r"had \w+ pressure|were not ready|were out of disk"),
    ("unhealthy", "node-unhealthy", r"had unavailable network|had unknown conditions"),
    ("unhealthy", "node-unhealthy", r"^Node(?:Under\w+|NotReady|OutOfDisk|NetworkUnavailable)"),
    ("node-affinity", "node-selector", r"match (?:Pod's node affinity|node selector)|^MatchNodeSelector"),
    ("node-affinity", "node-selector", r"pod affinity terms conflict|match scheduler-enforced node affinity"),
    ("node-name", "node-selector", r"match the requested (?:node name|hostname)|^HostName$"),
    ("narrowed", "", r"didn't satisfy plugin|filtered out by the prefilter result"),
    ("ports", "host-port", r"didn't have free ports|^PodFitsHostPorts"),
    ("missing-topology", "topology-spread", r"spread constraints \(missing required label\)"),
    ("spread", "topology-spread", r"match pod topology spread constraints"),
    # Old releases count this beside the specific reason.
    ("pod-rules", "", r"match pod affinity/anti-affinity|^MatchInterPodAffinity"),
    ("repelled", "pod-anti-affinity", r"existing pods anti-affinity rules|^ExistingPodsAntiAffinity"),
    ("anti-affinity", "pod-anti-affinity", r"match pod anti-affinity rules|^PodAntiAffinityRulesNotMatch"),
    ("pod-affinity", "pod-affinity", r"match pod affinity rules|^PodAffinityRulesNotMatch"),
    ("volume-affinity", "volume-zone", r"volume node affinity conflict|^VolumeNodeAffinityConflict"),
    ("volume-affinity", "volume-zone", r"match PersistentVolume's node affinity"),
    ("volume-zone", "volume-zone", r"no available volume zone|^NoVolumeZoneConflict"),
    ("volume-limit", "volume-limit", r"exceed max volume count|^MaxVolumeCount"),
    ("disk-in-use", "volume-in-use", r"had no available disk|^NoDiskConflict|ReadWriteOncePod"),
    ("claim-missing", "claim-missing", rf"{_CLAIM} (?:not found|is being deleted)|to create the {_CLAIM}"),
    ("class-missing", "storage-class-missing", r'storageclass(?:\.storage\.k8s\.io)? "([^"]*)" not found'),
    ("volume-missing", "claim-unbound", rf"{_CLAIM} bound to non-existent|non-existent pv"),
    ("volume-missing", "claim-unbound", r'persistentvolume "[^"]*" not found'),
    ("claim-unbound", "claim-unbound", r"has unbound (?:immediate )?PersistentVolumeClaims"),
    ("claim-unbound", "claim-unbound", r"PersistentVolumeClaim is not bound|pod is not owner"),
    ("no-volume", "claim-unbound", r"find available persistent volumes|^VolumeBindingNoMatch"),
    ("no-storage", "claim-unbound", r"did not have enough free storage"),
    ("binding-failed", "claim-unbound", r"(?:Failed to bind|binding) volumes"),
    ("device-error", "device-request-error", r'running "DynamicResources" filter plugin'),
    ("devices", "insufficient-devices", r"cannot allocate all claims|invalid resource pools were"),
    ("device-class", "device-class-missing", r"device class (\S+) does not exist"),
    ("claim-elsewhere", "device-claim-elsewhere", r"resourceclaim not available on the node"),
    ("device-claim", "", r"resource ?claim|timed out trying to allocate devices"),
    ("csi-driver", "volume-driver-missing", r"(\S{1,100}) CSI driver is not installed on the node"),
    ("features", "node-feature", r"match Pod's required features"),
    ("gated", "scheduling-gate", r"non-empty scheduling gates"),
    ("no-nodes", "no-nodes", r"no nodes available to schedule pods"),
    ("deleting", "being-deleted", r"skip schedule deleting pod"),
    ("preemption-unhelpful", "", r"Preemption is not helpful"),
    ("no-victims", "", r"No (?:preemption )?victims found"),
    ("preemption-barred", "", r"not eligible due to"),
    ("preempting", "", r"found a potential placement for pod on node ([\w.-]+)"),
)

_AUTHORS: tuple[tuple[Form, tuple[tuple[str, str, str], ...]], ...] = (
    ("quota", _QUOTA),
    ("karpenter", _KARPENTER),
    ("not-triggered", _CLUSTER_AUTOSCALER),
    ("scheduler", _SCHEDULER),
)
PATTERNS = tuple(
    ReasonPattern(name, code, re.compile(pattern, re.IGNORECASE), form)
    for form, table in _AUTHORS
    for name, code, pattern in table
)
