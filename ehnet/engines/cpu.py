"""The CPU engine: OpenVINO, in int8."""

import functools
import queue
import threading
from collections import defaultdict
from fractions import Fraction
from typing import Any

from ehnet.anchors import Floats, find_candidates
from ehnet.engines.devices import usable_cores
from ehnet.engines.interface import SHEET_SIZES, Engine
from ehnet.engines.narrowing import narrow_weights
from ehnet.engines.vino import ov
from ehnet.errors import InferenceError
from ehnet.images import Picture
from ehnet.weights import Weights

MAX_STREAMS = 8
MAX_COMPILED_SIZES = 16
VIDEO_ASPECTS = {Fraction(16, 9), Fraction(4, 3), Fraction(5, 4), Fraction(11, 9)}


class CpuEngine(Engine):
    """Runs the int8 model, or the fp32 one if the weights have none, on OpenVINO."""

    def __init__(self, weights: Weights, *, parallel: bool = False, cores: int = 0) -> None:
        """It uses that many `cores`, or all."""
        self._cores = cores or usable_cores()
        self._core = ov.Core()
        if weights.int8:
            self._model = self._core.read_model(
                weights.int8.graph, ov.Tensor(weights.int8.constants)
            )
            narrow_weights(self._model)
            self.threshold, precision = weights.int8.threshold, "int8"
        else:
            from ehnet.engines.quantise import convert

            self._model = convert(weights)
            self.threshold, precision = weights.threshold, "fp32"
        self.concurrency = min(self._cores, MAX_STREAMS) if parallel else 1
        self.batch = 1
        self.has_sizes = weights.architecture.sized
        self.description = f"CPU, OpenVINO {precision}"
        self._compiling: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
        self._requests = functools.lru_cache(MAX_COMPILED_SIZES)(self._compile)

    def __call__(self, picture: Picture, *, is_part: bool = False) -> Floats:
        height, width = picture.shape[:2]
        size = (height, width) if not is_part and _is_video_size(height, width) else None
        try:
            with self._compiling[size]:
                idle = self._requests(size)
            request = idle.get()
            try:
                request.infer(picture[None], share_inputs=True, share_outputs=True)
                return find_candidates(request.get_output_tensor().data[0])
            finally:
                idle.put(request)
        except InferenceError:
            raise
        except (RuntimeError, MemoryError) as error:
            raise InferenceError(f"OpenVINO failed: {error}") from error

    def _compile(self, size: tuple[int, int] | None) -> queue.SimpleQueue[Any]:
        """Idle requests of a model for that size alone, or for any size."""
        model = self._model.clone()
        if size:
            model.reshape([1, *size, 3])
        settings = {
            # Left alone, OpenVINO takes bf16 where it can, and counts differ by machine.
            "INFERENCE_PRECISION_HINT": "f32",
            "NUM_STREAMS": self.concurrency,
            "INFERENCE_NUM_THREADS": self._cores,
            "ENABLE_CPU_PINNING": False,
        }
        compiled = self._core.compile_model(model, "CPU", settings)
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self.concurrency):
            idle.put(compiled.create_infer_request())
        return idle


def _is_video_size(height: int, width: int) -> bool:
    """Whether the size is likely to come again, and so is worth a quicker model of its own.

    The two kinds of model round differently. Going by the size alone, and not by what came before,
    means that a picture always gets the same count.
    """
    if (width, height) in SHEET_SIZES:
        return True
    aspect = Fraction(max(height, width), min(height, width))
    if aspect in VIDEO_ASPECTS:
        # This includes the quarter-size look at a frame, such as 320 x 180.
        return max(height, width) % 8 == 0
    return height % 8 == width % 8 == 0 and height * width > 1.1e6
