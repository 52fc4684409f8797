"""How the server says that it cannot do something, to a browser or a script."""

import errno
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from vacancy.intake.limits import size

DISK_FULL = "The server's disk is full or failing. Try again once its operator has made room."


def too_large(limit: int) -> str:
    return f"This upload is over the limit of {size(limit)}. Compress it with gzip and try again."


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(error.__cause__, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))


def refusal(request: HttpRequest, message: str, status: HTTPStatus) -> HttpResponse:
    """Rendered without the request, whose user may be in a database that is down."""
    if "text/html" in request.headers.get("Accept", ""):
        return HttpResponse(render_to_string("refused.html", {"reason": message}), status=status)
    return JsonResponse({"detail": message}, status=status)
