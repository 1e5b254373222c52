"""OpenVINO, imported so that it reports to nobody. Import it from here, before nncf too."""

import sys

# With this package hidden, openvino and nncf use a stub in place of their usage reporting.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

__all__ = ["ov"]
