"""Each kind of trouble at a size and at ten times that size: through the command, the API and its pages."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.bench import VACANCY, Bench, apart
from benchmarks.devices import write_jobs
from benchmarks.figures import Figure
from benchmarks.production import SINCE, Production, condition, deployment, owned_by, reference, thing
from benchmarks.server import Page, Site, serving
from benchmarks.shapes import Object, write_json
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from vacancy.intake.read import read
from vacancy.intake.stored import dump

_KUEUE = "kueue.x-k8s.io/v1beta1"
_LOSE_ZONE = f"lose-zone:{k.ZONES[0]}"
_LISTS = ("snapshots?limit=100", "clusters", "incidents?limit=100")


def _event(about: Object, reason: str, message: str) -> Object:
    meta = about["metadata"]
    involved = reference(about) | {"namespace": meta["namespace"]}
    fields = {"reason": reason, "message": message, "type": "Warning", "lastTimestamp": SINCE}
    return thing("v1", "Event", f"{meta['name']}.1", meta["namespace"], involvedObject=involved, **fields)


def never_created(cluster: Production, number: int) -> Iterator[Object]:
    parent, owner, _ = deployment(k.template(f"refused-{number}"), cluster.namespace(number), [""])
    why = f'admission webhook "policy-{number % 7}.example.com" denied the request: label team is required'
    failure = condition("ReplicaFailure", True, SINCE, reason="FailedCreate", message=why)
    yield from (each | {"status": {"conditions": [failure]}} for each in (parent, owner))
    yield _event(owner, "FailedCreate", f"Error creating: {why}")


def not_starting(cluster: Production, number: int) -> Iterator[Object]:
    template = k.template(f"stuck-{number}", "1m", image=f"example.invalid/stuck-{number}:1")
    *owners, pod = deployment(template, cluster.namespace(number), [cluster.name(number)])
    reason, event = (
        ("ErrImagePull", ("Failed", "Failed to pull image: manifest unknown")),
        (
            "ContainerCreating",
            ("FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "tls" not found'),
        ),
    )[number % 2]
    statuses = [{"name": "app", "state": {"waiting": {"reason": reason}}}]
    pod["status"] = {
        "phase": "Pending",
        "conditions": [condition("PodScheduled")],
        "containerStatuses": statuses,
    }
    yield from (each | {"status": {"replicas": 1, "updatedReplicas": 1}} for each in owners)
    yield from (pod, _event(pod, *event))


def owned_fixes(cluster: Production, number: int) -> Iterator[Object]:
    """A request that lacks its m, in a Deployment that Argo CD or Helm manages."""
    name, namespace = f"typo-{number}", cluster.namespace(number)
    found = deployment(k.template(name, "500"), namespace, [""])
    notes = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
    if number % 2:
        notes = {"argocd.argoproj.io/tracking-id": f"{name}:apps/Deployment:{namespace}/{name}"}
        policy = {"syncPolicy": {"automated": {"selfHeal": True}}}
        yield thing("argoproj.io/v1alpha1", "Application", name, "argocd", spec=policy)
    found[0]["metadata"]["annotations"] = found[0]["metadata"]["annotations"] | notes
    yield from found


def queues(cluster: Production, number: int) -> Iterator[Object]:
    """Ten Jobs for each of Kueue's queues, which has room for one."""
    queue, namespace = f"queue-{number // 10}", cluster.namespace(number // 10)
    if not number:
        yield thing(_KUEUE, "ResourceFlavor", "default")
    if not number % 10:
        flavor = {"name": "default", "resources": [{"name": "cpu", "nominalQuota": "4"}]}
        spec = {
            "namespaceSelector": {},
            "resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}],
        }
        yield thing(_KUEUE, "ClusterQueue", queue, spec=spec, status={"conditions": [condition("Active")]})
        yield thing(_KUEUE, "LocalQueue", queue, namespace, spec={"clusterQueue": queue})
    template, labels = (
        k.template(f"job-{number}", "3", None),
        {"labels": {"kueue.x-k8s.io/queue-name": queue}},
    )
    job = thing(
        "batch/v1",
        "Job",
        f"job-{number}",
        namespace,
        labels,
        spec={"suspend": bool(number % 10), "template": template},
    )
    job["status"] = {} if number % 10 else {"active": 1, "ready": 1}
    assigned = [{"flavors": {"cpu": "default"}, "resourceUsage": {"cpu": "3"}}]
    status: Object = {"admission": {"clusterQueue": queue, "podSetAssignments": assigned}}
    if number % 10:
        status = {"conditions": [condition("QuotaReserved", False, SINCE, reason="Pending")]}
    spec = {"queueName": queue, "podSets": [{"name": "main", "count": 1, "template": template}]}
    yield from (
        job,
        thing(_KUEUE, "Workload", f"job-{number}", namespace, owned_by(job), spec=spec, status=status),
    )


TROUBLES: dict[str, Callable[[Production, int], Iterator[Object]]] = {
    "never created": never_created,
    "not starting": not_starting,
    "owned fixes": owned_fixes,
    "queues": queues,
}


def write_feature(path: Path, name: str, nodes: int, seed: int) -> None:
    """One troubled workload for every two nodes."""
    if name == "devices":
        write_jobs(path, nodes, seed, small=True, gpus=True)
    elif name == "autoscaler":
        write_json(
            path, Production(nodes, seed, pools=5, pending=nodes // 2, at_limit=False).objects(), indent=0
        )
    else:
        cluster = Production(nodes, seed)
        troubled = (item for number in range(nodes // 2) for item in TROUBLES[name](cluster, number))
        write_json(path, chain(cluster.objects(), troubled), indent=0)


def features(bench: Bench) -> Iterator[Figure]:
    bench, sizes = replace(bench, cpu_time=False), (max(25, bench.small // 10), bench.small)
    with serving() as site:
        for name in (*TROUBLES, "devices", "autoscaler"):
            paths = [bench.written(write_feature, name, nodes) for nodes in sizes]
            (few, _), (many, pages) = (
                _costs(bench, site, path, whatif=name == "autoscaler") for path in paths
            )
            yield from _growth(f"{name}, {sizes[1]:,} nodes", many, few, f"at {sizes[0]} nodes")
            yield from _extremes(pages)


def _costs(bench: Bench, site: Site, path: Path, *, whatif: bool) -> tuple[dict[str, float], list[Page]]:
    costs, started = {"command": bench.explain(path).seconds}, time.perf_counter()
    snapshot = site.upload(path.read_bytes(), path.stem.lower())
    site.await_state(snapshot, "done")
    site.server.api("GET", f"snapshots/{snapshot['id']}/report").raise_for_status()
    costs["API, upload to report"], urls = time.perf_counter() - started, [snapshot["url"]]
    if whatif:
        costs["what-if command"] = bench.measure(
            VACANCY, "whatif", path, "--lose-zone", k.ZONES[0], "--json"
        ).seconds
        urls.append(f"{snapshot['url']}what-if/?change={_LOSE_ZONE}")
        started = time.perf_counter()
        site.finished(urls[-1])
        costs["what-if, click to result"] = time.perf_counter() - started
    return costs, [_timed(site, url) for url in urls]


def _timed(site: Site, url: str) -> Page:
    """After one visit, which may be the first to compile its template."""
    site.finished(url)
    return site.time(url, 5)


def _growth(work: str, many: dict[str, float], few: dict[str, float], against: str) -> Iterator[Figure]:
    return (Figure(f"{work}, {way}", many[way], "s", against, few[way], 11) for way in many)


def _extremes(pages: list[Page]) -> Iterator[Figure]:
    slowest, largest = max(pages, key=lambda page: page.seconds), max(pages, key=lambda page: page.size)
    yield Figure("  slowest page", slowest.seconds, "s", at_most=0.2, note=slowest.name)
    yield Figure("  largest page", largest.size, "B", at_most=5e5, note=largest.name)


def series(bench: Bench) -> Iterator[Figure]:
    """`vacancy postmortem`. The row long-incident times a series in the web app."""
    sizes, costs = (max(2, bench.snapshots // 50), bench.snapshots // 5), []
    paths = apart(_write_series, bench.folder, sizes[1])
    for size in sizes:
        command = (VACANCY, "postmortem", *paths[:size], "--output", bench.folder / "postmortem.json")
        costs.append({"command": bench.measure(*command).seconds})
    yield from _growth(f"postmortem of {sizes[1]} snapshots", costs[1], costs[0], f"of {sizes[0]}")


def _write_series(folder: Path, size: int) -> list[Path]:
    recorded = read([INCIDENTS / "limitrange-rollout" / "2-stuck"])
    paths = [folder / f"series-{number}.json.gz" for number in range(size)]
    for path in paths:
        assert recorded.captured_at
        recorded.captured_at += timedelta(minutes=5)
        path.write_bytes(dump(recorded))
    return paths


def lists(bench: Bench) -> Iterator[Figure]:
    """Every cluster has a snapshot and an incident."""
    sizes, pages = (max(1, bench.snapshots // 100), max(2, bench.snapshots // 10)), []
    stored = dump(read([INCIDENTS / "limitrange-rollout" / "2-stuck"]))
    with serving() as site:
        site.owner.headers["Authorization"] = f"Bearer {site.server.token}"
        for first, size in zip((0, *sizes), sizes, strict=False):
            for snapshot in list(map(partial(site.upload, stored), (f"c{n}" for n in range(first, size)))):
                site.await_state(snapshot, "done")
                site.open_incident(snapshot)
            paths = (
                *(f"api/v1/{each}" for each in _LISTS),
                site.server.team_url.removeprefix(f"{site.server.url}/"),
            )
            pages.append([_timed(site, f"{site.server.url}/{path}") for path in paths])
    few, many = ({page.name: page.seconds for page in each} for each in pages)
    yield from _growth(f"{sizes[1]} clusters", many, few, f"with {sizes[0]}")
    yield from _extremes(pages[1])
