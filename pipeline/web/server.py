"""Serves the dashboard from a thread of its own."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from ehnet.errors import InputError, describe
from pipeline.runtime.coordinator import Coordinator
from pipeline.web.app import create_app

log = logging.getLogger(__name__)


@contextmanager
def serving_dashboard(coordinator: Coordinator, config: Path) -> Iterator[None]:
    web = coordinator.site.web
    assert web is not None
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        listener = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        raise InputError(coordinator.site.origin.explain(("web",), describe(error))) from None
    app = create_app(coordinator, config, web.password)
    settings = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    server = uvicorn.Server(settings)

    def serve() -> None:
        if sys.platform == "linux":
            os.nice(5)
        server.run([listener])

    thread = threading.Thread(target=serve, name="dashboard", daemon=True)
    thread.start()
    host = f"[{web.host}]" if family == socket.AF_INET6 else web.host
    log.info("the dashboard is at http://%s:%d/", host, listener.getsockname()[1])
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(3)
