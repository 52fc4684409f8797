"""What every simulated controller has: a template, a count, and pods of the new and of older revisions."""

from abc import ABC, abstractmethod

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.meta import Labels, Owner, created
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import REVISION_HASH, Workload
from vacancy.fit.arrays import ints
from vacancy.fit.cluster import WAITING
from vacancy.simulate.pod_template import as_admitted
from vacancy.simulate.population import Population

MOST_REPLICAS = 20_000
# Of a workload that wants more, which is a typo: how many pods are created in all, and how many may wait.
MOST_CREATED, _MOST_WAITING = 2_000, 100


class WorkloadController(ABC):
    revision_label = REVISION_HASH

    def __init__(self, ref: ObjectRef, workload: Workload, rows: list[int], population: Population) -> None:
        self.ref, self.workload, self.population = ref, workload, population
        self.pods = population.cluster.pods.items
        self.template, self.replicas = workload.spec.template, workload.wanted
        self.revision = self.current_revision(rows)
        label, pods = self.revision_label, self.pods
        self.new = [row for row in rows if pods[row].metadata.labels.get(label, "") == self.revision]
        self.old = sorted(set(rows) - set(self.new)) if len(self.new) < len(rows) else []
        self._sample = pods[(self.new or self.old)[0]] if rows else None
        self._revisions = self._serial = self._created = self._allowance = 0

    def current_revision(self, rows: list[int]) -> str:
        newest = max((self.pods[row] for row in rows), key=created, default=None)
        return newest.labels.get(self.revision_label, "") if newest else ""

    def roll_out(self, template: PodTemplate, revision: str = "") -> None:
        """Change the template. Pods of `revision`, if it names an earlier one, count as up to date."""
        self._revisions += 1
        self.template, self.revision = template, revision or f"new{self._revisions}"
        rows = self.new + self.old
        self.new = [row for row in rows if self.pods[row].labels.get(self.revision_label) == self.revision]
        self.old = sorted(set(rows) - set(self.new))

    def reconcile(self) -> bool:
        """Create and delete what the real controller would now. Returns whether it did anything."""
        population = self.population
        before = len(population.created) + len(population.deleted)
        population.refused.pop(self.ref, None)
        self.new, self.old = population.alive(self.new), population.alive(self.old)
        self._allowance = self._creatable()
        self.step()
        return len(population.created) + len(population.deleted) > before

    def _creatable(self) -> int:
        """The most that `_created` may reach in this step."""
        if self.replicas <= MOST_REPLICAS:
            return self._created + MOST_REPLICAS
        waiting = np.count_nonzero(self.population.cluster.node_of[ints(self.new)] == WAITING)
        return min(MOST_CREATED, self._created + _MOST_WAITING - int(waiting))

    @property
    def cut_short(self) -> bool:
        """Whether more of its pods might have found room than were simulated."""
        return self.replicas > MOST_REPLICAS and self._created >= MOST_CREATED

    @abstractmethod
    def step(self) -> None: ...

    def renews(self, row: int) -> bool:
        """Whether this pod, if it goes, is replaced from the current template."""
        return True

    @property
    def edited(self) -> bool:
        return self._revisions > 0

    @property
    def finished(self) -> bool:
        """Whether every pod that it wants exists, on the newest revision."""
        return not self.old and len(self.new) >= self.replicas

    def pod(self, name: str = "", labels: Labels | None = None, template: PodTemplate | None = None) -> Pod:
        self._serial += 1
        template = as_admitted(template or self.template, self._sample, self.population.cluster.snapshot)
        revision = {self.revision_label: self.revision} if self.revision else {}
        metadata = replace(template.metadata, labels=template.metadata.labels | revision | (labels or {}))
        kind, namespace, own_name = self.ref.qualified_kind, self.ref.namespace, self.ref.name
        owner = None if kind == "Pod" else Owner(kind, own_name, controller=True)
        name = name or (f"{own_name}-new-{self._serial}" if owner else own_name)
        return self.population.admit(PodTemplate(metadata, template.spec), namespace, name, owner)

    def start(self, pod: Pod) -> bool:
        if self._created >= self._allowance or (row := self.population.create(self.ref, pod)) is None:
            return False
        self.new.append(row)
        self._created += 1
        return True

    def stop(self, rows: list[int]) -> None:
        for row in rows:
            self.population.delete(row)
        gone = set(rows)
        self.new, self.old = ([row for row in each if row not in gone] for each in (self.new, self.old))

    def scale_new(self, wanted: int) -> None:
        if (surplus := len(self.new) - wanted) > 0:
            self.stop(self.population.least_valued(self.new, self.new + self.old)[:surplus])
        first: Pod | None = None
        while len(self.new) < wanted:
            first = self._twin(first) if first else self.pod()
            if not self.start(first):
                return

    def _twin(self, pod: Pod) -> Pod:
        self._serial += 1
        return replace(pod, metadata=replace(pod.metadata, name=f"{self.workload.name}-new-{self._serial}"))


class Replacer(WorkloadController):
    """A bare pod, a Job, a ReplicaSet or an unknown controller: a new template replaces every pod at once."""

    def __init__(self, ref: ObjectRef, workload: Workload, rows: list[int], population: Population) -> None:
        super().__init__(ref, workload, rows, population)
        self.new, self.old = rows, []

    def step(self) -> None:
        self.stop(self.old)
        self.scale_new(self.replicas)
