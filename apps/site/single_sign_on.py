"""django-allauth's settings for one OpenID Connect provider."""

from typing import Any


def provider_settings(issuer: str, name: str, client_id: str, secret: str) -> dict[str, Any]:
    provider = {
        "provider_id": "sso",
        "name": name,
        "client_id": client_id,
        "secret": secret,
        "settings": {"server_url": issuer.rstrip("/"), "oauth_pkce_enabled": True},
    }
    return {"openid_connect": {"APPS": [provider]}}
