"""Run a job, and turn each way in which it can end into a state that its page can show."""

import logging
import time

from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.utils.module_loading import import_string

from apps.clusters import loaded
from apps.clusters.jobs import Work
from apps.clusters.leases import Lease, LeaseLost
from apps.clusters.models import ANALYSIS
from apps.clusters.pipeline import analysis_run
from apps.clusters.uploads import discard_failed_uploads
from apps.site.limits import DISK_FULL, is_disk_full
from vacancy.cluster.errors import InvalidInput
from vacancy.intake.objects import collection_paused

logger = logging.getLogger(__name__)
CRASHED = "Vacancy hit a fault of its own ({}). The server's log has the details."
OUT_OF_MEMORY = (
    "This needs more than the {:,} MB of memory that a worker may use. JSON needs far less than YAML."
)


def job_run(job_id: int) -> None:
    if not (lease := Lease.claim(job_id)):
        return
    started = time.perf_counter()
    try:
        with collection_paused(), lease.kept_alive():
            _perform(lease)
    except LeaseLost:
        logger.info("%s is no longer this worker's", lease.job)
    except InvalidInput as error:
        _fail(lease, str(error))
    except SoftTimeLimitExceeded:
        _fail(
            lease,
            f"This took longer than the {settings.CELERY_TASK_SOFT_TIME_LIMIT} s that the server allows.",
        )
    except MemoryError:
        loaded.forget()
        _fail(lease, OUT_OF_MEMORY.format(settings.WORKER_MEMORY_BYTES >> 20))
    except Exception as error:
        lease.abandon(DISK_FULL if is_disk_full(error) else CRASHED.format(type(error).__name__))
        raise
    fields = {"job": str(lease.job), "seconds": round(time.perf_counter() - started, 2)}
    logger.info("job ended", extra={"fields": fields})


def _perform(lease: Lease) -> None:
    job = lease.job
    if job.function == ANALYSIS:
        analysis_run(lease)
        return
    work: Work = import_string(job.function)
    with lease.finishing(work(job.snapshot, job.argument, lease.report)):
        pass


def _fail(lease: Lease, error: str) -> None:
    lease.fail(error)
    discard_failed_uploads()
