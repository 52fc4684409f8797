"""Encryption under the server's secret key."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def seal_for(purpose: str, secret: str = "") -> Fernet:
    """Opening needs the same purpose and secret. What is stored depends on how the key is derived."""
    return Fernet(urlsafe_b64encode(salted_hmac(purpose, secret, algorithm="sha256").digest()))
