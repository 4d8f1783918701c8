"""`capture`, and scripts as the input of other commands."""
import json

import numpy
import torch
from kernels import add
from wavepong import launches
from wavepong.keeper import Keeper


def launch_files(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*/*.launch.json"))]


def test_each_distinct_launch_is_kept_and_stays_when_the_script_fails(script, program, tmp_path):
    name = script("""
        pool = torch.arange(256.0, device="cuda")
        for _ in range(2):
            add[(1, )](pool[:64], pool[128:], float(sys.argv[1]), 64)
        print(added(pool)[128].item(), __name__)
        raise ValueError("on purpose")
    """)
    ran = program("capture", name, "-o", "out", "--", "0.5", status=2)
    assert ran.stdout == "1.5 __main__\n"
    assert 'raise ValueError("on purpose")' in ran.stderr and "runpy" not in ran.stderr and "kept 2 launches" in ran.stderr
    views, plain = launch_files(tmp_path / "out")
    assert views["args"] == [{"name": "x", "storage": "x.storage", "offset": 0},
                             {"name": "out", "storage": "x.storage", "offset": 512}, {"name": "amount", "value": 0.5}]
    assert (plain["grid"], plain["args"][0]) == ([4, 1, 1], {"name": "x", "file": "x.npy"})

    program("check", "out", "--all")
    program("run", "out", "--pick", "1", "-o", "results")
    assert numpy.load(tmp_path / "results/x.storage.npy")[127:130].tolist() == [127, 0.5, 1.5]


def test_a_large_launch_is_checked_on_a_sample_and_exported_without_being_computed(script, program, tmp_path):
    name = script("""
        a, b, c = operands(8192, 4096, 256)
        new_gemm()[(256, 128)](a, b, c, 8192, 4096, 256, 32, 32, 32, num_warps=1)
        added(c.view(-1)[:64])
    """)
    assert "computing" not in program("capture", name, "-o", "out").stderr
    large, later = launch_files(tmp_path / "out")
    assert [0, 0, 0] in large["sample"] and [255, 127, 0] in large["sample"]
    assert later["captured"] == {"uncomputed": ["x"]}
    assert "`x` lacks the result of an earlier launch" in program("explain", "out", "--pick", "add").stderr

    program("export", "out", "--pick", "gemm", "--build", "triton", "-o", "to-gpu")
    (variant, ) = json.loads((tmp_path / "to-gpu/manifest.json").read_text())["variants"]
    assert (variant["grid"], variant["answer"], variant["captured"]) == ([256, 128, 1], "sample", True)
    assert (tmp_path / "to-gpu/a.hsaco").read_bytes() == next(tmp_path.glob("out/*/gemm.hsaco")).read_bytes()


def test_check_takes_a_script_and_keeps_its_output_apart(script, program):
    name = script("""
        print("hello")
        for races in (0, 1):
            shift[(2, )](torch.zeros(128, device="cuda"), races)
    """)
    ran = program("check", name, "--all", "--json", "--arch", "gfx950", status=1)
    assert [kernel["verdict"] for kernel in json.loads(ran.stdout)["kernels"]] == ["none", "found"]
    assert "hello" in ran.stderr


def test_the_list_of_launches_tells_their_sizes_and_the_autotuners_choice(script, program):
    name = script("""
        tiles = [triton.Config({"BM": 16, "BN": 16, "BK": depth}, num_warps=1) for depth in (16, 64)]
        multiply(triton.autotune(tiles, key=[])(new_gemm()), 32, 16, 512)
    """)
    tried, chosen = program("explain", name, status=2).stderr.splitlines()[-2:]
    assert "not the autotuner's choice, grid 2, M = 32" in tried and "16×16×16" in tried
    assert "gemm.ttir  grid 2, M = 32, N = 16, K = 512" in chosen


def test_recording_keeps_the_inputs_and_leaves_the_launch_to_the_driver(tmp_path):
    x = torch.arange(64.0, device="cuda")
    keeper, passed_on = Keeper(str(tmp_path)), []
    before = launches.interception.set(lambda *launch: passed_on.append(keeper.record(*launch)))
    for _ in range(2):
        add[(1, )](x, x, 2, 64)
    launches.interception.reset(before)
    assert passed_on == [True, True]
    (kept, ) = tmp_path.glob("*/x.storage.npy")
    assert numpy.load(kept).tolist() == x.tolist() == list(range(64))
