"""Files, folders and archives in; one Snapshot out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed
from vacancy.intake import unusable
from vacancy.intake.assembly import assemble
from vacancy.intake.files import File, Walk
from vacancy.intake.findings import Findings
from vacancy.intake.forms import read_file
from vacancy.intake.identity import stray_manifests
from vacancy.intake.objects import Malformed, collection_paused
from vacancy.intake.yaml import YamlConverter


def read(
    paths: Sequence[Path], progress: Callable[[str], None] = lambda _: None, *, namespace: str = "default"
) -> Snapshot:
    """`namespace` goes to namespaced objects that state none, as in rendered manifests."""
    try:
        with collection_paused():
            return _read(paths, progress, namespace)
    except InvalidInput as error:
        # Names come from the input, and must neither break the line nor drive a terminal.
        raise InvalidInput(_printable(str(error))[:600]) from None


def _read(paths: Sequence[Path], progress: Callable[[str], None], namespace: str) -> Snapshot:
    walk = Walk()
    results = list(_read_files(paths, walk, progress))
    useful = [found for found in results if found]
    if not any(found.real or found.described for found in useful):
        names = listed(path.name or str(path) for path in paths)
        if any(found.declared for found in useful):
            raise InvalidInput(
                f"{names}: every kubectl command in it failed; check that kubectl get nodes works."
            )
        raise InvalidInput(
            f"{names}: found no nodes, pods or other Kubernetes objects that bear on scheduling."
        )
    manifests = stray_manifests(useful)
    snapshot = assemble([found for found in useful if found.file not in manifests], namespace)
    if manifests:
        files = count(len(manifests), "manifest")
        summary = f"Left out {files} that did not come from the cluster: {_some_of(sorted(manifests))}."
        snapshot.gaps.append(Gap("manifests-skipped", summary))
    if skipped := [found.file for found in results if not found] + walk.unopened:
        files = count(len(skipped), "file")
        summary = f"Skipped {files} with nothing that bears on scheduling: {_some_of(skipped)}."
        snapshot.gaps.append(Gap("files-skipped", summary))
    return snapshot


def _read_files(paths: Sequence[Path], walk: Walk, progress: Callable[[str], None]) -> Iterator[Findings]:
    with closing(YamlConverter()) as yaml:
        for path in paths:
            for index, file in enumerate(walk.files(path)):
                if index % 100 == 0:
                    progress(_printable(f"Reading {path.name}" + (f", file {index:,}" if index else "")))
                yield _read_one(file, yaml)


def _read_one(file: File, yaml: YamlConverter) -> Findings:
    try:
        found = read_file(file, yaml)
    except Malformed as error:
        raise InvalidInput(f"{file.name}: {error}.") from error
    if not (found or file.bundled or unusable.is_log(file)):
        raise InvalidInput(f"{file.name} {unusable.reason(file)}.")
    return found


def _some_of(files: list[str]) -> str:
    return listed((_printable(name.rpartition("/")[2][:60]) for name in files), most=3)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
