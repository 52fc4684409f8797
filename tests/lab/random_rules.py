"""Random placement rules: tolerations, node and pod affinity, and topology spread."""

from tests.lab.objects import HOST, POOL, REQUIRED, ZONE, ZONES

POOLS = ["general", "batch", "gpu"]
APPS = ["web", "api", "db", "cache", "queue"]
NAMESPACES = {"shop": "retail", "billing": "retail", "data": "analytics"}
ARCH, GENERATION = "kubernetes.io/arch", "example.com/generation"
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
TAINTS = [
    {"key": "dedicated", "value": "batch", "effect": "NoSchedule"},
    {"key": "nvidia.com/gpu", "effect": "NoSchedule"},
    {"key": "spot", "value": "true", "effect": "PreferNoSchedule"},
    {"key": "maintenance", "value": "soon", "effect": "NoExecute"},
    {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"},
]


def placement_rules(dice, app, nodes):
    spec, affinity = {}, {}
    if dice.chance(0.4):
        spec["tolerations"] = [toleration(dice) for _ in range(dice.randint(1, 3))]
    if dice.chance(0.2):
        labels = [(POOL, dice.choice(POOLS)), (ZONE, dice.choice(ZONES)), (ARCH, "arm64")]
        spec["nodeSelector"] = dict(dice.some(labels))
    if dice.chance(0.3):
        terms = [node_term(dice, nodes) for _ in range(dice.randint(1, 2))]
        affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
    for kind, probability in [("podAffinity", 0.15), ("podAntiAffinity", 0.25)]:
        if dice.chance(probability):
            affinity[kind] = {REQUIRED: [pod_term(dice, key) for key in dice.some([HOST, ZONE])]}
    if dice.chance(0.35):
        spec["topologySpreadConstraints"] = [spread(dice, key, app) for key in dice.some([ZONE, HOST, POOL])]
    return spec | ({"affinity": affinity} if affinity else {})


def toleration(dice):
    if dice.chance(0.1):
        return {"operator": "Exists"}
    taint = dice.choice([*TAINTS, CORDON])
    value = taint.get("value", "") if dice.chance(0.8) else "other"
    effect = taint["effect"] if dice.chance(0.8) else "NoSchedule"
    match = {"operator": "Exists"} if dice.chance(0.5) else {"value": value}
    return {"key": taint["key"], **match, **dice.maybe(0.6, effect=effect)}


def node_term(dice, nodes):
    if dice.chance(0.2):
        operator = dice.choice(["In", "In", "NotIn"])
        return {
            "matchFields": [{"key": "metadata.name", "operator": operator, "values": [dice.choice(nodes)]}]
        }
    expressions = [
        {"key": ZONE, "operator": dice.choice(["In", "NotIn"]), "values": dice.some(ZONES)},
        {"key": POOL, "operator": dice.choice(["In", "NotIn"]), "values": dice.some(POOLS)},
        {"key": GENERATION, "operator": dice.choice(["Gt", "Lt"]), "values": [dice.choice("456")]},
        {"key": GENERATION, "operator": dice.choice(["Exists", "DoesNotExist"])},
    ]
    return {"matchExpressions": dice.some(expressions)}


def selector(dice):
    if dice.chance(0.05):
        return {}
    if dice.chance(0.7):
        return {"matchLabels": {"app": dice.choice([*APPS, "absent"])}}
    operator = dice.choice(["In", "NotIn"])
    return {"matchExpressions": [{"key": "app", "operator": operator, "values": dice.some(APPS)}]}


def pod_term(dice, key):
    scopes = [
        {"namespaces": dice.some(list(NAMESPACES))},
        {"namespaceSelector": {}},
        {"namespaceSelector": {"matchLabels": {"team": "retail"}}},
    ]
    scope = dice.choice(scopes) if dice.chance(0.5) else {}
    return {"topologyKey": key, "labelSelector": selector(dice), **scope}


def spread(dice, key, app):
    hard = dice.chance(0.85)
    return {
        "topologyKey": key,
        "maxSkew": dice.choice([1, 1, 2]),
        "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        "labelSelector": {"matchLabels": {"app": app}} if dice.chance(0.75) else selector(dice),
        **dice.maybe(0.2, nodeAffinityPolicy="Ignore", nodeTaintsPolicy="Honor", matchLabelKeys=["revision"]),
        **dice.maybe(0.2 * hard, minDomains=dice.choice([3, 5])),
    }
