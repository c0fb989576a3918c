"""Whom the view serves. Every request goes to the test's own server, whatever its headers say."""

import http.client
import socket
from importlib.metadata import version
from urllib.parse import urlsplit

import pytest
from support.graph import DEADLINE, Graph
from viewer.serving import start_view

from pose_sim.viewer.origins import guarding, own_names

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Protocol": f"viser-v{version('viser')}",
}


@pytest.fixture(scope="module")
def ask():
    with Graph() as graph:
        address = urlsplit(start_view(graph, "arm")[1])

        def ask(path, headers):
            connection = http.client.HTTPConnection(address.hostname, address.port, timeout=DEADLINE)
            try:
                connection.request("GET", path, headers=headers)
                response = connection.getresponse()
                return response.status, response.read().decode()
            finally:
                connection.close()

        yield ask


# Through a forwarded port or on another interface, the host is not the one that the view listens on.
@pytest.mark.parametrize(
    "host", ["127.0.0.1:8080", "LocalHost:9000", "[::1]:8080", "192.0.2.7", f"{socket.gethostname()}:8080"]
)
def test_its_own_page_connects_under_any_address_of_the_machine(ask, host):
    assert ask("/?fixedDpr=1", {"Host": host})[0] == 200
    assert ask("/", UPGRADE | {"Host": host, "Origin": f"http://{host}"})[0] == 101


@pytest.mark.parametrize(
    "origin", ["https://site.test", "http://localhost:3000", "http://localhost:8080.site.test", "null", ""]
)
def test_another_sites_page_is_refused(ask, origin):
    status, reason = ask("/", UPGRADE | {"Host": "localhost:8080", "Origin": origin})

    assert status == 403
    assert "another site's page" in reason


@pytest.mark.parametrize("host", ["site.test:8080", "127.0.0.1.site.test", "localhost.site.test", "[", ""])
@pytest.mark.parametrize("headers", [{}, UPGRADE])
def test_a_name_that_a_site_has_pointed_at_this_machine_is_refused(ask, host, headers):
    status, reason = ask("/", headers | {"Host": host, "Origin": f"http://{host}"})

    assert status == 403
    assert "view_host" in reason


@pytest.mark.parametrize(
    "query", ["websocket=ws://site.test", "a=1&playbackPath=x", "a=%2526%2577ebsocket=x"]
)
def test_the_page_cannot_be_told_to_take_its_content_from_elsewhere(ask, query):
    assert ask(f"/?{query}", {})[0] == 403


def test_the_name_given_as_view_host_is_served(monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda: "cell.lab.test")  # So that no name server is asked.

    assert {"robot.lab.test", "cell.lab.test", "localhost"} <= own_names("Robot.lab.test")


def test_a_server_that_started_past_the_guard_is_an_error():
    with pytest.raises(RuntimeError, match="cannot be guarded"), guarding("127.0.0.1"):
        pass
