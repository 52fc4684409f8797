"""How bad a workload's wait is."""

from datetime import timedelta

from django.db import models

from vacancy.cluster.reference import ObjectRef
from vacancy.timeline.digest import WorkloadState
from vacancy.timeline.recording import CHRONIC

# These serve nobody while they wait: they are late, not down.
RUN_TO_COMPLETION = frozenset({"CronJob", "Job", "Pod"})


class Severity(models.TextChoices):
    """The worse sorts first."""

    CRITICAL = "sev1", "SEV1, critical"
    MAJOR = "sev2", "SEV2, major"
    MINOR = "sev3", "SEV3, minor"
    LOW = "sev4", "SEV4, low"


def severity_of(ref: ObjectRef, state: WorkloadState, has_no_endpoints: bool) -> Severity:
    if has_no_endpoints:
        return Severity.CRITICAL
    is_down = state.wanted and not state.ready and ref.kind not in RUN_TO_COMPLETION
    return Severity.MAJOR if is_down else Severity.MINOR


def aged(severity: Severity, waited: timedelta) -> Severity:
    """What has waited for over a day before anyone hears of it is no emergency."""
    if waited <= CHRONIC:
        return severity
    return Severity.MINOR if severity == Severity.CRITICAL else Severity.LOW
