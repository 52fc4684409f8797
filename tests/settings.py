"""The product's settings, in a throwaway folder and with tasks run inline."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("VACANCY_") and "_TEST_" not in name]:
    del os.environ[_name]
_folder = tempfile.mkdtemp(prefix="vacancy-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ.update(VACANCY_DATA_DIR=_folder, VACANCY_URL="http://testserver")

from apps.site.settings import *  # noqa: E402, F403
from apps.site.settings import DATABASES  # noqa: E402

del os.environ["VACANCY_URL"]

# A file, because jobs and the live server use the database from other threads.
DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
