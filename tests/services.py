"""Real servers on loopback, each in its own session."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.lab.controlplane import free_ports, wait_for
from tests.programs import find


class Service:
    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self._options = command, log, port, options
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        if self.port:
            wait_for(self._is_up)

    def kill(self):
        if self.process:
            self.process.kill()
            while family := self.family():
                for pid in family:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def restart(self):
        self.kill()
        self.start()

    def family(self):
        """Process id -> command line, for it and its descendants."""
        return {
            each.pid: " ".join(each.info["cmdline"] or ())
            for each in psutil.process_iter(["status", "cmdline"])
            if each.info["status"] != psutil.STATUS_ZOMBIE and self._is_ours(each.pid)
        }

    def _is_ours(self, pid):
        with suppress(ProcessLookupError):
            return os.getsid(pid) == self.process.pid

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.create_connection(("127.0.0.1", self.port)):
            return True


class Redis(Service):
    def __init__(self, folder):
        [port] = free_ports(1)
        command = [find("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__(command, folder / "redis.log", port, cwd=folder)
        self.url = f"redis://127.0.0.1:{port}"


class Postgres(Service):
    def __init__(self, folder):
        [port] = free_ports(1)
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._data = Path(tempfile.mkdtemp(prefix="vacancy-postgres-"))
        options = {"cwd": self._data}
        if os.geteuid() == 0:
            shutil.chown(self._data, "nobody")
            options["user"] = "nobody"
        server = find("postgres").resolve()
        initdb = [
            server.parent / "initdb",
            "--no-sync",
            "-A",
            "trust",
            "-U",
            "vacancy",
            "-E",
            "UTF8",
            self._data,
        ]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        command = [server, "-D", self._data, "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        super().__init__(command, folder / "postgres.log", port, **options)
        self.url = f"postgres://vacancy@127.0.0.1:{port}/postgres"

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._data)

    def kill(self):
        """Its immediate shutdown: as abrupt as a crash, but it takes its own children with it."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
            self.process = None

    def _is_up(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return not super()._is_up()
