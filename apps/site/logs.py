"""Logs as one JSON object a line, without the secrets that some URLs hold."""

import json
import logging
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]

logger = logging.getLogger(__name__)
SECRET_IN_PATH = re.compile(r"(/(?:s|join|welcome|reset/key|confirm-email)/)[\w:.-]{16,}")


class JsonFormatter(logging.Formatter):
    """Add fields to a line with `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return SECRET_IN_PATH.sub(r"\1[secret]", json.dumps(line, default=str))


def request_log_middleware(get_response: Handler) -> Handler:
    def log(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = get_response(request)
        fields = {
            "method": request.method,
            "path": request.path,
            "status": response.status_code,
            "milliseconds": round((time.perf_counter() - started) * 1000),
        }
        logger.info("request", extra={"fields": fields})
        return response

    return log
