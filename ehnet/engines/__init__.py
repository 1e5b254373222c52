"""The ways to run a network, behind one interface. Each imports its runtime only when chosen."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from ehnet.engines import self_check
from ehnet.engines.devices import check_device_name, choose_device, usable_cores, usable_gpus
from ehnet.engines.interface import Engine
from ehnet.errors import InputError
from ehnet.weights import Weights

__all__ = ["Engine", "check_device_name", "choose_device", "open_engine", "usable_cores"]

log = logging.getLogger(__name__)


def open_engine(
    weights: Weights, device: str, *, parallel: bool = False, fp32: bool = False, cores: int = 0
) -> Engine:
    """The quickest engine for `device` that passes the self-check.

    `auto` tries the GPUs, then the CPU in int8, then the CPU in fp32. A named device that fails is
    refused. With `fp32`, the answer is the reference engine, which needs no check.
    """
    if fp32:
        from ehnet.engines.reference import ReferenceEngine

        return ReferenceEngine(weights, choose_device(device))
    gpus = usable_gpus(device)
    expected = self_check.expected_answer(weights)
    failures = []

    def passing(builders: Mapping[str, Callable[[], Engine]]) -> Iterator[tuple[str, Engine]]:
        for name, build in builders.items():
            try:
                engine = build()
                self_check.verify(engine, expected, weights.threshold)
            except (RuntimeError, MemoryError) as error:
                failures.append(f"{name} failed its self-check and is not used: {error}")
            else:
                yield name, engine

    on_gpus = passing({gpu: partial(_cuda_engine, weights, [gpu]) for gpu in gpus})
    engines = dict(on_gpus if parallel else islice(on_gpus, 1))
    if not engines and device in ("auto", "cpu"):
        choices = {"the CPU in int8": weights} if weights.int8 else {}
        if device == "auto" or not choices:
            choices["the CPU in fp32"] = replace(weights, int8=None)
        on_cpu = {name: partial(_cpu_engine, w, parallel, cores) for name, w in choices.items()}
        engines = dict(islice(passing(on_cpu), 1))
    if not engines:
        advice = "" if device == "auto" else ". The device `auto` would try another engine"
        raise InputError("; ".join(failures) + advice)
    for failure in failures:
        log.warning("%s", failure)
    return engines.popitem()[1] if len(engines) == 1 else _cuda_engine(weights, list(engines))


def _cpu_engine(weights: Weights, parallel: bool, cores: int) -> Engine:
    from ehnet.engines.cpu import CpuEngine

    return CpuEngine(weights, parallel=parallel, cores=cores)


def _cuda_engine(weights: Weights, gpus: list[str]) -> Engine:
    from ehnet.engines.cuda import CudaEngine
    from ehnet.engines.streams import Gpu

    return CudaEngine(weights, [Gpu(name) for name in gpus])
