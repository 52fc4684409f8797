"""Series of captures as an agent would take them. Each yields (minutes from the start, objects)."""

from datetime import timedelta

from tests import build
from tests.lab import objects as k

LONG_AGO = -60 * 24 * 20


class Series:
    """Times are minutes after `start`."""

    def __init__(self, start):
        self.start = start.replace(microsecond=0)

    def at(self, minute):
        return self.start + timedelta(minutes=minute)

    def stamp(self, minute):
        return self.at(minute).strftime("%Y-%m-%dT%H:%M:%SZ")

    def node(self, name, minute):
        made = k.node(name, cpu="16")
        made["metadata"]["creationTimestamp"] = self.stamp(LONG_AGO)
        made["status"]["conditions"][0]["lastHeartbeatTime"] = self.stamp(minute)
        return made

    def placed(self, pod, host, since):
        condition = {"type": "Ready" if host else "PodScheduled", "status": str(bool(host))}
        pod["metadata"]["creationTimestamp"] = self.stamp(since)
        pod["status"] = {
            "phase": "Running" if host else "Pending",
            "conditions": [condition | {"lastTransitionTime": self.stamp(since)}],
        }
        return pod

    def workload(self, name, hosts, since=LONG_AGO, cpu="100m", namespace="shop", **spec):
        deployment = k.deployment(name, len(hosts), namespace, cpu=cpu, **spec)
        deployment["metadata"]["creationTimestamp"] = self.stamp(LONG_AGO)
        controllers = build.deployed(deployment, *hosts)
        pods = [self.placed(pod, host, since) for pod, host in zip(controllers[2:], hosts, strict=True)]
        return [*controllers[:2], *pods]

    def calm(self, minute):
        return [*(self.node(name, minute) for name in "abc"), *self.workload("web", ["a", "b"])]

    def forgotten(self, name="forgotten"):
        return self.workload(name, [None], nodeSelector={"pool": name})

    def outage(self, since, name="checkout"):
        return self.workload(name, [None] * 5, since, cpu="20")

    def crowded(self):
        """Ten forgotten pods, and then a real outage."""
        old = [each for number in range(10) for each in self.forgotten(f"old-{number}")]
        for minute in range(0, 35, 5):
            yield minute, [*self.calm(minute), *old, *(self.outage(5) if minute > 20 else ())]

    def flap(self, times):
        """One pod waits for 12 minutes of every half hour."""
        for minute in range(0, 30 * times, 30):
            yield minute, [*self.calm(minute), *self.workload("flappy", [None], minute - 12, cpu="20")]
            yield minute + 5, [*self.calm(minute + 5), *self.workload("flappy", ["a"], minute + 2)]

    def cron(self, runs, every=60):
        """A CronJob whose pod waits for a quarter of an hour and then runs. Each run has new names."""
        for start in range(0, every * runs, every):
            template = k.deployment("report", 1, "shop", cpu="20")["spec"]["template"]
            spec = {"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": template}}}
            cron_job = k.resource("batch/v1", "CronJob", "report", "shop", spec=spec)
            job = k.resource(
                "batch/v1", "Job", f"report-{29000000 + start}", "shop", spec={"template": template}
            )
            pod = k.resource("v1", "Pod", f"report-{29000000 + start}-x", "shop", spec=template["spec"])
            waiting = [
                cron_job,
                _owned(job, cron_job) | {"status": {"active": 1}},
                self.placed(_owned(pod, job), None, start),
            ]
            yield start + 15, [*self.calm(start + 15), *waiting]
            done = {"succeeded": 1, "conditions": [{"type": "Complete", "status": "True"}]}
            ran = pod | {"spec": pod["spec"] | {"nodeName": "a"}, "status": {"phase": "Succeeded"}}
            yield start + 30, [*self.calm(start + 30), cron_job, job | {"status": done}, ran]

    def churn(self, count=24, every=10):
        """Well-packed nodes, one of which is replaced at each capture."""
        for step in range(count):
            names, minute = [f"node-{index}" for index in range(step, step + 8)], every * step
            pods = [
                *self.workload("web", names, cpu="15"),
                *self.workload("dns", names[:1], namespace="kube-system"),
            ]
            yield minute, [*(self.node(name, minute) for name in names), *pods]

    def skewed(self):
        """In one capture, one node's clock is a month fast. An outage follows."""
        for minute in range(0, 40, 10):
            odd = [self.node("d", minute + 30 * 24 * 60)] if minute == 10 else []
            checkout = self.outage(10) if minute > 10 else self.workload("checkout", ["a"] * 5)
            yield minute, [*self.calm(minute), *odd, *checkout]

    def chronic(self, minutes):
        for minute in minutes:
            yield minute, [*self.calm(minute), *self.forgotten()]

    def blips(self, times=8):
        """A pod that waits for only a minute, again and again."""
        for minute in range(0, 4 * times, 4):
            yield minute, [*self.calm(minute), *self.workload("flappy", [None], minute - 1, cpu="20")]
            yield minute + 2, [*self.calm(minute + 2), *self.workload("flappy", ["a"], minute + 1)]


def _owned(item, owner):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return item
