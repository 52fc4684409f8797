import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")
application = get_wsgi_application()
get_resolver().check()  # imports the views now, so that no visitor waits for it
gc.freeze()  # or each full collection would scan all that was imported, during somebody's request
