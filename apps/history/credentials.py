"""A Prometheus URL can hold a password, which the database and its backups must not."""

from urllib.parse import urlsplit

from cryptography.fernet import InvalidToken

from apps.teams.sealing import seal_for
from vacancy.cluster.errors import InvalidInput

_PURPOSE = "vacancy.prometheus"


def sealed(url: str) -> tuple[str, str]:
    """The URL without its user and password, and those under the server's secret key."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    if not credentials:
        return url, ""
    return parts._replace(netloc=host).geturl(), seal_for(_PURPOSE).encrypt(credentials.encode()).decode()


def unsealed(url: str, credentials: str) -> str:
    if not credentials:
        return url
    try:
        return url.replace("://", f"://{seal_for(_PURPOSE).decrypt(credentials).decode()}@", 1)
    except InvalidToken:
        raise InvalidInput(
            "The Prometheus password was stored under another secret key. Run vacancy-manage prometheus again"
        ) from None
