"""Incidents to stage on a real control plane. Each names the kinds of proven remedy that it must get."""

from tests.lab import device_objects as d
from tests.lab import objects as k
from tests.lab.controlplane import wait_for

A, B, C = k.ZONES
INCIDENTS = {}


def incident(*kinds, usage=None):
    def register(build):
        INCIDENTS[build.__name__] = (build, set(kinds), usage)
        return build

    return register


def filler(name, node, cpu, **spec):
    return k.pod(name, cpu=cpu, nodeName=node, **spec)


def with_resources(resources):
    return {"spec": {"template": {"spec": {"containers": [k.container(resources=resources)]}}}}


@incident("add-nodes")
def full_cluster_with_daemon_sets(stage):
    stage.add(k.node("a"), k.daemon_set("agent", cpu="600m"), filler("big", "a", "3"))
    stage.add(k.deployment("web", 5, cpu="1200m"))


@incident("add-nodes", "move-pods")
def fragmentation(stage):
    stage.add(k.node("a"), filler("a-base", "a", "1500m"), k.deployment("small", 2, cpu="600m"))
    stage.add(k.node("b"), filler("b-base", "b", "2500m"), k.deployment("encoder", cpu="2"))


@incident("roll-back", "restore-requests", "add-nodes")
def limit_range_rollout(stage):
    api = k.deployment("api", 4, cpu="300m")
    stage.add(k.node("a", cpu="2"), k.node("b", cpu="2"), k.limit_range(default={"cpu": "1800m"}), api)
    stage.change(api, with_resources({}))


@incident("add-nodes")
def volume_in_a_zone_with_no_node(stage):
    stage.add(k.node("a"), k.node("b", zone=B), k.storage_class(), k.bound_claim("data", C))
    stage.add(k.stateful_set("db", claims=["data"]))


@incident("add-nodes", "relax-spread")
def spread_deadlock(stage):
    stage.add(k.node("a"), k.node("b", zone=B), k.node("c", zone=C), filler("big", "c", "4"))
    stage.add(k.deployment("web", 5, topologySpreadConstraints=k.spread("web", minDomains=3)))


@incident("tolerate")
def taint(stage):
    stage.add(k.node("a", taints=[k.taint("dedicated", "batch")]), k.deployment("web", 2))


@incident("widen-selector", "add-nodes")
def selector_that_no_node_meets(stage):
    stage.add(
        k.node("a", labels={"disk": "hdd"}), k.deployment("web", nodeSelector={"disk": "ssd", k.ZONE: A})
    )


@incident("widen-selector")
def node_affinity_of_a_bare_pod(stage):
    affinity = {"nodeAffinity": {k.REQUIRED: k.node_terms("generation", "7", operator="Gt")}}
    stage.add(k.node("a", labels={"generation": "5"}), k.pod("probe", affinity=affinity))


@incident("add-nodes", "relax-affinity")
def more_replicas_than_nodes(stage):
    stage.add(
        k.node("a"),
        k.node("b"),
        k.deployment("web", 4, strategy={"type": "Recreate"}, affinity=k.apart_from("web")),
    )


@incident("uncordon", "add-nodes")
def forgotten_cordon(stage):
    stage.add(k.node("a"), k.node("b"), filler("big", "b", "4"))
    stage.kubectl("cordon", "a")
    stage.add(k.deployment("web", 2, cpu="1"))


@incident("correct-request")
def typo_in_a_stateful_set(stage):
    stage.add(k.node("a"), k.stateful_set("db", 2, cpu="500"))


@incident("lower-request")
def larger_than_any_node(stage):
    stage.add(k.node("a"), k.daemon_set("agent", cpu="300m"), k.deployment("model", cpu="5"))


@incident("storage-class")
def missing_storage_class(stage):
    stage.add(k.node("a"), k.storage_class(), k.claim("data", "fast"), k.deployment("db", claims=["data"]))


@incident("quota")
def quota(stage):
    stage.add(k.node("a"), k.quota({"requests.cpu": "1", "pods": "10"}))
    stage.add(k.deployment("web", 4, cpu="400m"))


@incident("default-scheduler")
def scheduler_that_is_not_running(stage):
    stage.add(k.node("a"), k.deployment("web", schedulerName="volcano"))


@incident("add-nodes")
def host_port_and_a_rival(stage):
    container = k.container(ports=[{"containerPort": 80, "hostPort": 80}])
    stage.add(k.node("a"), k.deployment("edge", 2, containers=[container]), filler("big", "a", "3"))
    stage.add(k.job("batch", 2, cpu="2"))


@incident("add-nodes", usage=0.1)
def over_requested(stage):
    stage.add(k.node("a"), *(k.deployment(f"idle-{n}", cpu="1100m") for n in range(3)))
    stage.add(k.job("report", cpu="1500m"))


@incident("budget")
def budget_that_blocks_a_drain(stage):
    stage.add(k.node("a"), k.deployment("web", 2), k.budget("web", minAvailable="100%"))
    stage.add(k.node("b"))
    stage.kubectl("cordon", "a")


@incident("force-delete")
def pod_that_will_not_stop(stage):
    stage.add(k.node("a"), filler("old", "a", "3", image=k.SLOW_TO_STOP))
    stage.kubectl("-n", k.NAMESPACE, "delete", "pod", "old", "--wait=false")
    stage.add(k.deployment("web", cpu="3"))


@incident("tolerate + widen-selector")
def taint_behind_a_selector(stage):
    stage.add(k.node("a", taints=[k.taint("dedicated", "batch")]))
    stage.add(k.stateful_set("db", nodeSelector={"disk": "ssd"}))


@incident("delete-stale")
def stateful_set_corrected_but_its_pod_is_not(stage):
    queue = k.stateful_set("queue", 2, memory="100Gi")
    stage.add(k.node("a"), queue)
    stage.change(queue, with_resources({"requests": {"memory": "1Gi"}}))


def cron_job(name, **spec):
    job = {"spec": k.job(name, **spec)["spec"]}
    return k.resource(
        "batch/v1", "CronJob", name, k.NAMESPACE, spec={"schedule": "0 0 30 2 *", "jobTemplate": job}
    )


def run_now(stage, cron_job_name, job_name):
    stage.kubectl("-n", k.NAMESPACE, "create", "job", job_name, f"--from=cronjob/{cron_job_name}")
    wait_for(lambda: any(pod["metadata"]["labels"].get("job-name") == job_name for pod in stage.pods()))
    stage.settle()


@incident("widen-selector")
def cron_job_that_selects_a_retired_pool(stage):
    stage.add(k.node("a"), cron_job("invoices", nodeSelector={k.HOST: "retired"}))
    run_now(stage, "invoices", "first")


@incident("free-host-port + priority")
def daemon_set_with_no_room_and_no_port(stage):
    listening = [k.container(cpu="500m", ports=[{"containerPort": 9100, "hostPort": 9100}])]
    stage.add(k.node("a"), k.deployment("web", 4, cpu="1"))
    stage.add(k.node("b"), k.deployment("old-exporter", containers=listening))
    stage.add(k.daemon_set("exporter", k.NAMESPACE, containers=listening))


@incident("add-nodes")
def large_gpus_all_held(stage):
    """The nodes differ only in their devices, and a copy of the commoner kind would not help."""
    stage.add(k.node("a"), k.node("b"), k.node("c"), d.device_class(), d.template("large", d.ask(2, d.LARGE)))
    stage.add(
        *(
            d.resource_slice(name, d.gpus(4, size))
            for name, size in zip("abc", ("16Gi", "16Gi", "80Gi"), strict=True)
        )
    )
    stage.add(k.deployment("llama", 5, resourceClaims=d.from_template("large")))


@incident("add-nodes", "move-pods")
def free_gpu_on_a_full_node(stage):
    stage.add(k.node("a"), d.resource_slice("a", d.gpus(1)), k.deployment("etl", 2, cpu="1500m"))
    stage.add(k.node("b"), d.device_class(), d.template("one", d.ask()))
    stage.add(k.deployment("llama", cpu="2", resourceClaims=d.from_template("one")))
