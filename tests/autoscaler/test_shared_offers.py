"""A NodePool answers once for pods that the same instance types suit."""

from benchmarks.production import Production
from tests import build
from vacancy.autoscaler.discovery import Autoscalers
from vacancy.fit.cluster import Cluster


def test_a_pod_gets_the_same_offer_whichever_pods_were_asked_about_before_it():
    manifests = Production(12, 1, pools=2, pending=40, problems=4, zone_down=True).objects()
    snapshot = build.snapshot(*manifests)

    def offers(step):
        cluster = Cluster.of(snapshot)
        pool = Autoscalers.of(cluster).groups[0]
        found = {pod.key: pool.offer(pod, cluster) for pod in cluster.waiting()[::step]}
        assert len(set(map(id, found.values()))) < len(found) / 2
        return {
            key: (offer.fits, [each.described for each in offer.templates], list(offer.misfits), offer.note)
            for key, offer in found.items()
        }

    assert offers(1) == offers(-1)
