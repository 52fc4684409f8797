"""Small inputs in the forms that people bring, and a way to read them."""

# ruff: noqa: E501

import json

from tests.build import running
from tests.corpus import CANARY
from tests.lab import objects as k

NODES = [k.node("a"), k.node("b", labels={"équipe": "données"})]
PODS = [
    running(k.pod("dns", "kube-system"), "a"),
    running(k.pod("web", containers=[k.container(env=[{"name": "KEY", "value": CANARY}])]), "b"),
    k.pod("big", cpu="8"),
]
CLUSTER = NODES + PODS


def listing(*items, kind="List", **more):
    return {"apiVersion": "v1", "items": list(items), "kind": kind, **more}


def as_json(*items, **more):
    return json.dumps(listing(*items, **more), indent=4, ensure_ascii=False) + "\n"


def keys(snapshot, kind):
    return sorted(item.key for item in snapshot.all(kind))


def gap_codes(snapshot):
    return [gap.code for gap in snapshot.gaps]


NODE_DESCRIPTION = """\
Name:               gpu-1
Roles:              <none>
Labels:             kubernetes.io/hostname=gpu-1
                    node-role.kubernetes.io/worker=
Annotations:        cluster-autoscaler.kubernetes.io/scale-down-disabled: true
CreationTimestamp:  Mon, 02 Mar 2026 09:00:00 +0100
Taints:             dedicated=gpu:NoSchedule
                    node.kubernetes.io/unschedulable:NoSchedule
Unschedulable:      true
Lease:
  HolderIdentity:  gpu-1
  RenewTime:       Mon, 09 Mar 2026 10:30:00 +0100
Conditions:
  Type    Status  LastHeartbeatTime                 LastTransitionTime                Reason        Message
  ----    ------  -----------------                 ------------------                ------        -------
  Ready   True    Mon, 09 Mar 2026 10:27:00 +0100   Mon, 02 Mar 2026 09:00:10 +0100   KubeletReady  all is well
Allocatable:
  cpu:             3920m
  memory:          15Gi
  nvidia.com/gpu:  2
  pods:            58
System Info:
  Kubelet Version:  v1.33.4
Non-terminated Pods:  (2 in total)
  Namespace    Name     CPU Requests  CPU Limits  Memory Requests  Memory Limits  Age
  ---------    ----     ------------  ----------  ---------------  -------------  ---
  kube-system  proxy-1  100m (2%)     0 (0%)      0 (0%)           0 (0%)         7d
  ml           trainer  2 (51%)       3 (76%)     4Gi (26%)        8Gi (53%)      5h
Allocated resources:
  (Total limits may be over 100 percent, i.e., overcommitted.)
  Resource        Requests     Limits
  --------        --------     ------
  cpu             2100m (53%)  3 (76%)
  memory          4Gi (26%)    8Gi (53%)
  nvidia.com/gpu  2            2
Events:           <none>
"""

MESSAGE = "0/1 nodes are available: 1 node(s) were unschedulable."
POD_DESCRIPTION = f"""\
Name:             api-7d9c-x2k4q
Namespace:        shop
Priority:         100
Node:             <none>
Labels:           app=api
Annotations:      kubernetes.io/limit-ranger:
                    LimitRanger plugin set: cpu request for container app
                  note: {CANARY}
Status:           Pending
Controlled By:    ReplicaSet/api-7d9c
Containers:
  app:
    Image:       example.com/api:2
    Ports:       80/TCP, 9090/TCP
    Host Ports:  8080/TCP, 0/TCP
    Args:
      --key={CANARY}
    Requests:
      cpu:     1500m
      memory:  1Gi
    Environment:
      KEY:  {CANARY}
Conditions:
  Type           Status
  PodScheduled   False
Volumes:
  data:
    Type:       PersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)
    ClaimName:  api-data
  settings:
    Type:  ConfigMap (a volume populated by a ConfigMap)
    Name:  settings
Node-Selectors:               disk=ssd
Tolerations:                  :NoExecute op=Exists
                              dedicated=gpu:NoSchedule
                              node.kubernetes.io/not-ready:NoExecute op=Exists for 300s
Topology Spread Constraints:  zone:DoNotSchedule when max skew 2 is exceeded for selector app=api,tier in (a,b)
Events:
  Type     Reason            Age                From               Message
  ----     ------            ----               ----               -------
  Warning  FailedScheduling  9m                 default-scheduler  0/2 nodes are available: 2 Insufficient cpu.
  Warning  FailedScheduling  2m (x4 over 8m)    default-scheduler  {MESSAGE}
  Warning  FailedScheduling  10s (x2 over 5m)   karpenter          Failed to schedule pod, no nodepools found
"""

TOP = """\
NAME   CPU(cores)   CPU(%)      MEMORY(bytes)   MEMORY(%)
a      250m         6%          1200Mi          7%
b      <unknown>    <unknown>   <unknown>       <unknown>
NAME   CPU(cores)   MEMORY(bytes)
web    12m          80Mi
"""
