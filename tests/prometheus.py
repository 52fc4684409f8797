"""A real Prometheus server on loopback, holding samples from the past."""

import subprocess
from urllib.request import urlopen

from tests.lab.controlplane import free_ports
from tests.programs import find
from tests.services import Service


def exposition(metrics, times):
    """`metrics` holds a name, labels and a function of the time, which gives None for no sample."""
    for name, labels, value in sorted(metrics, key=lambda metric: metric[0]):
        series = name + "{" + ",".join(f'{key}="{text}"' for key, text in labels.items()) + "}"
        yield from (f"{series} {value(time)} {time}\n" for time in times if value(time) is not None)
    yield "# EOF\n"


class PrometheusServer(Service):
    def __init__(self, folder, metrics, times):
        (folder / "samples.txt").write_text("".join(exposition(metrics, times)))
        (folder / "config.yml").write_text("{}")
        load = [
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            "--max-block-duration=480h",
            "samples.txt",
            "data",
        ]
        subprocess.run([find("promtool"), *load], cwd=folder, check=True, capture_output=True)
        [port] = free_ports(1)
        flags = ["--config.file=config.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=50y"]
        command = [find("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"]
        super().__init__(command, folder / "prometheus.log", port, cwd=folder)
        self.url = f"http://127.0.0.1:{port}"

    def _is_up(self):
        with urlopen(f"{self.url}/-/ready"):
            return True
