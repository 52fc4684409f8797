"""General advice for where no fix is found, and the causes that have no fix of their own."""

from vacancy.causes.families.affinity import PodAffinityUnmet, PodAntiAffinityUnmet
from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.causes.families.claims import ClaimMissing, ClaimUnbound, StorageClassMissing
from vacancy.causes.families.held import BeingDeleted, FitsNow, SchedulingGated, Unexplained
from vacancy.causes.families.kubelet import KubeletRejected
from vacancy.causes.families.nodes import NodeCordoned, NodeUnhealthy, TaintNotTolerated
from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.ports import HostPortTaken
from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.causes.families.room import DaemonSetOverhead, InsufficientResource
from vacancy.causes.families.schedulers import SchedulerMissing
from vacancy.causes.families.selector import NodeSelectorUnmet
from vacancy.causes.families.services import ServiceWithoutEndpoints
from vacancy.causes.families.size import PodTooLarge, ResourceNotOffered
from vacancy.causes.families.spread import TopologySpreadUnmet
from vacancy.causes.families.terminating import TerminatingPods
from vacancy.causes.families.typos import RequestTypo
from vacancy.causes.families.volumes import VolumeInUse, VolumeLimitReached, VolumeZone
from vacancy.causes.families.zones import ZoneWithoutSpareRoom
from vacancy.remedies.registry import advise, no_fix

advise(ClaimMissing, "Create the missing claim, or correct its name in the workload.")
advise(StorageClassMissing, "Create the StorageClass that the claim names.")
advise(ClaimUnbound, "Find out from the claim's events why it has no volume.")
advise(VolumeInUse, "Stop the pod that holds the volume, or give this one a volume of its own.")
advise(SchedulingGated, "Find out why the controller that set the gate has not removed it.")
advise(SchedulerMissing, "Start the scheduler that the pod names, or remove schedulerName.")
advise(QuotaExceeded, "Raise the quota, or make the pods meet it.")
advise(BudgetBlocksEviction, "Make the budget's pods ready, and give them somewhere to go.")
advise(RequestTypo, "Correct the unit of the request.")
advise(ResourceNotOffered, "Add nodes that offer the resource, with their device plugin.")
advise(PodTooLarge, "Add a larger node, or lower the request.", unless=(RequestTypo,))
advise(NodeUnhealthy, "Repair or replace the unhealthy node.")
advise(TerminatingPods, "Find what holds the terminating pods: a finalizer, or a silent kubelet.")
advise(VolumeZone, "Restore capacity where the volume is.")
advise(NodeSelectorUnmet, "Add a node with the labels that the pod selects, or correct its selector.")
advise(TaintNotTolerated, "Add nodes without the taint, or tolerate it if the pod belongs there.")
advise(NodeCordoned, "Uncordon the node once its maintenance is done.")
advise(HostPortTaken, "Free the host port, or add a node.")
advise(TopologySpreadUnmet, "Add capacity in the domain that must take the next pod.")
advise(PodAntiAffinityUnmet, "Add a node in a domain that the pod does not avoid.")
advise(PodAffinityUnmet, "Start the pods that this one must run beside.")
advise(VolumeLimitReached, "Add a node that can attach more volumes.")
advise(PodLimit, "Add a node, or raise the kubelet's pod limit.")
advise(
    InsufficientResource,
    "Add capacity, or lower requests.",
    unless=(RequestTypo, ResourceNotOffered, PodTooLarge, TerminatingPods),
)
advise(KubeletRejected, "Delete the rejected pod, and create it again if no controller does.")

no_fix(ServiceWithoutEndpoints, because="It is an effect: the fix is that of whatever keeps its pods down.")
no_fix(BeingDeleted, FitsNow, because="It clears by itself.")
no_fix(Unexplained, because="Nothing is known to be wrong.")
no_fix(DaemonSetOverhead, because="DaemonSets are rarely optional, and the shortage itself has fixes.")
no_fix(ZoneWithoutSpareRoom, because="It is only ever a risk, and risks get no remedies.")
