import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")
application = get_wsgi_application()
get_resolver().check()  # imports the views now, so that no visitor waits for it
