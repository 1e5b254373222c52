"""EHNet finds the heads in a picture.

>>> import ehnet
>>> counter = ehnet.load()
>>> counter("crowd.jpg").points
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ehnet.counter import Counter


def load(
    model: str | Path = "fast", device: str = "auto", *, parallel: bool = False, fp32: bool = False
) -> "Counter":
    """A counter for a preset or a .safetensors file, on `auto`, `cpu`, `cuda` or `cuda:N`.

    By default each picture gets the whole CPU, or the first GPU. With `parallel`, each gets a part
    of the CPU, or any GPU, which gives more pictures a second if `counter.concurrency` threads call
    at once. `fp32` runs plain PyTorch in place of a tuned engine, as a reference.
    """
    from ehnet.counter import Counter
    from ehnet.engines import open_engine
    from ehnet.weights import load_weights

    return Counter(open_engine(load_weights(model), device, parallel=parallel, fp32=fp32))
