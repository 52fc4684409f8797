"""Where a request's devices went: how many there are, what rules them out, and who holds the rest."""

from typing import NamedTuple

import numpy as np

from vacancy.fit.arrays import Ints, Mask, ints, padded
from vacancy.fit.cluster import Cluster
from vacancy.fit.devices.demand import RequestOption
from vacancy.fit.devices.holdings import OUTSIDER
from vacancy.fit.devices.selection import YES


class DeviceCensus(NamedTuple):
    """Masks of devices, each within the one before."""

    in_class: Mask
    after_selectors: list[tuple[str, Mask]]  # each of the request's own expressions, and what is left
    matching: Mask  # large enough too
    usable: Mask  # in a pool that is whole and valid
    tolerated: Mask
    free: Mask


def in_class(option: RequestOption, cluster: Cluster) -> Mask:
    results = cluster.devices.selectors.all_of(tuple(each for each in option.selectors if each.device_class))
    members: Mask = results[: len(option.selected)] == YES
    return members


def census(option: RequestOption, cluster: Cluster) -> DeviceCensus:
    devices, size = cluster.devices, len(option.selected)
    selectors, skips = devices.selectors, cluster.release.skips_unusable_pools
    stages = [
        (selector.expression, selectors.all_of(option.selectors[: position + 1])[:size] == YES)
        for position, selector in enumerate(option.selectors)
        if not selector.device_class
    ]
    matching = option.selected == YES
    unusable = devices.inventory.column(
        "unusable", lambda each: bool(each.pool.invalid) or (each.pool.incomplete and skips)
    )
    usable = matching & (unusable[:size] == 0)
    tolerated = usable & option.tolerated
    return DeviceCensus(
        in_class(option, cluster), stages, matching, usable, tolerated, _free(option, tolerated, cluster)
    )


def _free(option: RequestOption, among: Mask, cluster: Cluster) -> Mask:
    holdings, inventory = cluster.devices.holdings, cluster.devices.inventory
    free: Mask = among & (option.spec.admin_access | (holdings.whole[: len(among)] == 0))
    for row in np.flatnonzero(free & inventory.stateful[: len(free)]).tolist():
        free[row] = bool(holdings.share(option.spec, row)) and holdings.counters_allow(row)
    return free


def holders(devices: Mask, cluster: Cluster) -> Ints:
    """For each of these devices that is held, the row of a pod that holds it."""
    rows, pods = users(cluster)
    held: Mask = padded(devices, len(cluster.devices.inventory), False)[rows]
    return pods[held]


def users(cluster: Cluster) -> tuple[Ints, Ints]:
    """Each device that is held, paired with one of the pod rows that hold it, or with OUTSIDER."""

    def pairs() -> tuple[Ints, Ints]:
        user = {
            share.row: max(allocation.users, default=OUTSIDER)
            for allocation in cluster.devices.holdings.allocations()
            for share in allocation.shares
        }
        return ints(list(user)), ints(list(user.values()))

    return cluster.remember("device users", pairs)
