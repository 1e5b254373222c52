"""The model that a worker counts with."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from ehnet.counter import Counter
from ehnet.engines import Engine, open_engine, usable_cores
from ehnet.weights import Weights, load_weights
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.inference.fitted_view import FittedView, HeadSizes
from pipeline.inference.scheduler import Capacity
from pipeline.inference.view_counter import Fit, Job, ViewCounter, run_jobs
from pipeline.inference.whole_view import HeadFinder, WholeView

__all__ = ["HeadFinder", "Model", "ModelSpec"]


@dataclass(frozen=True)
class Model:
    """A model that is ready to count."""

    find_heads: HeadFinder
    """Counts a still."""

    @property
    def description(self) -> str:
        if isinstance(self.find_heads, Counter):
            return self.find_heads.engine.description
        return "the caller's counter"

    @property
    def capacity(self) -> Capacity[Job[Any], Any]:
        if engine := self._fitting_engine:
            run = partial(run_jobs, network=engine.map)
            # One more thread draws its sheets meanwhile, so that the engine never waits for them.
            return Capacity(run, engine.concurrency // engine.batch + 1, engine.batch)
        threads = self.find_heads.concurrency if isinstance(self.find_heads, Counter) else 1
        return Capacity(partial(run_jobs, network=lambda pictures: []), threads)

    def view_counter(self, camera: Camera, known: Fit | None, sizes: HeadSizes) -> ViewCounter:
        if engine := self._fitting_engine:
            return FittedView(camera, engine.threshold, known, sizes)
        return WholeView(camera, self.find_heads)

    @property
    def _fitting_engine(self) -> Engine | None:
        counter = self.find_heads
        return counter.engine if isinstance(counter, Counter) and counter.engine.has_sizes else None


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
        return Model(finder)
