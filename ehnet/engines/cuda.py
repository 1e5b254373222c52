"""The CUDA engine: fp16, with the upload, compute and download of different batches overlapping."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from ehnet.anchors import ANCHORS_PER_CELL, MIN_LOGIT, SPACING_CHANNEL, Floats, describe_anchors
from ehnet.engines.batching import Batcher
from ehnet.engines.interface import Engine
from ehnet.engines.streams import Gpu, Stream
from ehnet.errors import InferenceError
from ehnet.images import Picture
from ehnet.model.network import EHNet
from ehnet.weights import Weights

log = logging.getLogger(__name__)

LANES, BATCH = 3, 8
BATCH_BYTES = 8 * 1920 * 1088 * 3
PIXELS_PER_CANDIDATE = 96
"""A batch downloads room for this many candidates. The densest crowds need a second download."""


class CudaEngine(Engine):
    """Batches the pictures of many callers across one or more GPUs."""

    def __init__(self, weights: Weights, gpus: list[Gpu]) -> None:
        lanes = []
        for gpu in gpus:
            network = EHNet.from_weights(weights).fused().to(gpu.device, torch.float16)
            # cuDNN keeps its plans for each thread, so one thread launches all of a GPU's work.
            compute, launcher = gpu.stream(), ThreadPoolExecutor(1, "cuda")
            lanes += [_Lane(network, gpu, compute, launcher) for _ in range(LANES)]
            # The weights were copied on the default stream, which ours do not wait for.
            gpu.synchronize()
        self._batcher = Batcher(lanes, BATCH_BYTES)
        self.concurrency, self.batch = BATCH * len(lanes), BATCH
        self.threshold = weights.threshold
        self.has_sizes = weights.architecture.sized
        self.description = f"{', '.join(gpu.name for gpu in gpus)}, PyTorch fp16"

    def __call__(self, picture: Picture, *, is_part: bool = False) -> Floats:
        return self._batcher([picture])[0]

    def map(self, pictures: list[Picture]) -> list[Floats]:
        return self._batcher(pictures)


class _Lane:
    """The buffers and copy streams of one batch in flight. A GPU's lanes share one for compute."""

    def __init__(self, network: EHNet, gpu: Gpu, compute: Stream, launcher: ThreadPoolExecutor):
        self._network, self._gpu = network, gpu
        self._compute, self._launcher = compute, launcher
        self._upload, self._download = gpu.stream(), gpu.stream()
        self._host = gpu.pinned(BATCH_BYTES)
        self._device = torch.empty(BATCH_BYTES, dtype=torch.uint8, device=gpu.device)
        self._limit_bytes = BATCH_BYTES

    def __call__(self, pictures: list[Picture]) -> list[Floats]:
        size = len(pictures) * pictures[0].nbytes
        if size > self._limit_bytes and len(pictures) > 1:
            return self(pictures[: len(pictures) // 2]) + self(pictures[len(pictures) // 2 :])
        try:
            return self._run(pictures, size)
        except torch.OutOfMemoryError:
            # The upload may still be reading the buffer that the next batch will fill.
            self._gpu.synchronize()
            if len(pictures) == 1:
                raise InferenceError(f"{self._gpu.name} is out of memory for one picture") from None
        except InferenceError:
            raise
        except RuntimeError as error:
            raise InferenceError(f"{self._gpu.name} failed: {error}") from error
        log.warning("%s ran out of memory; using smaller batches", self._gpu.name)
        self._limit_bytes = size // 2
        return self(pictures)

    def _run(self, pictures: list[Picture], size: int) -> list[Floats]:
        shape = (len(pictures), *pictures[0].shape)
        host, device = self._host[:size].view(shape), self._device[:size].view(shape)
        np.stack(pictures, out=host.numpy())
        held: dict[str, Tensor] = {}

        def compute() -> None:
            held["maps"] = self._network(device)

        def download(room: int) -> None:
            selected = select_candidates(held["maps"], room)
            for name, tensor in zip(("count", "index", "values"), selected, strict=True):
                held[name] = tensor.to("cpu", non_blocking=True)

        uploaded = self._upload.run(lambda: device.copy_(host, non_blocking=True), after=None)
        computed = self._launcher.submit(self._compute.run, compute, uploaded).result()
        room = size // 3 // PIXELS_PER_CANDIDATE
        self._download.run(lambda: download(room), after=computed).synchronize()
        count = int(held["count"])
        if count > room:
            self._download.run(lambda: download(count), after=None).synchronize()
        cells = held["maps"].shape[2:]
        owner, index = np.divmod(held["index"].numpy()[:count], ANCHORS_PER_CELL * cells.numel())
        values = held["values"].numpy()[:, :count]
        return [
            describe_anchors(index[owner == n], values[:, owner == n], cells)
            for n in range(len(pictures))
        ]


def select_candidates(maps: Tensor, room: int) -> tuple[Tensor, Tensor, Tensor]:
    """`find_candidates` for a batch on the device, so that only the candidates are downloaded.

    Returns how many there are, and the indices and values of the first `room`. With shapes that are
    known beforehand, the host does not have to wait for the device.
    """
    logits = maps[:, :ANCHORS_PER_CELL]
    is_candidate = ~((logits <= MIN_LOGIT) & (logits > -torch.inf)).flatten()
    index = is_candidate.nonzero_static(size=room, fill_value=0)[:, 0]
    _, channel_count, height, width = maps.shape
    picture = index // (ANCHORS_PER_CELL * height * width)
    anchor = index // (height * width) % ANCHORS_PER_CELL
    channels = [anchor + group * ANCHORS_PER_CELL for group in range(3)]
    channels += [torch.full_like(anchor, n) for n in range(SPACING_CHANNEL, channel_count)]
    values = maps[picture, torch.stack(channels), index // width % height, index % width]
    return is_candidate.sum(), index, values.float()
