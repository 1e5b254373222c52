"""A real Ray cluster on one machine, in a network namespace that has only loopback.

Ray's own processes ask cloud metadata services and probe for an outward address, whatever its
settings, so nothing here starts Ray outside such a namespace.
"""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from pipeline.runtime.embedded_redis import free_port
from tests.support import wait_until

RAY = str(Path(sys.executable).with_name("ray"))
NODE = str(Path(__file__).with_name("ray_node.py"))
# With processes of its own too, all of which end with the command.
ISOLATE = ["unshare", "-rnpf", "--kill-child", "--mount-proc"]


def isolated(*command):
    return [*ISOLATE, "sh", "-c", 'ip link set lo up && "$@"', "sh", *command]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


class Cluster:
    def __init__(self, head_cpus=1):
        assert is_isolated()
        self._folder = tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
        self.home = Path(self._folder.name)
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | {
            "HOME": str(self.home),
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(self.home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{free_port()}",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_worker_niceness": "0",
        }
        port = free_port()
        self.address, self.nodes = f"127.0.0.1:{port}", []
        self.head = self._start(
            *(RAY, "start", "--head", "--block", f"--port={port}", f"--num-cpus={head_cpus}"),
            *("--node-ip-address=127.0.0.1", "--include-dashboard=0"),
            "--object-store-memory=100000000",
        )

    def add(self, cpus=1, wrapper=()):
        return self._start(*wrapper, sys.executable, "-P", NODE, self.address, str(cpus))

    def stop(self):
        for node in self.nodes:
            send(node, signal.SIGKILL)
        self._folder.cleanup()

    def _start(self, *command):
        log = self.home / f"node{len(self.nodes)}.log"
        with log.open("w") as output:
            environment = self.environment | {"PYTHONUNBUFFERED": "1"}
            node = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
        self.nodes.append(node)
        wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, 90)
        assert node.poll() is None, log.read_text()
        return node


def processes(node):
    try:
        return [node, *node.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def send(node, number):
    """To every process of a node, as a power cut or a pulled cable would."""
    for process in processes(node):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def running(node, title):
    """The node's processes with this in their command line."""
    found = []
    for process in processes(node):
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [process] if title in " ".join(process.cmdline()) else []
    return found
