"""A child process that turns YAML into JSON, within caps on memory and time.

A few lines of aliases can expand without bound, and the parser cannot be interrupted. Each request and
answer is a line with a length, then that many bytes. An answer is a line per document, or "!" and an error.
"""

import sys
import time
from contextlib import suppress

import msgspec
import ryaml


def convert(text: bytes) -> bytes:
    try:
        documents = ryaml.loads_all(text.decode(errors="replace")) or ()
        return b"\n".join(msgspec.json.encode(each) for each in documents if isinstance(each, dict | list))
    except (MemoryError, RecursionError):
        sys.exit(1)
    except Exception as error:  # the parser raises many kinds, and any of them means bad YAML
        return b"!" + str(error).encode()


def _cap(name: str, most: float) -> None:
    with suppress(ValueError, ImportError):  # macOS has no cap on address space, and Windows has none at all
        import resource

        limit = getattr(resource, name)
        resource.setrlimit(limit, (int(most), resource.getrlimit(limit)[1]))


def main() -> None:
    _cap("RLIMIT_CORE", 0)
    largest = 0
    while header := sys.stdin.buffer.readline():
        length = int(header)
        largest = max(largest, length)
        _cap("RLIMIT_AS", 400 * 2**20 + 40 * largest)
        _cap("RLIMIT_CPU", time.process_time() + 5 + length / 10**6)
        answer = convert(sys.stdin.buffer.read(length))
        sys.stdout.buffer.write(b"%d\n" % len(answer))
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
