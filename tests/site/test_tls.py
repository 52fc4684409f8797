"""HTTPS behind a real proxy, and Redis over TLS."""

import re
import subprocess
import sys

import pytest
import requests

from tests.deployments import Embedded, outside_environment
from tests.lab.controlplane import free_ports
from tests.programs import find
from tests.services import Service

pytestmark = pytest.mark.needs("openssl")
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location / {{
      proxy_pass {upstream};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }}
  }}
}}"""
CONNECT = "from apps.site.celery import app; app.connection_for_write().ensure_connection(max_retries=0)"


@pytest.fixture
def certificate(tmp_path):
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
    )
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([find("openssl"), *request.split(), *names.split()], cwd=tmp_path, check=True)
    return tmp_path / "cert.pem"


@pytest.mark.needs("nginx")
def test_someone_signs_in_and_saves_a_form_through_an_https_proxy(certificate, tmp_path):
    [port], app = free_ports(1), Embedded(tmp_path)
    url = app.env["VACANCY_URL"] = f"https://127.0.0.1:{port}"
    app.env["VACANCY_PROXY_COUNT"] = "1"
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=app.url))
    browser = requests.Session()
    browser.trust_env, browser.verify = False, str(certificate)
    try:
        app.start()
        app.run("nginx", [find("nginx"), "-p", tmp_path, "-c", tmp_path / "nginx.conf", "-e", "stderr"], port)
        home = browser.get(app.printed_link())
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(f"{url}/teams/").text)[1]
        made = browser.post(
            f"{url}/teams/", {"csrfmiddlewaretoken": token, "name": "Secure"}, headers={"Origin": url}
        )
        plain = browser.get(f"{app.url}/teams/", allow_redirects=False)
    finally:
        app.close()
    assert home.ok and "Strict-Transport-Security" in home.headers
    assert made.ok and made.url.startswith(f"{url}/teams/") and "Secure" in made.text
    assert [cookie.secure for cookie in browser.cookies if cookie.name == "vacancy_session"] == [True]
    assert plain.headers["Location"].startswith("https://")


@pytest.mark.needs("redis-server")
def test_redis_over_tls_is_refused_unless_its_certificate_is_trusted(certificate, tmp_path):
    [port] = free_ports(1)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file cert.pem --tls-key-file key.pem"

    def connect(url):
        variables = {"VACANCY_DATA_DIR": str(tmp_path / "data"), "VACANCY_REDIS_URL": url}
        command = [sys.executable, "-c", CONNECT]
        return subprocess.run(command, env=outside_environment() | variables, capture_output=True, text=True)

    with Service(
        [find("redis-server"), *options.split(), *files.split()], tmp_path / "log", port, cwd=tmp_path
    ):
        assert "CERTIFICATE_VERIFY_FAILED" in connect(f"rediss://127.0.0.1:{port}").stderr
        assert connect(f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}").returncode == 0
        assert "mismatch" in connect(f"rediss://localhost:{port}?ssl_ca_certs={certificate}").stderr
