"""One set of settings from laptop to company. docs/deployment.md lists every variable."""

import ssl
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from platformdirs import user_data_dir

from apps.assets import STATIC_DIR, TEMPLATES_DIR
from apps.site.secret import secret_key_in
from apps.site.single_sign_on import provider_settings
from vacancy.intake.limits import MAX_BYTES

django_stubs_ext.monkeypatch()
env = environ.Env()
env.prefix = "VACANCY_"

# Folders

DATA_DIR = Path(env.str("DATA_DIR", "") or user_data_dir("vacancy")).expanduser().resolve()
SCRATCH_DIR = DATA_DIR / "scratch"
SERVED_AT = DATA_DIR / "served-at"  # the address that `vacancy serve` last chose
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
SCRATCH_DIR.mkdir(mode=0o700, exist_ok=True)

# Address and transport security

BASE_URL: str = env.str("URL", "https://localhost").rstrip("/")
_https = not BASE_URL.startswith("http://")

SECRET_KEY = env.str("SECRET_KEY", "") or secret_key_in(DATA_DIR)
DEBUG = False
ALLOWED_HOSTS = [urlsplit(BASE_URL).hostname, "localhost", "127.0.0.1", *env.list("EXTRA_HOSTS", default=[])]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SESSION_COOKIE_NAME = "vacancy_session"
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # Charts and the Tetris view size their elements with style attributes.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# Apps

INSTALLED_APPS = [
    "apps.site",
    "apps.teams",
    "apps.jobs",
    "apps.clusters",
    "apps.snapshots",
    "apps.incidents",
    "apps.postmortems",
    "apps.history",
    "apps.notifications",
    "apps.retention",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "ninja",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "apps.site.probes.probe_middleware",
    "apps.site.logs.request_log_middleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "django.middleware.http.ConditionalGetMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # These two come before the CSRF check, which reads the whole body.
    "apps.teams.access.AccessMiddleware",
    "apps.site.limits.LimitsMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "apps.teams.repeats.RepeatsMiddleware",
    "apps.teams.zones.ZoneMiddleware",
    "apps.teams.outages.OutagesMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "apps.clusters.access.AwaitResultsMiddleware",
]
ROOT_URLCONF = "apps.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATES_DIR],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "apps.teams.access.team_context",
                "apps.site.navigation.navigation",
            ]
        },
    }
]
FORM_RENDERER = "apps.site.forms.Renderer"
TIME_ZONE = "UTC"
USE_I18N = False

# Static files are served straight from the packages, so there is no build step.

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
_plotly = find_spec("plotly")
assert _plotly and _plotly.origin
STATICFILES_DIRS = [
    ("plotly", Path(_plotly.origin).parent / "package_data"),
    STATIC_DIR,
]

# Database and stored files

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
_sqlite = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / "vacancy.sqlite3",
    # A transaction that upgrades to a write lock fails at once; one that starts with it waits its turn.
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    },
}
_database = env.db("DATABASE_URL") if env.str("DATABASE_URL", "") else _sqlite
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
# Not Redis: sign-in limits must hold, and sign-in must work, while Redis is down.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "site_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

_folder_storage = {
    "BACKEND": "django.core.files.storage.FileSystemStorage",
    "OPTIONS": {"location": DATA_DIR / "files", "allow_overwrite": True},
}
_s3_storage = {
    "BACKEND": "storages.backends.s3.S3Storage",
    "OPTIONS": {
        "bucket_name": env.str("S3_BUCKET", ""),
        "endpoint_url": env.str("S3_ENDPOINT", "") or None,
        # Otherwise a name that ends in .gz gets a Content-Encoding, which some servers undo.
        "object_parameters": {"ContentType": "application/octet-stream"},
        "max_memory_size": 16 * 2**20,
    },
}
STORAGES = {
    "default": _s3_storage if env.str("S3_BUCKET", "") else _folder_storage,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# Uploads

MAX_UPLOAD_BYTES: int = env.int("MAX_UPLOAD_MB", MAX_BYTES // 10**6) * 10**6
AGENT_IMAGE: str = env.str("AGENT_IMAGE", "")
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 10**6
DATA_UPLOAD_MAX_NUMBER_FILES = 500
FILE_UPLOAD_HANDLERS = ["apps.site.limits.ToDiskHandler"]
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR
FILE_UPLOAD_PERMISSIONS = 0o600

# Background work. Rows and leases are the truth about it, so the broker keeps no results.

LEASE_SECONDS: float = env.float("LEASE_SECONDS", 45)
WORKER_MEMORY_BYTES: int = env.int("WORKER_MEMORY_MB", 8192) * 2**20
REDIS_URL: str = env.str("REDIS_URL", "")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    if REDIS_URL.startswith("rediss://"):  # Celery's default is to accept any certificate
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0}
    # The sweep resends lost work. Celery's own attempt makes a busy worker exit when Redis goes away.
    CELERY_BROKER_TRANSPORT_OPTIONS["ack_emulation"] = False
    # A busy worker must not sit on work that an idle one could take.
    CELERY_TASK_ACKS_LATE = True
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
else:
    _queue = DATA_DIR / "queue"
    _queue.mkdir(exist_ok=True)
    CELERY_BROKER_URL = "filesystem://localhost//"
    CELERY_BROKER_TRANSPORT = "apps.site.folder_queue:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(_queue),
        "data_folder_out": str(_queue),
        "polling_interval": 0.05,
    }
    # With a limit, this transport pauses for two seconds each time that it is reached.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_IMPORTS = ["apps.pipeline.analysis"]  # before a worker forks, so that no job waits for it
CELERY_TASK_DEFAULT_QUEUE = "small"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1}
CELERY_TASK_SOFT_TIME_LIMIT: int = env.int("WORK_TIMEOUT_SECONDS", 600)
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

# Accounts

AUTH_USER_MODEL = "teams.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "teams:home"
OPEN_SIGNUP: bool = env.bool("OPEN_SIGNUP", False)
OIDC_SIGNUP: bool = env.bool("OIDC_SIGNUP", False)
ACCOUNT_ADAPTER = "apps.teams.accounts.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if _https else "http"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Vacancy] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_FORMS = {"reset_password": "apps.teams.outages.MailCheckingResetForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_DISPLAY = str
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("PROXY_COUNT", 0)
SOCIALACCOUNT_ADAPTER = "apps.teams.accounts.SingleSignOnAdapter"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if _issuer := env.str("OIDC_ISSUER", ""):
    SOCIALACCOUNT_PROVIDERS = provider_settings(
        _issuer,
        env.str("OIDC_NAME", "single sign-on"),
        env.str("OIDC_CLIENT_ID"),
        env.str("OIDC_CLIENT_SECRET"),
    )

# Email, notifications and monitoring

EMAIL_IS_CONFIGURED = bool(env.str("EMAIL_URL", ""))
vars().update(env.email_url_config(env.str("EMAIL_URL", "") or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", f"vacancy@{urlsplit(BASE_URL).hostname}")
WEBHOOK_HOSTS: list[str] = env.list("WEBHOOK_HOSTS", default=[])
METRICS_TOKEN: str = env.str("METRICS_TOKEN", "")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "apps.site.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apps": {"level": env.str("LOG_LEVEL", "INFO").upper()},
        "django": {"handlers": [], "level": "ERROR"},
    },
}
