from apps.clusters.captures import start_due_captures
from apps.clusters.failures import discard_failed_uploads
from apps.clusters.sweep import sweep_files
from apps.disk import keep_reserve
from apps.jobs.queue import periodic

periodic(seconds=30)(start_due_captures)
periodic(seconds=30)(discard_failed_uploads)
periodic(seconds=600)(sweep_files)
periodic(seconds=600)(keep_reserve)
