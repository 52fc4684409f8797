"""The StatefulSet controller: pods by ordinal, each with its own claims."""

from msgspec.structs import replace

from vacancy.cluster.pod import ClaimSource, PodTemplate, Volume
from vacancy.simulate.binding import create_claim
from vacancy.simulate.controllers.base import WorkloadController


class StatefulSetController(WorkloadController):
    def current_revision(self, rows: list[int]) -> str:
        return self.workload.status.update_revision or super().current_revision(rows)

    @property
    def finished(self) -> bool:
        return len(self.new) + len(self.old) >= self.replicas and not self._outdated()

    def step(self) -> None:
        ready = self.population.ready
        ordered = self.workload.spec.pod_management_policy != "Parallel"
        existing = {self._ordinal(row): row for row in self.new + self.old}
        for ordinal in range(self.replicas):
            if ordinal not in existing and not self._create(ordinal):
                return
            if ordered and not (ordinal in existing and ready(existing[ordinal])):
                return
        self.stop([row for ordinal, row in existing.items() if ordinal >= self.replicas])
        outdated = self._outdated()
        for ordinal in reversed(range(self.replicas) if outdated else ()):
            if existing.get(ordinal) in outdated:
                self.stop([existing[ordinal]])
            if ordinal not in existing or not ready(existing[ordinal]):
                return

    def _outdated(self) -> set[int]:
        strategy = self.workload.spec.update_strategy
        if strategy.type == "OnDelete":
            return set()
        return {row for row in self.old if self._ordinal(row) >= strategy.rolling_update.partition}

    def _ordinal(self, row: int) -> int:
        suffix = self.pods[row].name.rpartition("-")[2]
        return int(suffix) if suffix.isascii() and suffix.isdigit() else self.replicas

    def _create(self, ordinal: int) -> bool:
        name, claims = f"{self.workload.name}-{ordinal}", self.workload.spec.volume_claim_templates
        held_back = ordinal < self.workload.spec.update_strategy.rolling_update.partition
        template = self.workload.spec.template if held_back else self.template
        own = {each.metadata.name: f"{each.metadata.name}-{name}" for each in claims}
        volumes = (
            *(
                Volume(name=volume, persistent_volume_claim=ClaimSource(claim))
                for volume, claim in own.items()
            ),
            *(volume for volume in template.spec.volumes if volume.name not in own),
        )
        labels = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(ordinal)}
        pod = self.pod(name, labels, PodTemplate(template.metadata, replace(template.spec, volumes=volumes)))
        for claim in claims:
            create_claim(self.population.cluster, claim, own[claim.metadata.name], pod, owned=False)
        return self.start(pod)
