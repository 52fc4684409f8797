"""Run a job, and turn each way in which it can end into a state that its page can show."""

import logging
import time

from celery import shared_task
from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError

from apps.jobs.leases import Lease, LeaseLost, Postponed
from apps.jobs.models import Job
from apps.refusals import DISK_FULL, is_disk_full
from vacancy.cluster.errors import InvalidInput
from vacancy.intake.objects import collection_paused

logger = logging.getLogger(__name__)
NATIVE_CODE_SECONDS = 30  # no exception interrupts it, so then the process is killed
CRASHED = "Vacancy hit a fault of its own ({}). The server's log has the details."
TOO_SLOW = "This took longer than the {} s that the server allows."
OUT_OF_MEMORY = (
    "This needs more than the {:,} MB of memory that a worker may use. JSON needs far less than YAML."
)


def job_send(job: Job) -> None:
    """Nudge a worker once the job's row is visible. One that is behind in its line is sent in its turn."""

    def send() -> None:
        seconds = job.seconds_allowed
        try:
            if job.first_in_line() == job:
                run_job.apply_async(
                    (job.pk,),
                    queue=job.queue,
                    soft_time_limit=seconds,
                    time_limit=seconds + NATIVE_CODE_SECONDS,
                )
        except (OperationalError, OSError) as error:  # the sweep sends it once the broker is back
            logger.warning("Could not queue %s: %s", job, error)

    transaction.on_commit(send)


@shared_task
def run_job(job_id: int) -> None:
    if not (lease := Lease.claim(job_id)):
        return
    started = time.perf_counter()
    _run(lease)
    fields = {"job": str(lease.job), "seconds": round(time.perf_counter() - started, 2)}
    logger.info("job ended", extra={"fields": fields})
    following = lease.job.first_in_line()
    if following and (following.line or lease.is_queued_again):
        job_send(following)


def _run(lease: Lease) -> None:
    try:
        with collection_paused(), lease.kept_alive():
            # Imported under the lease, so that code which cannot load uses up the job's attempts too.
            import_string(lease.job.function)(lease)
        lease.release()
    except LeaseLost:
        logger.info("%s is no longer this worker's", lease.job)
    except Postponed as postponed:
        lease.postpone(postponed.wait)
    except InvalidInput as error:
        lease.fail(str(error))
    except SoftTimeLimitExceeded:
        lease.fail(TOO_SLOW.format(lease.job.seconds_allowed))
    except MemoryError:
        lease.fail(OUT_OF_MEMORY.format(settings.WORKER_MEMORY_BYTES >> 20))
    except Exception as error:
        lease.abandon(DISK_FULL if is_disk_full(error) else CRASHED.format(type(error).__name__))
        raise
