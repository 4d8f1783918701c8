"""Plans and mends inside Triton's compile."""
import json
import warnings
from pathlib import Path

import pytest
import triton
import wavepong
from kernels import multiply, new_gemm
from wavepong.launches import metadata_file

TILE = {"BM": 64, "BN": 64, "BK": 32}
TWO_CLUSTERS = {"BM": 256, "BN": 128, "BK": 64, "num_warps": 8}
PLAN = {"plan_version": 1, "loops": [{"loop": 1, "offset": 0, "clusters": [
    {"members": ["load a", "load b", "read a", "read b"]},
    {"priority": 3, "members": ["dot"], "barrier": "fenced"},
    {"members": ["write a", "write b"]},
]}]}


@pytest.fixture
def plan_file(tmp_path):
    def write(plan):
        (tmp_path / "gemm.plan.json").write_text(json.dumps(plan))
        return tmp_path / "gemm.plan.json"

    return write


def has_the_plan(compiled):
    return "s_setprio 3" in compiled.asm["amdgcn"]


@pytest.mark.filterwarnings("error::wavepong.WavepongWarning")
def test_a_plan_reaches_every_specialisation_and_no_other_kernel(plan_file):
    plain = multiply(new_gemm(), 64, 64, 128, **TILE)
    planned = wavepong.plan(plan_file(PLAN))(triton.heuristics({})(new_gemm()))
    assert has_the_plan(multiply(planned, 64, 64, 128, **TILE))
    assert has_the_plan(multiply(planned, 33, 64, 96, **TILE))
    again = multiply(new_gemm(), 64, 64, 128, **TILE)
    assert again.hash == plain.hash and not has_the_plan(again)

    edited = json.loads(json.dumps(PLAN).replace('"priority": 3', '"priority": 2'))
    assert "s_setprio 2" in multiply(wavepong.plan(plan_file(edited))(planned), 64, 64, 128, **TILE).asm["amdgcn"]


def test_a_plan_that_does_not_fit_warns_once_even_from_the_cache(plan_file):
    misfit = plan_file(json.loads(json.dumps(PLAN).replace("load b", "load bias")))
    for _ in range(2):
        kernel = wavepong.plan(misfit)(new_gemm())
        with pytest.warns(wavepong.WavepongWarning, match="gemm keeps Triton's own schedule.*load bias") as caught:
            assert not any(has_the_plan(multiply(kernel, M, 64, 128, **TILE)) for M in (64, 33))
        assert sum(warning.category is wavepong.WavepongWarning for warning in caught) == 1


def test_a_plan_that_would_race_is_refused_or_mended(plan_file, program):
    racy = plan_file(json.loads(program("plan", "sample:two-cluster", "--rules", "3.5").stdout))
    with pytest.warns(wavepong.WavepongWarning, match="would race"):
        multiply(wavepong.plan(racy)(new_gemm()), 256, 128, 256, **TWO_CLUSTERS)
    with warnings.catch_warnings():
        warnings.simplefilter("error", wavepong.WavepongWarning)
        mended = multiply(wavepong.plan(racy, mend=True)(new_gemm()), 256, 128, 256, **TWO_CLUSTERS)
    assert mended.metadata.wavepong_rescheduled
    program("check", str(Path(metadata_file(mended)).with_suffix(".ttgir")), "--build", "triton")


@pytest.mark.skipif(not triton.__version__.startswith("3.5"), reason="this schedule races in Triton 3.5")
def test_capture_mends_tritons_own_race(script, program):
    name = script(f"multiply(new_gemm(), 256, 128, 256, **{TWO_CLUSTERS})")
    program("check", name, "--build", "triton", status=1)
    program("capture", name, "--mend", "-o", "mended")
    program("check", "mended")


def test_a_mend_leaves_a_sound_kernel_as_it_is():
    mended, plain = (multiply(kernel, 64, 64, 128, **TILE) for kernel in (wavepong.mend(new_gemm()), new_gemm()))
    assert mended.asm["ttgir"] == plain.asm["ttgir"]


def test_capture_gives_a_plan_to_the_kernels_with_dots(plan_file, script, program, tmp_path):
    name = script(f'multiply(new_gemm(), 64, 64, 128, **{TILE}); added(torch.zeros(64, device="cuda"))')
    assert "own schedule" not in program("capture", name, "--plan", str(plan_file(PLAN)), "-o", "out").stderr
    assert "s_setprio 3" in next(tmp_path.glob("out/*/gemm.amdgcn")).read_text()
    assert "priority 3" in program("plan", "out", "--pick", "gemm").stdout


def test_a_file_that_is_no_plan_is_an_error_at_once(plan_file):
    with pytest.raises(wavepong.Error, match="it is no plan"):
        wavepong.plan(plan_file({}))
    with pytest.raises(wavepong.Error, match="cannot read the plan .*tests/python/missing.json"):
        wavepong.plan("missing.json")
    with pytest.raises(TypeError, match="above @triton.jit"):
        wavepong.mend(lambda: None)
