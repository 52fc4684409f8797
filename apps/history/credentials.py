"""A Prometheus URL can hold a password, which the database and its backups must not."""

from base64 import urlsafe_b64encode
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from vacancy.cluster.errors import InvalidInput


def sealed(url: str) -> tuple[str, str]:
    """The URL without its user and password, and those under the server's secret key."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    if not credentials:
        return url, ""
    return parts._replace(netloc=host).geturl(), _seal().encrypt(credentials.encode()).decode()


def unsealed(url: str, credentials: str) -> str:
    if not credentials:
        return url
    try:
        return url.replace("://", f"://{_seal().decrypt(credentials).decode()}@", 1)
    except InvalidToken:
        raise InvalidInput(
            "The Prometheus password was stored under another secret key. Run vacancy-manage prometheus again"
        ) from None


def _seal() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("vacancy.prometheus", "", algorithm="sha256").digest()))
