from tests import build
from tests.lab import objects as k
from vacancy.review.analysis import analyse


def test_a_service_is_not_down_for_want_of_a_cron_jobs_run():
    run = build.owned(k.pod("web-29973000-abcde", app="web", cpu="64"), k.job("web-29973000"))
    report = analyse(build.snapshot(k.node("a"), k.service("web"), run)).report
    assert [problem.workloads for problem in report.problems] == [["CronJob/shop/web"]]
    assert "service-without-endpoints" not in {each.code for each in report.causes}
