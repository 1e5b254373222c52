"""The model that a worker counts with."""

from collections.abc import Callable
from dataclasses import dataclass

from ehnet.counter import Counter, Heads
from ehnet.engines import open_engine, usable_cores
from ehnet.images import Picture
from ehnet.weights import Weights, load_weights
from pipeline.config.site import Site

HeadFinder = Callable[[Picture], Heads]
"""An `ehnet` counter, or any other function that finds the heads in an RGB picture."""
POSSIBLE_HEAD = 0.1
"""The confidence above which something is worth blurring."""


@dataclass(frozen=True)
class Model:
    """A model that is ready to count."""

    find_heads: HeadFinder
    concurrency: int
    """How many threads must call `find_heads` at once to keep the hardware busy."""
    description: str

    def find_possible_heads(self, picture: Picture) -> tuple[Heads, Heads]:
        """Returns the heads to count, and those together with anything that might be one."""
        if not isinstance(counter := self.find_heads, Counter):
            heads = counter(picture)
            return heads, heads
        threshold = counter.engine.threshold
        possible = counter(picture, threshold=min(POSSIBLE_HEAD, threshold))
        return possible.where(possible.scores > threshold), possible


@dataclass(frozen=True)
class ModelSpec:
    """Says which model to open and on what hardware. It can be sent to another machine."""

    source: Weights | HeadFinder
    device: str
    cores: int

    @classmethod
    def of(cls, site: Site, counter: HeadFinder | None = None) -> "ModelSpec":
        """Takes the site's own weights, unless a `counter` is given in their place."""
        with site.origin.blaming("model"):
            source = load_weights(site.model) if counter is None else counter
        return cls(source, site.device, usable_cores())

    def open(self) -> Model:
        finder = self.source
        if isinstance(finder, Weights):
            finder = Counter(open_engine(finder, self.device, parallel=True, cores=self.cores))
        if isinstance(finder, Counter):
            return Model(finder, finder.concurrency, finder.engine.description)
        return Model(finder, 1, "the caller's counter")
