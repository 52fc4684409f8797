"""The first release of each autoscaler that behaves in a given way. No other module names a version."""

import re

Version = tuple[int, ...]
NEWEST: Version = (999,)  # assumed of a controller whose version cannot be seen

# Karpenter
BETA_API = (0, 32)
STABLE_API = (1, 0)
LEARNS_MEMORY = (1, 1)  # from the nodes that it has launched
RESERVES_DAEMON_PORTS = (1, 4)
IGNORES_DEVICE_CLAIMS = (1, 7)  # skips pods that have them
TRIES_EVERY_VOLUME_TERM = (1, 13)  # before, only the first
RESERVES_DAEMONS_BY_TYPE = (1, 14)  # before, every DaemonSet that any node of the pool might run
KNOWS_LIFECYCLE_LABELS = (1, 14)  # karpenter.sh/registered and karpenter.sh/initialized
# By Kubernetes' minor version.
OLDEST_KARPENTER = {30: "0.37", 31: "1.0.5", 32: "1.2", 33: "1.5", 34: "1.6", 35: "1.9", 36: "1.13"}

# Cluster Autoscaler
KNOWS_DISK_ZONE = (1, 29)  # gives an empty AWS group the EBS driver's zone label without a tag
EXPECTS_CRITICAL_DAEMONS = (1, 33)  # on a new node, although the node that it copies lacks them
EVICTS_OLD_SYSTEM_PODS = (1, 33)
REMOVES_AT_THRESHOLD = (1, 35)  # before, utilisation had to be below it
AWAITS_COMPLETION = (1, 36)  # safe-to-evict: on-completion
KEEPS_DRAINED_DOMAIN = (1, 36)  # a node that it empties in simulation still counts for topology spread

_VERSION = re.compile(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?:[-+_].*)?")


def version(text: str) -> Version | None:
    found = _VERSION.fullmatch(text)
    return tuple(map(int, found.groups())) if found else None
