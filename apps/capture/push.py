"""Sends stored snapshots to a Vacancy server."""

import hashlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

import msgspec

from apps import http
from vacancy.cluster.errors import InvalidInput

TIMEOUT_SECONDS = 60
_UNUSABLE = (400, 413, 422)


class Undelivered(InvalidInput):
    """The server does not have the snapshot. Sending it again may work."""


class Rejected(Undelivered):
    """The server will never take this snapshot."""


class _Answer(msgspec.Struct):
    url: str = ""
    detail: object = ""


class Server:
    def __init__(self, url: str, token: str | Path, *, agent: bool = False) -> None:
        self.url = _endpoint(url, agent)
        self._source = token
        self._token()

    def _token(self) -> str:
        """A file is read for each push: restarting a pod to give it a new token would empty its spool."""
        token = (self._source.read_text() if isinstance(self._source, Path) else self._source).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Undelivered("Set VACANCY_TOKEN to the token from the cluster's page in Vacancy.")
        return token

    def push(self, snapshot: bytes) -> str:
        """Returns the snapshot's page. The key lets the server ignore a repeat whose answer was lost."""
        headers = {
            "Authorization": f"Bearer {self._token()}",
            "Content-Type": "application/gzip",
            "Idempotency-Key": hashlib.sha256(snapshot).hexdigest(),
        }
        try:
            answer = http.post(self.url, snapshot, headers, TIMEOUT_SECONDS)
        except ConnectionError as error:
            raise Undelivered(f"Cannot reach {self.url}: {error}") from error
        if answer.status >= 300:
            raise self._refusal(answer)
        if not (page := _answer(answer.body).url):  # a proxy's sign-in page also answers 200
            raise Undelivered(f"{self.url} did not answer as a Vacancy server does.")
        return page

    def _refusal(self, answer: http.Answer) -> Undelivered:
        detail = _answer(answer.body).detail
        # Without a detail, a 400 is a proxy's or a wrong host name's, and says nothing of the snapshot.
        final = answer.status in _UNUSABLE and (bool(detail) or answer.status != 400)
        return (Rejected if final else Undelivered)(
            f"{self.url} answered {answer.status}: {detail or answer.reason}"
        )


def _endpoint(url: str, agent: bool) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not parts.username and parts.port != 0:
            path = parts.path.rstrip("/").removesuffix("/api/v1/snapshots") + "/api/v1/snapshots"
            query = "&".join(filter(None, (parts.query, "source=agent" * agent)))
            return urlunsplit((parts.scheme, parts.netloc, path, query, ""))
    raise InvalidInput("--push takes the server's address, such as https://vacancy.example.com.")


def _answer(body: bytes) -> _Answer:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(body, type=_Answer)
    return _Answer()
