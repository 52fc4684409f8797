"""Containers and their status."""

from functools import lru_cache

import msgspec
from msgspec import Raw, field
from msgspec.structs import force_setattr

from vacancy.cluster.autoscaling import kept_environment, kept_flags
from vacancy.cluster.meta import Fields, Int32, Time
from vacancy.cluster.quantity import VALID, ResourceList, validate

_NOTHING = Raw()


class Resources(Fields):
    requests: ResourceList = {}
    limits: ResourceList = {}

    def __post_init__(self) -> None:
        if not (VALID.issuperset(self.requests.values()) and VALID.issuperset(self.limits.values())):
            validate(self.requests, self.limits)

    @property
    def stated(self) -> ResourceList:
        """The requests, with a limit standing in for any that is missing."""
        return self.limits | self.requests


NO_RESOURCES = Resources()


class Port(Fields):
    container_port: Int32 = 0
    host_port: Int32 = 0
    protocol: str = ""
    host_ip: str = field(default="", name="hostIP")


class _Variable(Fields):
    name: str = ""
    value: str | int | float | bool | None = None


class RestartRule(Fields):
    action: str = ""


@lru_cache(maxsize=4096)
def _names_an_autoscaler(name: str, image: str) -> bool:
    return any(word in image or name.endswith(word) for word in ("karpenter", "cluster-autoscaler"))


class Container(Fields):
    name: str = ""
    image: str = ""
    resources: Resources = NO_RESOURCES
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    restart_policy_rules: tuple[RestartRule, ...] = ()
    # Left undecoded, then dropped: only an autoscaler's allowlisted settings survive construction.
    command: Raw = _NOTHING
    args: Raw = _NOTHING
    env: Raw = _NOTHING

    def __post_init__(self) -> None:
        # Karpenter's container is named controller, as are countless others, so its variable must say so.
        if _names_an_autoscaler(self.name, self.image) or (
            self.name == "controller" and b'"KARPENTER_SERVICE"' in bytes(self.env)
        ):
            self._keep_settings()
            return
        force_setattr(self, "command", _NOTHING)
        force_setattr(self, "args", _NOTHING)
        force_setattr(self, "env", _NOTHING)

    def _keep_settings(self) -> None:
        flags = kept_flags(self.flags)
        variables = [_Variable(*pair) for pair in kept_environment(self.environment).items()]
        force_setattr(self, "command", _NOTHING)
        force_setattr(self, "args", Raw(msgspec.json.encode(flags)) if flags else _NOTHING)
        force_setattr(self, "env", Raw(msgspec.json.encode(variables)) if variables else _NOTHING)

    @property
    def flags(self) -> list[str]:
        """An autoscaler's sizing flags, each as `--name=value`."""
        parts = (
            msgspec.json.decode(raw, type=list[object] | None) for raw in (self.command, self.args) if raw
        )
        return [str(word) for part in parts for word in part or ()]

    @property
    def environment(self) -> dict[str, str]:
        """An autoscaler's identity and sizing variables."""
        variables = msgspec.json.decode(self.env or b"null", type=list[_Variable] | None) or ()
        return {
            variable.name: "" if variable.value is None else str(variable.value) for variable in variables
        }

    @property
    def sidecar(self) -> bool:
        """True of an init container that keeps running."""
        return self.restart_policy == "Always"


# These quote the container's command, its environment or a hook's output.
_REASONS_WITHOUT_TEXT = frozenset(
    {"RunContainerError", "CreateContainerError", "PostStartHookError", "PreStartHookError", "StartError"}
)


class Waiting(Fields):
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        if self.reason in _REASONS_WITHOUT_TEXT:
            force_setattr(self, "message", "")

    @property
    def is_fault(self) -> bool:
        """Whether the container waits for more than its turn."""
        return self.reason not in ("", "ContainerCreating", "PodInitializing")


class Terminated(Fields):
    reason: str = ""
    exit_code: Int32 = 0
    finished_at: Time | None = None


class ContainerState(Fields):
    waiting: Waiting | None = None
    terminated: Terminated | None = None


class ContainerStatus(Fields):
    name: str = ""
    ready: bool = False
    restart_count: Int32 = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: Resources | None = None
    allocated_resources: ResourceList | None = None

    def __post_init__(self) -> None:
        if self.allocated_resources:
            validate(self.allocated_resources)
