"""Fixes that solve a problem together, with what the simulator made of them."""

from msgspec import Struct

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import listed
from vacancy.fixes.diff import edit_lines, yaml_diff
from vacancy.fixes.fix import Aim, Fix
from vacancy.simulate.changes import AddNodes, AnyChange


class Remedy(Struct, kw_only=True):
    problem: str = ""
    kind: str  # those of its fixes, such as "roll-back" or "tolerate + add-nodes"
    aim: Aim = "restore"
    summary: str
    objects: list[ObjectRef] = []  # all that it changes or names; a pod is given as its workload
    proven: bool = False
    places: list[str] = []
    outcome: str = ""  # "Simulated: places 4 of 4.", or why a rejected remedy fails
    still_pending: ObjectRef | None = None  # of a rejected remedy, the worst-hit workload that it leaves
    tries: int = 0  # how many ways of choosing nodes it held under
    managed_by: list[str] = []  # such as "Helm release web"
    edits: list[str] = []  # such as "cpu: 2500m → 500m"
    diff: str = ""  # the same in YAML, for the manifests' source
    commands: list[str] = []
    add_nodes: list[AddNodes] = []  # copies of real nodes
    unsimulated: list[str] = []  # why it is not proven
    undo: list[str] = []
    verify: list[str] = []
    risk: str = ""
    warning: str = ""
    temporary: bool = False  # an override that needs an owner and an expiry
    changes: list[AnyChange] = []  # the same as a what-if

    @property
    def aim_label(self) -> str:
        return "Remove the cause" if self.aim == "root" else "Mitigate"


def remedy_of(fix: Fix) -> Remedy:
    """The fix in words, not yet simulated."""
    summary = fix.summary
    if operators := listed(manager.name for manager in fix.managers if manager.edit):
        summary = f"Edit {operators}: {summary[0].lower()}{summary[1:]}"
    if paused := listed(manager.name for manager in fix.managers if manager.pause):
        summary = f"Pause {paused}, then {summary[0].lower()}{summary[1:]}"
    several = len({patch.object for patch in fix.patches}) > 1
    return Remedy(
        kind=fix.kind,
        aim=fix.aim,
        summary=f"{summary}.",
        objects=fix.objects,
        managed_by=[manager.name for manager in fix.managers],
        edits=[
            f"{patch.object.name} " * several + line for patch in fix.patches for line in edit_lines(patch)
        ],
        diff="\n".join(map(yaml_diff, fix.patches)),
        commands=fix.commands,
        add_nodes=[each for each in fix.changes if isinstance(each, AddNodes) and each.template is None],
        unsimulated=fix.unsimulated,
        undo=fix.undo,
        risk=fix.risk,
        warning=fix.warning,
        temporary=fix.temporary,
        changes=fix.changes,
    )
