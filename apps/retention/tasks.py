from django.utils import timezone

from apps.jobs.queue import periodic
from apps.retention.thinning import thin


@periodic(seconds=1800)
def apply_retention() -> None:
    thin(timezone.now())
