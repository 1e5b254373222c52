"""A further node on loopback, started as `ray.cluster_utils` does. `ray start` refuses to."""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    settings = RayParams(
        gcs_address=sys.argv[1],
        num_cpus=int(sys.argv[2]),
        node_ip_address="127.0.0.1",
        object_store_memory=100_000_000,
        node_manager_port=0,
        dashboard_agent_listen_port=None,
        include_log_monitor=False,
    )
    Node(settings, head=False)
    print("Ray runtime started", flush=True)
    signal.pause()
