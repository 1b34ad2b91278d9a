"""The socket, the token that goes with its address, and Uvicorn."""

import gc
import ipaddress
import os
import re
import secrets
import signal
import socket
import threading
from collections.abc import Callable

import psutil
import uvicorn

from vedute.errors import UsageError
from vedute.parallel import one_blas_thread
from vedute.server.access import is_loopback
from vedute.server.app import create_app
from vedute.server.service import Service

DRAIN_SECONDS = 25  # within the 30 that Kubernetes allows
# RFC 6750's characters: a token must survive a header and a link.
TOKEN = re.compile(r"[\w.~+/=-]+", re.ASCII)


class Listener:
    """A bound socket. On any address but loopback it has a token, which it makes if none is given."""

    def __init__(self, host: str, port: int, token: str | None = None) -> None:
        if token is not None and not TOKEN.fullmatch(token):
            raise UsageError("a token consists of letters, digits and . _ ~ + / = -")
        self._socket = _bound(host, port)
        self.host, self.port = self._socket.getsockname()[:2]
        self.local = is_loopback(self.host)
        self.token = token or (None if self.local else secrets.token_urlsafe(16))
        self._server: uvicorn.Server | None = None

    def urls(self) -> list[str]:
        """Where the server can be reached, the likeliest for another device first."""
        hosts = [self.host]
        if ipaddress.ip_address(self.host).is_unspecified:
            own = [a.address for each in psutil.net_if_addrs().values() for a in each if a.family == socket.AF_INET]
            usable = [host for host in own if not ipaddress.ip_address(host).is_link_local]
            # Home networks are mostly 192.168.x.x, and containers' bridges 172.x.x.x.
            hosts = sorted(usable, key=lambda host: (is_loopback(host), host[:4] == "172.", host[:8] != "192.168."))
        return [f"http://{f'[{host}]' if ':' in host else host}:{self.port}" for host in hosts]

    def serve(self, service: Service, ready: Callable[[], None] = lambda: None) -> None:
        """Until `stop`, SIGTERM or SIGINT; then the requests in hand are finished."""
        config = uvicorn.Config(
            create_app(service, self.token),
            http="h11",  # It bounds the size of headers.
            ws="none",
            log_level="warning",
            access_log=False,  # A query may hold the token.
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        self._server = server = uvicorn.Server(config)
        if threading.current_thread() is threading.main_thread():
            # Having drained, Uvicorn raises the signal again, which by default would kill the process.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, server.handle_exit)
            # A full collection would hold up every request while it walks the libraries and the atlas: some 70 ms.
            gc.freeze()
        self._socket.listen(config.backlog)
        ready()
        try:
            with one_blas_thread:
                server.run([self._socket])
        finally:
            service.close()

    def stop(self) -> None:
        if self._server:
            self._server.should_exit = True

    def close(self) -> None:
        self._socket.close()


def _bound(host: str, port: int) -> socket.socket:
    try:
        # IPv4 first. The protocol must be named, or asyncio leaves Nagle's algorithm on, at 40 ms an answer.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        bound = socket.socket(family, kind, protocol)
        try:
            # On Windows this option would let two servers share a port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            if family == socket.AF_INET6:  # So that :: takes IPv4 too, on every system.
                bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
            bound.bind(address)
        except OSError:
            bound.close()
            raise
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "not a host name"
        raise UsageError(f"cannot listen on {host}, port {port}: {cause.lower()}") from error
    return bound
