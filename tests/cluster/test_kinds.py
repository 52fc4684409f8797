import pytest

from vacancy.cluster.events import Event
from vacancy.cluster.kinds import KINDS, qualify
from vacancy.cluster.owners import workload_of, workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.workloads import Job, StatefulSet
from vacancy.intake import stored


def manifest(api_version, kind, name="cart", **metadata):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": "shop", **metadata},
    }


@pytest.mark.parametrize(
    ("api_version", "kind", "expected"),
    [
        ("apps/v1", "StatefulSet", "StatefulSet"),
        ("", "StatefulSet", "StatefulSet"),
        ("extensions/v1beta1", "ReplicaSet", "ReplicaSet"),
        ("apps.kruise.io/v1beta1", "StatefulSet", "StatefulSet.apps.kruise.io"),
        ("serving.knative.dev/v1", "Service", "Service.serving.knative.dev"),
        ("apps.kruise.io/v1alpha1", "CloneSet", "CloneSet"),
    ],
)
def test_a_reference_has_a_group_only_where_the_kind_is_ambiguous(api_version, kind, expected):
    assert qualify(kind, api_version) == expected


def test_every_kind_is_registered_under_the_name_that_references_give_it():
    assert [name for name, kind in KINDS.items() if qualify(kind.kind, kind.api_version) != name] == []


def test_every_served_kind_is_read_and_stored_as_its_own_struct(listed):
    served = [kind for kind in KINDS.values() if kind.plural and kind.name != "ConfigMap"]
    snapshot = listed(*(manifest(kind.api_version, kind.kind) for kind in served))
    for each in (snapshot, stored.load(stored.dump(snapshot))):
        assert [kind.name for kind in served if len(each.all(kind.type)) != 1] == []
        assert all(each.find(item.ref) is item for item in each.objects())


@pytest.mark.parametrize(
    ("api_version", "built_in"), [("apps.kruise.io/v1beta1", StatefulSet), ("batch.volcano.sh/v1alpha1", Job)]
)
def test_a_namesake_is_not_the_built_in_kind_as_object_owner_or_subject(listed, api_version, built_in):
    kind = KINDS[built_in.qualified_kind]
    other = {"apiVersion": api_version, "kind": kind.kind, "name": "cart"}
    snapshot = listed(
        manifest(kind.api_version, kind.kind),
        manifest(api_version, kind.kind),
        manifest("v1", "Pod", ownerReferences=[other | {"controller": True}]),
        manifest("v1", "Event") | {"involvedObject": other | {"namespace": "shop"}},
    )
    (pod,), (event,) = snapshot.all(Pod), snapshot.all(Event)
    assert [each.api_version for each in snapshot.all(built_in)] == [kind.api_version]
    assert workload_ref(pod, snapshot) == event.about == f"{kind.kind}.{api_version.split('/')[0]}/shop/cart"
    assert not isinstance(workload_of(pod, snapshot), built_in)
