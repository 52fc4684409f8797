"""HTTP requests that go only where they were addressed."""

from urllib.request import HTTPRedirectHandler


class StayPut(HTTPRedirectHandler):
    """A redirect would take a token elsewhere, reach a host that was not allowed, or turn POST into GET."""

    def redirect_request(self, *_: object) -> None:
        return None
