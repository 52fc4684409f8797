"""Vacancy as people run it: `vacancy serve`, and the commands of docker-compose.yml as local processes."""

import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import requests
import ryaml

from tests.corpus import INCIDENTS
from tests.lab.controlplane import free_ports, wait_for
from tests.services import Postgres, Redis, Service

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
COMPOSE = ryaml.loads((ROOT / "docker-compose.yml").read_text())["services"]


def outside_environment():
    """Without what pytest and its settings put there."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("VACANCY_", "DJANGO_"))}


class Visitor(requests.Session):
    """A signed-in person without a browser."""

    def __init__(self, link):
        super().__init__()
        self.trust_env = False
        self.headers["Accept"] = "text/html,*/*"
        self.landing = self.get(link)
        self.landing.raise_for_status()

    def submit(self, url, files=None, **fields):
        return self.post(url, {"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields}, files=files)


class Deployment(ExitStack):
    """Once entered, it has a team, its signed-in owner and an API token."""

    def __init__(self, folder, **variables):
        super().__init__()
        [self.port] = free_ports(1)
        self.folder, self.data, self.url = folder, folder / "data", f"http://127.0.0.1:{self.port}"
        self.env = outside_environment() | variables
        self.env |= {"VACANCY_DATA_DIR": str(self.data), "VACANCY_URL": self.url, "VACANCY_LOG_LEVEL": "INFO"}
        self.services = {}
        folder.mkdir(exist_ok=True)

    def __enter__(self):
        try:
            self.start()
            self._set_up_team()
        except BaseException:
            self.close()
            raise
        return self

    def run(self, name, command, port=None):
        service = Service(command, self.folder / f"{name}.log", port, env=self.env, cwd=self.folder)
        self.services[name] = self.enter_context(service)

    def manage(self, *arguments):
        command = [BIN / "vacancy-manage", *arguments]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def sign_in_link(self):
        return self.manage("sign_in_link", "owner@localhost")

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    def api(self, method, path, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        return requests.request(method, f"{self.url}/api/v1/{path}", headers=headers, timeout=120, **options)

    def push(self, key, stage="limitrange-rollout/2-stuck", **query):
        files = [("files", (path.name, path.read_bytes())) for path in sorted((INCIDENTS / stage).iterdir())]
        query = {"cluster": "production", **query}
        return self.api("POST", "snapshots", {"Idempotency-Key": key}, files=files, params=query)

    def outcome(self, snapshot_id):
        def ended():
            answer = self.api("GET", f"snapshots/{snapshot_id}")
            return answer.ok and answer.json()["state"] in ("done", "failed") and answer.json()

        return wait_for(ended)

    def _set_up_team(self):
        self.owner = Visitor(self._first_link())
        self.owner.get(f"{self.url}/teams/")
        self.team_url = self.owner.submit(f"{self.url}/teams/", name="Platform").url
        page = self.owner.submit(f"{self.team_url}tokens/", name="tests", scope="both").text
        self.token = re.search(r"vacancy_[\w-]{43}", page)[0]

    def _first_link(self):
        return self.sign_in_link()


class Embedded(Deployment):
    program = BIN / "vacancy"
    options = ()

    def start(self):
        self.run("serve", [self.program, "serve", "--port", str(self.port), *self.options], self.port)
        self.web = self.worker = self.services["serve"]

    def query(self, sql):
        with closing(sqlite3.connect(self.data / "vacancy.sqlite3", timeout=60)) as database:
            return database.execute(sql).fetchall()

    def tables(self):
        return [name for (name,) in self.query("select name from sqlite_master where type = 'table'")]

    def printed_link(self):
        return wait_for(lambda: re.search(r"http\S+/welcome/\S+", self.web.log.read_text()))[0]

    _first_link = printed_link


class Composed(Deployment):
    def start(self):
        self.redis = self.enter_context(Redis(self.folder))
        self.postgres = self.enter_context(Postgres(self.folder))
        self.env |= {"VACANCY_DATABASE_URL": self.postgres.url, "VACANCY_REDIS_URL": self.redis.url}
        self.prepare_database()
        for name in ("worker", "worker-large", "beat"):
            self.run(name, self._command(name))
        self.run("web", self._command("web"), self.port)
        self.web, self.worker = self.services["web"], self.services["worker"]

    def prepare_database(self):
        subprocess.run(self._command("migrate"), env=self.env, check=True, stdout=subprocess.DEVNULL)

    def query(self, sql):
        import psycopg

        with psycopg.connect(self.postgres.url) as database:
            return database.execute(sql).fetchall()

    def tables(self):
        return [name for (name,) in self.query("select tablename from pg_tables where schemaname = 'public'")]

    def _command(self, name):
        line = COMPOSE[name]["command"].replace("0.0.0.0:8000", f"127.0.0.1:{self.port}")
        program, *arguments = shlex.split(line)
        return [BIN / program, *arguments]
