"""Only an autoscaler's own package may know which one it is."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROVIDERS = [ROOT / "vacancy" / "autoscaler" / name for name in ("karpenter", "cluster_autoscaler")]
PRODUCTS = {"karpenter", "cluster-autoscaler", "Karpenter", "Cluster Autoscaler", "NodePool"}
CLASSES = {"Karpenter", "ClusterAutoscaler", "KarpenterPool", "CloudGroup"}
# These read objects and messages before any autoscaler has been looked for.
READERS = [ROOT / "vacancy" / name for name in ("cluster", "intake")]


def tells_products_apart(node):
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance":
        return any(getattr(each, "id", "") in CLASSES for each in ast.walk(node.args[1]))
    parts = list(ast.walk(node)) if isinstance(node, ast.Compare | ast.MatchValue) else []
    attributes = {each.attr for each in parts if isinstance(each, ast.Attribute)}
    # To look for a product's name in an object's works alike for every product.
    asks_product = "product" in attributes and not attributes & {"name", "pod"}
    return asks_product or any(isinstance(each, ast.Constant) and each.value in PRODUCTS for each in parts)


def test_the_check_finds_each_kind_of_comparison():
    for line in ("x.product == y", 'name != "karpenter"', "isinstance(group, KarpenterPool | None)"):
        assert any(map(tells_products_apart, ast.walk(ast.parse(line))))


def test_no_code_outside_the_providers_compares_products():
    paths = [path for package in ("vacancy", "apps") for path in (ROOT / package).rglob("*.py")]
    outside = [path for path in paths if not any(map(path.is_relative_to, PROVIDERS + READERS))]
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in outside
        for node in ast.walk(ast.parse(path.read_text()))
        if tells_products_apart(node)
    ]
    assert found == []
