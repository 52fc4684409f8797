"""YAML, converted to JSON so that it takes the same path as any other document."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from vacancy.intake import limits
from vacancy.intake.objects import Malformed, Unparsable

_WORKER = Path(__file__).with_name("yaml_worker.py")
_TOP_LEVEL = re.compile(rb"\n(?:---|([A-Za-z]\w*):)")
# What a terminal adds around kubectl's output: warnings, and the next prompt.
_NOISE = re.compile(
    rb"\n(?:Warning: |[EWI]\d{4} \d\d:|PS [A-Z/]|[\w.\[-]+@[\w.-]+|[$%] ?\r?$).*", re.MULTILINE
)
_LONE_EQUALS = re.compile(rb" =(?<=[-:] =)(?=\r?\n)")
_PREAMBLE = re.compile(r"^\w+ error: (?:line \d+ column \d+: )?")
_POSITION = re.compile(r"line (\d+),? column \d+")


class YamlConverter:
    """Starts its process on first use, and keeps it for the rest of a bundle."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def documents(self, text: bytes) -> list[bytes]:
        if len(text) > limits.MAX_YAML_BYTES:
            most = limits.size(limits.MAX_YAML_BYTES)
            raise Malformed(f"YAML is read up to {most} a file; save a cluster this large with -o json")
        answer = self._ask(_separated(tidied(text)))
        if answer.startswith(b"!"):
            raise Unparsable(f"it is not valid YAML: {_complaint(answer[1:].decode())}")
        return answer.splitlines()

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None

    def _ask(self, text: bytes) -> bytes:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        requests, answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(BrokenPipeError):
            requests.writelines((b"%d\n" % len(text), text))
            requests.flush()
        if length := answers.readline():
            return answers.read(int(length))
        self.close()
        raise Unparsable("its aliases or nesting expand past the limit on memory or time")


def tidied(text: bytes) -> bytes:
    # Go writes a lone = unquoted, as in Prometheus's CRDs, and to this parser it is a reserved word.
    return _NOISE.sub(b"\n", b"\n" + _LONE_EQUALS.sub(b" '='", text))[1:]


def _separated(text: bytes) -> bytes:
    """`kubectl get -o yaml >> file` writes no `---`, and a parser would keep only the last of the lists."""
    starts, keys = [0], set[bytes]()
    for line in _TOP_LEVEL.finditer(b"\n" + text):
        if line[1] in keys:
            starts.append(line.start())
        keys = set() if not line[1] else {line[1]} if line[1] in keys else keys | {line[1]}
    return b"---\n".join(text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True))


def _complaint(error: str) -> str:
    """The parser's words and the line, without the text that it quotes, which could be a secret."""
    if "unhashable key" in error:
        return "it has {{ }} in place of a value; render the template first"
    words = re.sub(r" ?'.{2,}'$", "", re.split(r" while |\n", _PREAMBLE.sub("", error))[0])
    place = _POSITION.search(error)
    return f"{words}, at line {place[1]}" if place else words
