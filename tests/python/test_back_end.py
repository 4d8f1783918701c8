"""What-ifs are built by the user's Triton, and a script's kernel takes other tiles."""
import json

import triton
from kernels import multiply, new_gemm

SMALL = "multiply(new_gemm(), 64, 64, 128, BM=32, BN=32, BK=32, num_warps=2)"

MASKED = """
    @triton.heuristics({"EVEN": lambda args: args["K"] % args["DEPTH"] == 0})
    @triton.jit
    def masked(a, b, c, K, SIDE: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr, EVEN: tl.constexpr):
        tl.static_assert(EVEN, "K is ragged")
        rows, columns, depth = tl.arange(0, SIDE), tl.arange(0, COLUMNS), tl.arange(0, DEPTH)
        total = tl.zeros((SIDE, COLUMNS), tl.float32)
        for k in range(0, K, DEPTH):
            left = tl.load(a + rows[:, None] * K + k + depth[None, :])
            total = tl.dot(left, tl.load(b + k + depth[:, None] + columns[None, :] * K), total)
        tl.store(c + rows[:, None] * COLUMNS + columns[None, :], total)

    masked[(1, )](*operands(32, 32, 96), 96, 32, 32, 32, num_warps=1)
"""


def test_a_row_has_the_figures_of_tritons_own_compile(script, program):
    sweep = json.loads(program("sweep", script(SMALL), "--tiles", "64x32x64", "--warps", "4", "--json").stdout)
    compiled = multiply(new_gemm(), 64, 64, 128, BM=64, BN=32, BK=64, num_warps=4)

    [row] = sweep["rows"]
    assert sweep["build"] == "triton"
    assert row["lds_bytes"] == compiled.metadata.shared
    assert f".vgpr_count:     {row['vgprs']}\n" in compiled.asm["amdgcn"]
    assert sweep["best"][0].startswith('triton.Config({"BK": 64, "BM": 64, "BN": 32, ')


def test_heuristics_follow_the_tile(script, program):
    sweep = json.loads(program("sweep", script(MASKED), "--tiles", "32x32x16,32x32x64", "--verdicts", "--json").stdout)
    fits, ragged = sweep["rows"]
    assert fits["not_compiled"] is None
    assert "DEPTH=64" in ragged["not_compiled"] and "K is ragged" in ragged["not_compiled"]


def test_a_search_ends_in_tritons_builds(program):
    rules = triton.__version__
    found = program("sweep", "--gemm", "32x32x32", "--rules", rules, "--schedules", "--budget", "1", "--json")
    assert json.loads(found.stdout)["build"] == "triton"


def test_another_version_is_not_the_back_end(program):
    flags = ["sweep", "--gemm", "32x32x32", "--warps", "1", "--rules", "3.6" if triton.__version__ >= "3.7" else "3.7"]
    assert "wavepong's builds, and Triton's may rank otherwise" in program(*flags).stdout
    assert f"has Triton {triton.__version__}" in program(*flags, "--back-end", "triton", status=2).stderr
