"""The CUDA engine: fp16, with the upload, compute and download of different batches overlapping."""

import logging
import threading

import numpy as np
import torch
from torch import Tensor

from ehnet.anchors import ANCHORS_PER_CELL, MIN_LOGIT, Floats, describe_anchors
from ehnet.engines.batching import Batcher
from ehnet.engines.streams import Gpu, Stream
from ehnet.errors import InferenceError
from ehnet.images import Picture
from ehnet.model.network import EHNet
from ehnet.weights import Weights

log = logging.getLogger(__name__)

LANES = 3
BATCH_BYTES = 8 * 1920 * 1088 * 3


class CudaEngine:
    def __init__(self, weights: Weights, gpus: list[Gpu]) -> None:
        lanes = []
        for gpu in gpus:
            network = EHNet.from_weights(weights).fused().to(gpu.device, torch.float16)
            compute, launching = gpu.stream(), threading.Lock()
            lanes += [_Lane(network, gpu, compute, launching) for _ in range(LANES)]
            # The weights were copied on the default stream, which ours do not wait for.
            gpu.synchronize()
        self._batcher = Batcher(lanes, BATCH_BYTES)
        self.concurrency = 8 * len(lanes)
        self.threshold = weights.threshold
        self.description = f"{', '.join(gpu.name for gpu in gpus)}, PyTorch fp16"

    def __call__(self, picture: Picture) -> Floats:
        return self._batcher(picture)


class _Lane:
    """The buffers and copy streams of one batch in flight. A GPU's lanes share one for compute."""

    def __init__(self, network: EHNet, gpu: Gpu, compute: Stream, launching: threading.Lock):
        self._network, self._gpu = network, gpu
        self._compute, self._launching = compute, launching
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

        def download() -> None:
            index, values = _select(held["maps"])
            held["index"] = index.to("cpu", non_blocking=True)
            held["values"] = values.to("cpu", non_blocking=True)

        uploaded = self._upload.run(lambda: device.copy_(host, non_blocking=True), after=None)
        with self._launching:
            computed = self._compute.run(compute, after=uploaded)
        self._download.run(download, after=computed).synchronize()
        cells = held["maps"].shape[2:]
        owner, index = np.divmod(held["index"].numpy(), ANCHORS_PER_CELL * cells.numel())
        values = held["values"].numpy()
        return [
            describe_anchors(index[owner == n], values[:, owner == n], cells)
            for n in range(len(pictures))
        ]


def _select(maps: Tensor) -> tuple[Tensor, Tensor]:
    """`find_candidates` for a batch on the device, so that only the candidates are downloaded."""
    logits = maps[:, :ANCHORS_PER_CELL]
    index = (~((logits <= MIN_LOGIT) & (logits > -torch.inf))).flatten().nonzero()[:, 0]
    _, _, height, width = logits.shape
    picture, anchor = index // logits[0].numel(), index // (height * width) % ANCHORS_PER_CELL
    channels = [anchor + group * ANCHORS_PER_CELL for group in range(3)]
    channels.append(torch.full_like(anchor, 3 * ANCHORS_PER_CELL))
    values = maps[picture, torch.stack(channels), index // width % height, index % width]
    return index, values.float()
