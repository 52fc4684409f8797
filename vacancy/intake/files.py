"""Walks files, folders and archives. Nothing is ever written under a name that an archive supplies."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from vacancy.cluster.errors import InvalidInput
from vacancy.intake import limits

Data = bytes | mmap.mmap

_IN_MEMORY = 32 * 2**20
_NEVER_A_BOMB = 128 * 2**20
_CHUNK = 2**22
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
# zipfile raises RuntimeError for an encrypted member, and ValueError for a bad offset.
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
_DAMAGED_ARCHIVE = (*_DAMAGE, tarfile.TarError, zipfile.BadZipFile)
# Where bundles keep credentials, and what macOS and git leave beside real files.
_NEVER_OPENED = re.compile(
    r"(^|/)(image-pull-secrets/|core/secrets[./]|(?<!namespaces/)secrets/[^/]+/.+\.json$|\.git/|__MACOSX/|\._)"
)


class File(NamedTuple):
    name: str
    data: Data
    bundled: bool  # found in a folder or archive, where unrelated files are expected


class Walk:
    """Yields plain files, and holds all of them together to the limits."""

    def __init__(self) -> None:
        self.unopened: list[str] = []
        self._files = self._given = self._expanded = 0

    def files(self, path: Path) -> Iterator[File]:
        name = path.name or path.resolve().name
        if not path.is_dir():
            yield from self._read(path, name, bundled=False)
            return
        for member in sorted(path.rglob("*")):
            inside = member.relative_to(path).as_posix()
            if member.is_file() and self._may_open(name, inside):
                yield from self._read(member, f"{name}/{inside}", bundled=True)

    def _may_open(self, bundle: str, inside: str) -> bool:
        if refused := _NEVER_OPENED.search(inside):
            self.unopened.append(f"{bundle}/{inside}")
        return not refused

    def _read(self, path: Path, name: str, bundled: bool) -> Iterator[File]:
        try:
            with path.open("rb") as opened:
                stream = opened if opened.seekable() else _spool(opened, partial(self._check_size, name))
                self._check_size(name, stream.seek(0, io.SEEK_END))
                self._given += stream.tell()
                self._count(name)
                yield from self._unpack(stream, name, bundled, depth=0)
        except OSError as error:
            raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from error

    def _check_size(self, name: str, length: int) -> None:
        if self._given + length > limits.MAX_BYTES:
            raise InvalidInput(f"{name} takes the input past the limit of {limits.size(limits.MAX_BYTES)}.")

    def _count(self, name: str, files: int = 1) -> None:
        self._files += files
        if self._files > limits.MAX_FILES:
            raise InvalidInput(f"{name} takes the input past the limit of {limits.MAX_FILES:,} files.")

    def _unpack(self, stream: IO[bytes], name: str, bundled: bool, depth: int) -> Iterator[File]:
        members = self._members(stream, name, bundled)
        if members is None:
            yield File(name, _contents(stream), bundled)
            return
        if depth == limits.MAX_NESTING:
            raise InvalidInput(f"{name} is packed more than {limits.MAX_NESTING} levels deep.")
        try:
            for member, member_name, member_bundled in members:
                with self._expand(member, stream, member_name) as expanded:
                    yield from self._unpack(expanded, member_name, member_bundled, depth + 1)
        except _DAMAGED_ARCHIVE as error:
            if bundled and ".log" in name.rpartition("/")[2]:  # copied while it was being rotated
                self.unopened.append(name)
                return
            reason = "it is cut short" if isinstance(error, EOFError) else str(error).partition("\n")[0]
            raise InvalidInput(f"{name} cannot be unpacked: {reason}.") from error

    def _members(
        self, stream: IO[bytes], name: str, bundled: bool
    ) -> Iterator[tuple[IO[bytes], str, bool]] | None:
        stream.seek(0)
        head = stream.read(262)
        stream.seek(0)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._zipped(stream, name)
        if head.endswith(b"ustar") and len(head) == 262:
            return self._tarred(stream, name)
        for magic, decompressor in _DECOMPRESSORS.items():
            if head.startswith(magic):
                return iter([(decompressor(stream), name, bundled)])
        return None

    def _zipped(self, stream: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str, bool]]:
        with zipfile.ZipFile(stream) as archive:
            self._count(name, len(archive.infolist()))
            for member in archive.infolist():
                if not member.filename.endswith("/") and self._may_open(name, member.filename):
                    yield archive.open(member), f"{name}/{member.filename}", True

    def _tarred(self, stream: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str, bool]]:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                self._count(name)
                inside = member.name.removeprefix("./")
                if member.isfile() and self._may_open(name, inside):
                    yield cast(IO[bytes], archive.extractfile(member)), f"{name}/{inside}", True

    def _expand(self, member: IO[bytes], packed: IO[bytes], name: str) -> IO[bytes]:
        start, earlier = packed.tell(), self._expanded

        def check(length: int) -> None:
            self._expanded = earlier + length
            # The running ratio stops a bomb at once; the overall one stops many small ones.
            own = _plausible(length, packed.tell() - start)
            if self._expanded > limits.MAX_EXPANDED_BYTES or not (
                own and _plausible(self._expanded, self._given)
            ):
                raise InvalidInput(
                    f"{name} expands past the limit: {limits.size(limits.MAX_EXPANDED_BYTES)}, "
                    f"or {limits.MAX_EXPANSION} times its packed size."
                )

        return _spool(member, check)


def _plausible(expanded: int, packed: int) -> bool:
    return expanded <= max(_NEVER_A_BOMB, packed * limits.MAX_EXPANSION)


def _spool(source: IO[bytes], check: Callable[[int], None]) -> IO[bytes]:
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))
        while chunk := source.read(_CHUNK):
            check(copy.tell() + len(chunk))
            copy.write(chunk)
        on_failure.pop_all()
    return copy


def release(data: object) -> None:
    """Let go of the pages of a mapped file that have been read. They are read again if they are needed."""
    if isinstance(data, mmap.mmap) and sys.platform != "win32":
        data.madvise(mmap.MADV_DONTNEED)


def _contents(stream: IO[bytes]) -> Data:
    if stream.seek(0, io.SEEK_END) > _IN_MEMORY:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    stream.seek(0)
    return stream.read()
