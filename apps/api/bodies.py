"""The files in an API request: a form's, or the body itself, streamed to disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.http import HttpRequest
from ninja.errors import HttpError

from apps.refusals import too_large

_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"files": {"type": "array", "items": _BINARY}}}
BODY_SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _BINARY},
            "multipart/form-data": {"schema": _FORM},
        },
    }
}


@contextmanager
def files_in(request: HttpRequest) -> Iterator[Sequence[File[Any]]]:
    if request.content_type == "multipart/form-data":
        if not (files := [file for _, field in request.FILES.lists() for file in field]):
            raise HttpError(400, "The form holds no file.")
        yield files
        return
    with TemporaryUploadedFile("snapshot", "", 0, None) as file:
        file.size = _copy_body(request, file)
        yield [file]


def _copy_body(request: HttpRequest, file: File[Any]) -> int:
    # Django reads nothing without a Content-Length, which `curl -T -` cannot send.
    length = int(request.headers.get("Content-Length") or 0)
    body = request.META["wsgi.input"] if not length and request.META.get("wsgi.input_terminated") else request
    size = 0
    while chunk := body.read(2**20):
        size += len(chunk)
        if size > settings.MAX_UPLOAD_BYTES:
            raise HttpError(413, too_large(settings.MAX_UPLOAD_BYTES))
        file.write(chunk)
    if not size or size < length:
        raise HttpError(400, "The body ended early." if size else "The body is empty.")
    file.flush()
    return size
