"""Keeps other sites out. A browser lets any page open a websocket to any address, loopback included."""

import ipaddress
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit

import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

# With one of these in its address, viser's page takes its content, scripts included, from somewhere else.
_FOREIGN_CONTENT = ("websocket", "playbackPath")

_Responder = Callable[[ServerConnection, Request], Response | None]


def own_names(host: str) -> set[str]:
    """The names under which a view that listens on `host` is served. Any numeric address will do too."""
    machine = socket.gethostname()
    names = {"localhost", host, machine, f"{machine.partition('.')[0]}.local"}
    if host not in ("localhost", "127.0.0.1", "::1"):
        names.add(socket.getfqdn())  # It may ask a name server.
    return {name.lower() for name in names}


def objection(request: Request, names: Collection[str]) -> str | None:
    """Why a request is refused, if it is."""
    host = ", ".join(request.headers.get_all("Host")).lower()
    if not _is_own(host, names):  # A site can point its own name at this machine.
        return f"The view is not served as {host!r}. Use a numeric address, or give that name as view_host."
    # A browser always names the page that opens a websocket. Other programs name none.
    if not {*map(str.lower, request.headers.get_all("Origin"))} <= {f"http://{host}", f"https://{host}"}:
        return "The view takes no connection from another site's page."
    query = request.path.partition("?")[2]
    while (decoded := unquote(query)) != query:  # The page decodes its own address, and reads it again.
        query = decoded
    if given := [key for key in _FOREIGN_CONTENT if key in query]:
        return f"The view's page shows this simulation alone. Take {given[0]!r} out of the address."
    return None


def _is_own(host: str, names: Collection[str]) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


@contextmanager
def guarding(host: str) -> Iterator[None]:
    """Guards the server that viser starts within. viser has no hook for that, so its call is wrapped."""
    names, serve, guarded = own_names(host), websockets.asyncio.server.serve, False

    def serve_guarded(*args: Any, process_request: _Responder, **keywords: Any) -> Any:
        def respond(connection: ServerConnection, request: Request) -> Response | None:
            if reason := objection(request, names):
                return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
            return process_request(connection, request)

        nonlocal guarded
        guarded = True
        return serve(*args, process_request=respond, **keywords)

    websockets.asyncio.server.serve = serve_guarded  # type: ignore[assignment, misc]
    try:
        yield
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]
    if not guarded:
        raise RuntimeError("This release of viser cannot be guarded against other sites. Use viser 1.1.")
