import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from handshake import UPGRADE
from traces import cli


@pytest.fixture(scope="module")
def port(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text('[server]\nbaseUrlPath = "elsewhere"\nenableCORS = false\n')
    return urlsplit(serve(folder / "store.duckdb")).port


def get(port, path="/", **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_listens_on_loopback_alone_whatever_the_folder_configures(port):
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}
    response = get(port, "/_stcore/health")
    assert response.status == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert response.headers["Access-Control-Allow-Origin"] != "*"


def test_answers_only_to_loopback_names(port):
    assert get(port, Host=f"localhost:{port}").status == 200
    assert get(port, Host=f"rebound.invalid:{port}").status == 403
    assert get(port, **{"X-Forwarded-For": "192.0.2.7"}).status == 403
    assert get(port, "/_stcore/stream", Host=f"rebound.invalid:{port}", **UPGRADE).status == 403


def test_a_page_on_another_local_port_gets_no_session(port):
    assert get(port, "/_stcore/stream", Origin=f"http://127.0.0.1:{port}", **UPGRADE).status == 101
    assert get(port, "/_stcore/stream", Origin=f"http://127.0.0.1:{port + 1}", **UPGRADE).status == 403


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        busy = holder.getsockname()[1]
        done = cli("dashboard", "--port", busy, "--no-browser")
    assert (done.returncode, done.stderr) == (2, f"toolsift: Port {busy} is in use. Choose another with --port.\n")


def test_the_named_settings_are_read(tmp_path):
    (tmp_path / "mine.toml").write_text("no_such_setting = 1\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    done = cli("dashboard", "--config", "mine.toml", "--port", port, "--no-browser")
    assert done.returncode == 2
    assert "no_such_setting" in done.stderr
