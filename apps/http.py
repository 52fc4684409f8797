"""HTTP requests to anything but a Kubernetes API server, with the client that Kubernetes' library uses."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3

MOST_OF_A_RECEIPT = 2**16


class Answer(NamedTuple):
    status: int
    reason: str
    body: bytes


def get(url: str, headers: Mapping[str, str], timeout: float) -> Answer:
    """A redirect to another host is followed without the Authorization header."""
    retries = urllib3.Retry(connect=False, read=False, other=0, redirect=5, respect_retry_after_header=False)
    return _request("GET", url, None, headers=headers, timeout=timeout, retries=retries)


def post(url: str, body: bytes, headers: Mapping[str, str], timeout: float) -> Answer:
    """No redirect is followed: it could take a token elsewhere, or reach a host that was not allowed."""
    return _request(
        "POST", url, MOST_OF_A_RECEIPT, body=body, headers=headers, timeout=timeout, retries=False
    )


def _request(method: str, url: str, most: int | None, **options: Any) -> Answer:
    try:
        with _pool(url) as pool, pool.request(method, url, preload_content=False, **options) as response:
            return Answer(response.status, response.reason or "", response.read(most))
    except urllib3.exceptions.HTTPError as error:
        cause = error.__cause__ or error
        raise ConnectionError(str(cause)) from cause


def _pool(url: str) -> urllib3.PoolManager:
    """urllib3 leaves HTTPS_PROXY and NO_PROXY to its caller."""
    target = urllib3.util.parse_url(url)
    proxy = getproxies().get(target.scheme or "")
    if not proxy or proxy_bypass(target.netloc or ""):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = unquote(urllib3.util.parse_url(proxy).auth or "") or None
    return urllib3.ProxyManager(proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=login))
