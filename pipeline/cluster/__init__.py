"""A site's cameras on the machines of a Ray cluster. Only `--cluster` imports this."""

import os

# Unless told before its import, Ray answers a call made after shutdown by starting a cluster.
os.environ |= {"RAY_ENABLE_AUTO_CONNECT": "0", "RAY_USAGE_STATS_ENABLED": "0"}
