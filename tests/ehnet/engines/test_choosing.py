"""Which engine is used, and that a wrong one never is."""

import os
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ehnet import engines
from ehnet.engines import choose_device, devices, open_engine, self_check
from ehnet.engines.cpu import CpuEngine
from ehnet.engines.narrowing import halve
from ehnet.errors import InputError
from ehnet.images import read_image
from ehnet.weights import load_weights
from tests.support import shared
from tests.support.running import crowdwatch

WEIGHTS = load_weights("fast")


def crash(rows):
    raise RuntimeError("no kernel image is available")


FAULTS = {
    "counts 0 people": lambda rows: rows[:0],
    "counts 1[0-9][0-9] people": lambda rows: np.vstack([rows, rows]),
    "other places": lambda rows: rows[:, [1, 0, 2, 3, 4]],
    "other sizes": lambda rows: rows * (1, 1, 1, 2, 2),
    "no kernel image": crash,
}


@pytest.fixture
def gpus(monkeypatch, counter):
    """Gives the machine a pretend GPU for each function, which may spoil a right answer."""

    def install(*faults):
        class Pretend:
            def __init__(self, weights, names):
                self.description, self.fault = " ".join(names), faults[int(names[0][-1])]

            def __call__(self, picture):
                return self.fault(counter.engine(picture))

        monkeypatch.setattr(devices, "_count_gpus", lambda: len(faults))
        monkeypatch.setattr(devices, "_problem_with", lambda gpu: None)
        monkeypatch.setattr(engines, "_cuda_engine", Pretend)

    return install


@pytest.mark.parametrize("reason", FAULTS)
def test_a_gpu_with_wrong_numbers_is_passed_over_or_refused(gpus, caplog, reason):
    gpus(FAULTS[reason])
    assert open_engine(WEIGHTS, "auto").description == "CPU, OpenVINO int8"
    assert caplog.messages[0].startswith("cuda:0 failed its self-check and is not used: ")
    for device in ("cuda", "cuda:0"):
        with pytest.raises(InputError, match=f"cuda:0 failed its self-check.*{reason}"):
            open_engine(WEIGHTS, device)


def test_of_several_gpus_only_the_right_ones_are_used(gpus):
    gpus(crash, np.copy, crash, np.copy)
    assert open_engine(WEIGHTS, "auto", parallel=True).description == "cuda:1 cuda:3"
    assert open_engine(WEIGHTS, "cuda").description == "cuda:1"


def test_a_wrong_int8_model_gives_way_to_fp32_or_is_refused(tmp_path):
    constants = WEIGHTS.int8.constants.copy()
    constants[len(constants) // 2 :][:200_000] &= 0x7F
    replace(WEIGHTS, int8=replace(WEIGHTS.int8, constants=constants)).save(tmp_path / "w.st")
    arguments = ("count", self_check.PICTURE, "--model", tmp_path / "w.st")
    done = crowdwatch(*arguments, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert "the CPU in int8 failed its self-check and is not used" in done.stderr
    assert "counting on CPU, OpenVINO fp32" in done.stderr
    with pytest.raises(InputError, match=r"the CPU in int8 failed.*`auto` would try another"):
        open_engine(load_weights(tmp_path / "w.st"), "cpu")


def test_a_gpu_that_torch_has_no_kernels_for_is_not_chosen(monkeypatch, caplog):
    def ones(size, device):
        return crash(None) if device == "cuda:0" else torch.zeros(size)

    monkeypatch.setattr(devices, "_count_gpus", lambda: 2)
    monkeypatch.setattr(devices, "_problem_with", devices._problem_with.__wrapped__)
    monkeypatch.setattr(torch, "ones", ones)
    assert choose_device("auto") == "cuda:1"
    assert caplog.messages[0].endswith("cannot run on cuda:0: no kernel image is available")
    with pytest.raises(InputError, match="cannot run on cuda:0"):
        choose_device("cuda:0")
    with pytest.raises(InputError, match="no device cuda:2: PyTorch finds 2"):
        choose_device("cuda:2")


def test_the_stored_answer_is_that_of_fp32_for_the_unchanged_picture():
    assert zlib.crc32(read_image(self_check.PICTURE).tobytes()) == 18466381
    worked_out = self_check.expected_answer(replace(WEIGHTS, self_check=None))
    stored, worked_out = (rows[rows[:, 2] > 0.2] for rows in (WEIGHTS.self_check, worked_out))
    np.testing.assert_allclose(stored, worked_out, atol=0.01)


@given(arrays(np.int8, (3, 4, 3, 3), elements=st.integers(-128, 127)))
def test_halved_weights_fit_in_seven_bits_and_keep_each_filters_sum(kernel):
    error = 2 * halve(kernel).astype(int) - kernel
    assert np.abs(halve(kernel)).max() <= 64
    assert np.abs(error).max() <= 1
    assert np.abs(error.sum((1, 2, 3))).max() <= 1


def test_a_processor_without_vnni_finds_the_same_people(tmp_path):
    picture = shared("shanghaitech/part_A/train_data/images/IMG_14.jpg")
    code = "import sys, numpy, ehnet.images as i; rows = ehnet.load(device='cpu').engine("
    code = f"import ehnet; {code}i.read_image(sys.argv[1])); numpy.save(sys.argv[2], rows)"
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", code, picture, tmp_path / "a"], env=limited, check=True)
    here, there = CpuEngine(WEIGHTS)(read_image(picture)), np.load(tmp_path / "a.npy")
    assert (there[:, 2] > 0.4).sum() == pytest.approx((here[:, 2] > 0.4).sum(), rel=0.003)
