"""Containers that start and then fail, or never finish. That is the application, and the chain stops."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families.drift import outdated_image
from vacancy.causes.families.sandbox import tiny_limits
from vacancy.causes.families.unready import PodsNotReady
from vacancy.causes.starting import StartFailure, StartingPod
from vacancy.causes.state import ClusterState
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

_CRASHES = ("CrashLoopBackOff", "RunContainerError", "PostStartHookError")


@dataclass(frozen=True)
class ApplicationFailing(StartFailure):
    container: str
    reason: str  # "" for an init container that has not finished
    exit_code: int | None = None
    out_of_memory: bool = False

    code = "application-failing"
    advice = (Advice("mend-application {workload}", "Mend what keeps {workload} from running", "pods-run"),)
    lesson = ""

    def brief(self, voice: Voice) -> str:
        return f"{super().brief(voice)} That {voice.be()} the application, not scheduling or capacity."

    def clause(self, voice: Voice) -> str:
        container = self.container_of(voice, self.container)
        if not self.reason:
            return f"init {container} {voice.have()} started and not finished"
        code = "" if self.exit_code is None else f", exit code {self.exit_code}"
        ending = ", killed for lack of memory" if self.out_of_memory else code
        return f"{container} {voice.be()} in a crash loop ({self.reason}{ending})"


@rules.not_starting
def _failing(pod: Pod, state: ClusterState) -> Iterator[Finding]:
    start = StartingPod.of(pod, state)
    for wait in start.waits if not tiny_limits(pod) else ():
        if wait.reason in _CRASHES:
            last = wait.status.last_state.terminated
            ending = (last.exit_code, last.reason == "OOMKilled") if last else ()
            cause = ApplicationFailing(start.workload, wait.container, wait.reason, *ending)
            yield Finding.of(cause, [wait.fact], because=outdated_image(pod, wait.container, state))
            return
    sidecars = {each.name for each in pod.spec.init_containers if each.sidecar}
    for index, each in enumerate(pod.status.init_container_statuses if not start.waits else ()):
        ended = each.state.terminated
        if each.name not in sidecars and not each.state.waiting and (not ended or ended.exit_code):
            cause = ApplicationFailing(
                start.workload,
                each.name,
                (ended.reason or "Error") if ended else "",
                ended.exit_code if ended else None,
            )
            yield Finding.of(cause, [observe(pod, "status.initContainerStatuses", index, "name")])
            return


@rules.explains(PodsNotReady)
def _not_restarting(cause: PodsNotReady, state: ClusterState) -> list[Finding]:
    """A container that has run before can be kept from running again by all that stops a new one."""
    pod = state.snapshot.get(Pod, cause.example.key)
    return rules.not_starting.run(pod, state) if pod and cause.waiting else []
