"""`wavepong.prune` above the autotuner."""
import pytest
import torch
import triton
import wavepong
from kernels import multiply, new_gemm, shift


def test_only_the_best_configurations_that_can_launch_are_timed():
    choices = [(16, 2048, 8), (64, 16, 1), (16, 64, 1), (16, 32, 1)]
    configs = [triton.Config({"BM": side, "BN": side, "BK": depth}, num_warps=warps) for side, depth, warps in choices]
    kernel = wavepong.prune(keep=2)(triton.autotune(configs, key=["M"])(new_gemm()))
    multiply(kernel, 64, 64, 512)
    assert set(kernel.configs_timings) == set(configs[2:])


def racing(*choices):
    return wavepong.prune()(triton.autotune([triton.Config({"RACES": races}) for races in choices], key=[])(shift))


def test_a_configuration_that_races_is_dropped_without_being_run():
    x = torch.zeros(128, device="cuda")
    kernel = racing(1, 0)
    with pytest.warns(wavepong.WavepongWarning, match="dropped for a fault(.|\n)*RACES: 1"):
        kernel[(2, )](x)
    assert kernel.best_config.kwargs == {"RACES": 0} and x.eq(1).all()


def test_it_is_an_error_if_every_configuration_races():
    with pytest.raises(wavepong.Error, match="every configuration of shift"):
        racing(1, 3)[(2, )](torch.zeros(128, device="cuda"))
