"""What keeps Cluster Autoscaler from growing a group."""

from dataclasses import dataclass
from typing import Literal

from vacancy.autoscaler.causes import RAISE_LIMIT, AtLimit, LaunchFailure, group_title, sentence
from vacancy.autoscaler.interface import NODES
from vacancy.cluster.quantity import describe, figure
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import NEXT_LINE, Advice, Material, Setting, alert

Trouble = Literal["unready", "never-joined", "backoff", "failed"]


def _limit_alert(_: Setting) -> Material:
    metric = "cluster_autoscaler_node_group"
    lines = "# Needs --emit-per-nodegroup-metrics.", f"{metric}_target_count", f">= {metric}_max_count"
    return alert(
        "AutoscalerNearLimit", NEXT_LINE.join(lines), "15m", "The autoscaler has little room left to grow."
    )


@dataclass(frozen=True)
class GroupAtMaximum(AtLimit):
    maximum: int

    advice = (
        RAISE_LIMIT,
        Advice("alert-limit {autoscaler}", "Alert when {autoscaler} nears its limit", material=_limit_alert),
    )

    def clause(self, voice: Voice) -> str:
        return f"{group_title(self.subject)} {voice.be()} at its maximum of {count(self.maximum, 'node')}"


@dataclass(frozen=True)
class ClusterAtTotal(AtLimit):
    flag: str
    resource: str
    used: int
    most: int
    added: int  # by one more node

    def clause(self, voice: Voice) -> str:
        return f"the cluster {voice.be()} at the autoscaler's --{self.flag}"

    def summary(self, voice: Voice) -> str:
        resource, nodes = self.resource, self.resource == NODES
        used = count(self.used, "node") if nodes else describe(resource, self.used)
        allows = f"--{self.flag} {voice.pick('allows', 'allowed')} {figure(resource, self.most)}"
        another = "" if nodes else f", too little for another {figure(resource, self.added)}"
        return f"The cluster {voice.have()} {used} and {allows}{another}."


@dataclass(frozen=True)
class ClusterUnhealthy(LaunchFailure):
    unready: int
    nodes: int

    def clause(self, voice: Voice) -> str:
        return f"Cluster Autoscaler {voice.have()} stopped over too many unready nodes"

    def brief(self, voice: Voice) -> str:
        return sentence(self.clause(voice))

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}: {self.unready:,} of {self.nodes:,}."


@dataclass(frozen=True)
class GroupFailing(LaunchFailure):
    trouble: Trouble
    never_joined: int = 0
    error: str = ""  # the cloud's

    def clause(self, voice: Voice) -> str:
        lost = count(self.never_joined, "node")
        words = {
            "unready": f"{voice.have()} too many unready nodes to grow",
            "never-joined": f"{voice.have()} {lost} that never joined the cluster",
            "backoff": f"{voice.be()} in backoff after a failed scale-up",
            "failed": "failed to grow",
        }
        return f"{group_title(self.subject)} {words[self.trouble]}"

    def summary(self, voice: Voice) -> str:
        return sentence(self.clause(voice) + voice.quote(self.error))
