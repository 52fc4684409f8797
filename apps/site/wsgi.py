import gc
import os

from django.core.wsgi import get_wsgi_application
from django.template.loader import get_template
from django.urls import get_resolver

from apps.assets import TEMPLATES_DIR

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")
application = get_wsgi_application()
# The views are imported and the templates compiled now, so that no visitor waits for that.
get_resolver().check()
for path in TEMPLATES_DIR.rglob("*.html"):
    get_template(path.relative_to(TEMPLATES_DIR).as_posix())
gc.freeze()  # or each full collection would scan all that was imported, during somebody's request
gc.set_threshold(50_000)  # decoding a large report makes that many objects, and none is garbage
