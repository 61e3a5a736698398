"""Real proxies and a stub behind them, all on loopback."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Reply(NamedTuple):
    status: int
    # What the stub saw: the `X-Block` header and the path. None if the request did not reach it.
    seen: tuple[str, str] | None


def program(name):
    folders = os.pathsep.join((os.path.dirname(sys.executable), os.environ.get("PATH", ""), "/usr/sbin"))
    return shutil.which(name, path=folders) or pytest.skip(f"{name} is not installed")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Stub(ThreadingHTTPServer):
    """Counts deliveries by host. A request's body is the number of seconds to stay silent."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.delivered = []
        self.changed = threading.Condition()

    @property
    def deliveries(self):
        return Counter(self.delivered)

    def wait_for(self, deliveries):
        """A proxy can give up on a request before a busy machine has let the stub read it."""
        with self.changed:
            self.changed.wait_for(lambda: self.deliveries >= Counter(deliveries), timeout=10)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        silence = float(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.changed:
            self.server.delivered.append(self.headers["X-Case"])
            self.server.changed.notify_all()
        time.sleep(silence)
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("X-Seen", f"{self.headers['X-Block']} {self.path}")
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def stub():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def running(command, folder, port, **variables):
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=output, stderr=output)
    try:
        for _ in range(1000):
            assert process.poll() is None, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        yield
    finally:
        process.terminate()
        process.wait()


def post(port, host, path, silence=0):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("POST", path, str(silence), {"Host": host, "X-Case": host})
        response = connection.getresponse()
        seen = response.getheader("X-Seen")
        return Reply(response.status, seen and tuple(seen.split(" ")))
    except ConnectionError:
        return Reply(0, None)
    finally:
        connection.close()


def at_once(action, cases):
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(action, cases))
