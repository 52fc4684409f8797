"""What a capture asks for. The live client, the kubectl lines and the agent's role all follow it."""

from vacancy.cluster.autoscaling import ConfigMap
from vacancy.cluster.kinds import KINDS

LISTED = tuple(kind for kind in KINDS.values() if kind.plural and kind.type is not ConfigMap)
# ConfigMaps can hold credentials, so only this one is ever requested.
STATUS_MAP = "cluster-autoscaler-status"
