import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vacancy.cluster.quantity import amount, canonical, figure


@pytest.mark.parametrize(
    ("resource", "quantity", "expected"),
    [
        ("cpu", "0.1", 100),
        ("cpu", 0.35, 350),
        ("cpu", "100u", 1),
        ("cpu", "1e3", 1_000_000),
        ("memory", "100m", 1),
        ("memory", "1.5Gi", 1_610_612_736),
        ("memory", "1G", 1_000_000_000),
    ],
)
def test_quantities_are_exact_and_round_up(resource, quantity, expected):
    assert amount(resource, quantity) == expected


@pytest.mark.parametrize("quantity", ["", "1K", "1 Gi", "512MB", "1e999", "٣"])
def test_what_the_api_server_refuses_is_refused(quantity):
    with pytest.raises(ValueError, match="not a valid quantity"):
        amount("memory", quantity)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(["cpu", "memory", "nvidia.com/gpu"]), st.integers(0, 2**50))
def test_a_canonical_quantity_reads_back_the_same(resource, value):
    assert amount(resource, canonical(resource, value)) == value


def test_figures_are_short():
    assert [figure("cpu", 350), figure("cpu", 1900), figure("memory", 29 * 2**29)] == [
        "350m",
        "1.9",
        "14.5Gi",
    ]
