"""The web server's settings: `gunicorn --config python:apps.site.gunicorn`."""

import os

wsgi_app = "apps.site.wsgi:application"
workers = int(os.environ.get("VACANCY_WEB_PROCESSES", 2))
# Threads, so that an upload may take as long as it needs without holding a whole process.
worker_class = "gthread"
threads = 8
preload_app = True
graceful_timeout = 3
limit_request_line = 8190  # a what-if's changes are in its URL
loglevel = "warning"
control_socket_disable = True
