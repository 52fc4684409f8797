from vacancy.findings.finding import Finding
from vacancy.review.branches import branches, size


def cause(name, *because):
    return Finding(id=name, problem="p1", code=name, summary=name, links=list(because))


def test_a_root_shared_by_two_branches_is_drawn_once_and_pointed_to():
    (top,) = branches(
        [
            cause("rollout-stalled", "full", "zone"),
            cause("full", "root"),
            cause("zone", "root"),
            cause("root"),
        ]
    )
    full, zone = top.deeper
    assert [each.role for each in (top, full, *full.deeper)] == ["Impact", "Because", "Root cause"]
    assert (zone.deeper, zone.shared) == ([], full.deeper)


def test_a_chain_that_is_cut_short_still_reaches_its_root():
    impacts = [cause(f"impact-{n}", "middle") for n in range(50)]
    forest = branches([*impacts, cause("middle", "root"), cause("root")], most=2)
    assert size(forest) == 3
    assert forest[0].deeper[0].deeper[0].cause.id == "root"


def test_a_missing_autoscaler_is_not_called_the_root_of_a_cordon():
    (top,) = branches([cause("node-cordoned", "autoscaler-none"), cause("autoscaler-none")])
    assert (top.role, top.deeper[0].role) == ("Root cause", "No new node")
