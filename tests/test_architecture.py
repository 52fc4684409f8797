"""What docs/architecture.md says of the engine."""

import ast
import re
import shutil
from collections import Counter
from pathlib import Path

from tests.corpus import INCIDENTS
from vacancy.cluster.node import Node
from vacancy.intake.read import read

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_defined_twice():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "vacancy").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_the_library_example_runs(tmp_path, monkeypatch, capsys):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(), re.DOTALL)
    snapshot = shutil.copytree(INCIDENTS / "fragmentation" / "1-stuck", tmp_path / "snapshot")
    monkeypatch.chdir(tmp_path)
    exec(example.replace("worker-1", read([snapshot]).all(Node)[0].name), {})
    impact, *_, drain = capsys.readouterr().out.splitlines()
    assert "Pending" in impact
    assert "Evicts" in drain
