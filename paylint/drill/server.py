"""The HTTP side of a drill: a loopback port that can refuse, and replies that can go missing."""

import json
import selectors
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .messages import Delivery, Reply, Request

LOOPBACK = "127.0.0.1"
# Frees a client that has no timeout. Longer than the Stripe SDK's 80 s, so that its own timeout fires first.
LONGEST_STALL = 120.0
# Only a client that connects and then sends nothing makes anyone wait this long.
LONGEST_WAIT = 2.0


class Server:
    """Serves `answer` on a loopback port, one request a connection."""

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        self._answer = answer
        self._port = _bind(0)
        self.address: tuple[str, int] = self._port.getsockname()
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._acceptor: threading.Thread | None = None
        self._changed = threading.Condition()
        self._open: set[socket.socket] = set()
        # In order of arrival.
        self._unread: list[socket.socket] = []
        self._error: Exception | None = None

    def listen(self) -> None:
        if self._acceptor is None:
            self._port.listen()
            self._acceptor = threading.Thread(target=self._accept, daemon=True)
            self._acceptor.start()

    def refuse(self) -> None:
        """Stop listening. The port stays bound, so that no other program receives the test's requests."""
        if self._acceptor is None:
            return
        self._wake_writer.send(b".")
        self._acceptor.join()
        self._wake_reader.recv(1)
        with self._changed:
            self._acceptor = None
            self._port.close()
            self._port = _bind(self.address[1])

    def drain(self) -> None:
        """Wait until all that was sent has been acted on: a client with a short timeout can be ahead of us."""
        with self._changed:
            self._changed.wait_for(self._is_drained, LONGEST_WAIT)
        if self._error:
            raise self._error

    def answer_in_turn(self, connection: socket.socket, request: Request) -> Reply:
        """Answer in order of arrival, so that a quick retry cannot take the step meant for the request before it."""
        with self._changed:
            self._changed.wait_for(lambda: self._unread[0] is connection, LONGEST_WAIT)
        try:
            return self._answer(request)
        except Exception as error:
            # The client sees only a lost reply, which is what a drill expects. `drain` tells the test.
            self._error = error
            raise ConnectionAbortedError from error
        finally:
            self._mark_read(connection)

    def close(self) -> None:
        self.refuse()
        with self._changed:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._changed.wait_for(lambda: not self._open, LONGEST_WAIT)
        for owned in (self._port, self._wake_reader, self._wake_writer):
            owned.close()

    def _mark_read(self, connection: socket.socket) -> None:
        with self._changed:
            if connection in self._unread:
                self._unread.remove(connection)
            self._changed.notify_all()

    def _is_drained(self) -> bool:
        return not self._unread and not (self._acceptor and _readable(self._port, timeout=0))

    def _accept(self) -> None:
        while self._wake_reader not in _readable(self._port, self._wake_reader):
            with self._changed, suppress(ConnectionError):
                connection, _ = self._port.accept()
                self._open.add(connection)
                self._unread.append(connection)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            # Clients hang up on a drill all the time.
            with suppress(ConnectionError):
                _Exchange(connection, self)
        finally:
            with self._changed:
                connection.close()
                self._open.discard(connection)
                self._mark_read(connection)


class _Exchange(BaseHTTPRequestHandler):
    """Reads one request and delivers as much of its reply as the provider says."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, owner: Server) -> None:
        self._owner = owner
        super().__init__(connection, owner.address, owner)  # type: ignore[arg-type]

    def _exchange(self) -> None:
        self.close_connection = True
        try:
            request = self._read_request()
        except ValueError as error:
            self.send_error(400, explain=f"The drill cannot read this request: {error}")
            return
        self._deliver(self._owner.answer_in_turn(self.connection, request))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _exchange

    def _read_request(self) -> Request:
        target = urlsplit(self.path)
        params: dict[str, Any] = dict(parse_qsl(target.query))
        body = self._read_body().decode()
        if body.lstrip().startswith("{"):
            params.update(json.loads(body))
        elif self.headers.get_content_type() == "application/x-www-form-urlencoded":
            params.update(parse_qsl(body))
        elif body:
            params["body"] = body
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Request(self.command, target.path, headers, params)

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _deliver(self, reply: Reply) -> None:
        if reply.delivery is Delivery.STALL:
            self._wait_for_hang_up()
        elif reply.delivery is Delivery.RESET:
            # Closing with a linger time of zero sends RST instead of FIN.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        else:
            body = reply.body.encode()
            self.send_response_only(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if reply.delivery is Delivery.TRUNCATE else body)

    def _wait_for_hang_up(self) -> None:
        deadline = time.monotonic() + LONGEST_STALL
        while _readable(self.connection, timeout=deadline - time.monotonic()) and self.connection.recv(4096):
            pass

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the test's output clean."""


def _bind(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind((LOOPBACK, port))
    return bound


def _readable(*sockets: socket.socket, timeout: float | None = None) -> list[object]:
    with selectors.DefaultSelector() as selector:
        for watched in sockets:
            selector.register(watched, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(timeout)]
