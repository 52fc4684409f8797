"""Settings, URLs, the Celery app and what an operator monitors."""
