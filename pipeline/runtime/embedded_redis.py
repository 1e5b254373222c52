"""A throwaway Redis on a loopback port of its own."""

import logging
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.concurrency.child_process import tethered
from pipeline.config import DEFAULT_PREFIX

log = logging.getLogger(__name__)

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int, timeout_s: float = 10) -> None:
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            socket.create_connection((HOST, port), 1).close()
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def find_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


@contextmanager
def embedded_redis(prefix: str = DEFAULT_PREFIX) -> Iterator[str]:
    """Starts the server, and yields its URL."""
    program = find_server()
    with _real_server(program) if program else _stand_in() as port:
        url = f"redis://{HOST}:{port}/0"
        log.info("embedded Redis (%s) at %s", program or "fakeredis", url)
        option = "" if prefix == DEFAULT_PREFIX else f" --prefix {prefix}"
        log.info("subscribe with: crowdwatch watch --redis %s%s", url, option)
        log.info("            or: redis-cli -p %d psubscribe '%s:*'", port, prefix)
        yield url


@contextmanager
def _real_server(program: str) -> Iterator[int]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = tethered(program, "--bind", HOST, "--port", str(port), "--save", "")
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, process_group=0)
        try:
            wait_for_port(port)
            yield port
        finally:
            process.terminate()
            process.wait()


@contextmanager
def _stand_in() -> Iterator[int]:
    from fakeredis import TcpFakeServer

    with TcpFakeServer((HOST, 0)) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
