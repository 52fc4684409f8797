"""Sends stored snapshots to a Vacancy server."""

import hashlib
import http.client
import urllib.error
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit, urlunsplit

import msgspec

from apps.capture.redirects import StayPut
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
    def __init__(self, url: str, token: str, *, agent: bool = False) -> None:
        self.url = _endpoint(url, agent)
        self._token = token.strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InvalidInput("Set VACANCY_TOKEN to the token from the cluster's page in Vacancy.")

    def push(self, snapshot: bytes) -> str:
        """Returns the snapshot's page. The key lets the server ignore a repeat whose answer was lost."""
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/gzip",
            "Idempotency-Key": hashlib.sha256(snapshot).hexdigest(),
        }
        request = urllib.request.Request(self.url, snapshot, headers)
        try:
            with urllib.request.build_opener(StayPut).open(request, timeout=TIMEOUT_SECONDS) as response:
                page = _answer(response.read(2**16)).url
        except urllib.error.HTTPError as error:
            raise self._refusal(error) from error
        except (OSError, http.client.HTTPException) as error:
            raise Undelivered(f"Cannot reach {self.url}: {getattr(error, 'reason', error)}") from error
        if not page:  # a proxy's sign-in page also answers 200
            raise Undelivered(f"{self.url} did not answer as a Vacancy server does.")
        return page

    def _refusal(self, error: urllib.error.HTTPError) -> Undelivered:
        detail: object = ""
        with error, suppress(OSError, http.client.HTTPException):
            detail = _answer(error.read(2**16)).detail
        # Without a detail, a 400 is a proxy's or a wrong host name's, and says nothing of the snapshot.
        final = error.code in _UNUSABLE and (bool(detail) or error.code != 400)
        return (Rejected if final else Undelivered)(
            f"{self.url} answered {error.code}: {detail or error.reason}"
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
