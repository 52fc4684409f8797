"""A change in words, as an instruction."""

from collections.abc import Mapping

from vacancy.cluster.node import ZONE
from vacancy.cluster.quantity import PODS
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.simulate import changes as c


def describe(change: c.AnyChange) -> str:
    if isinstance(change, c.NodeChange):
        return _about_nodes(change)
    if isinstance(change, c.TemplateChange):
        return _about_template(change, ObjectRef(change.workload).name)
    return _about_object(change)


def _pairs(values: Mapping[str, str | None], joint: str = "=") -> str:
    return listed(f"{key}{joint}{value}" for key, value in values.items())


def _about_nodes(change: c.NodeChange) -> str:
    match change:
        case c.AddNodes():
            zone = change.labels.get(ZONE)
            others = {key: value for key, value in change.labels.items() if value != zone}
            where = (f" in {zone}" if zone else "") + (f" labelled {_pairs(others)}" if others else "")
            return f"Add {count(change.count, 'node')} like {change.like}{where}"
        case c.RemoveNode():
            return f"Lose node {change.node}"
        case c.LoseZone():
            return f"Lose zone {change.zone}"
        case c.SetGroupLimit():
            return f"Set the limit of {change.group} to {_pairs(change.limits, ' ')}"
        case c.EditNode() if PODS in change.allocatable:
            return f"Set the pod limit of {change.node} to {change.allocatable[PODS]}"
        case c.EditNode():
            return f"Edit node {change.node}"
        case _:
            return f"{type(change).__name__} {change.node}"


def _about_template(change: c.TemplateChange, name: str) -> str:
    match change:
        case c.SetRequests():
            whose = f"container {change.container} of {name}" if change.container else name
            return f"Set the requests of {whose} to {_pairs(change.requests, ' ')}"
        case c.Tolerate():
            return f"Let {name} tolerate {change.toleration}"
        case c.SetSelector():
            kept = {key: value for key, value in change.labels.items() if value is not None}
            dropped = listed(key for key in change.labels if key not in kept)
            if not kept:
                return f"Drop {dropped} from the node selection of {name}"
            return f"Make {name} select {_pairs(kept)}" + (f" and ignore {dropped}" if dropped else "")
        case c.SetSpread():
            spread = f"{name}'s spread over {change.topology_key.rpartition('/')[2]}"
            return (
                f"Set maxSkew of {spread} to {change.max_skew}"
                if change.max_skew
                else f"Make {spread} a preference"
            )
        case c.RelaxAffinity():
            return f"Make {name}'s pod {'anti-' * change.anti}affinity a preference"
        case c.UseDefaultScheduler():
            return f"Give {name} to the default scheduler"
        case c.SetPriorityClass():
            return f"Give {name} priority class {change.name}"
        case c.Ungate():
            return f"Remove the scheduling gates from {name}"
        case c.Restart():
            return f"Restart {name}"


def _about_object(change: c.ObjectChange) -> str:
    match change:
        case c.SetReplicas():
            return f"Scale {ObjectRef(change.workload).name} to {change.replicas}"
        case c.SetUnavailable():
            return f"Set maxUnavailable of {ObjectRef(change.workload).name} to {change.pods}"
        case c.RollBack():
            return f"Roll back {ObjectRef(change.workload).name}"
        case c.Deploy():
            return f"Deploy {change.workload.name}"
        case c.Evict():
            return f"Evict {change.pod}"
        case c.SetBudget(max_unavailable=None):
            return f"Set minAvailable of budget {change.budget} to {change.min_available}"
        case c.SetBudget():
            return f"Set maxUnavailable of budget {change.budget} to {change.max_unavailable}"
        case c.SetQuota():
            return f"Set quota {change.quota} to {_pairs(change.hard, ' ')}"
        case c.CopyStorageClass():
            return f"Create StorageClass {change.name} as a copy of {change.like}"
