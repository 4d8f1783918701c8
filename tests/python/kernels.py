"""Kernels for the tests, and the host code that launches them."""
import torch
import triton
import triton.language as tl


@triton.jit
def add(x, out, amount, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + at, tl.load(x + at) + amount)


def added(x, amount=1):
    out = torch.empty_like(x)
    add[(x.numel() // 64, )](x, out, amount, 64)
    return out


@triton.jit
def shift(x, RACES: tl.constexpr):
    """With RACES, each workgroup reads what its neighbour writes."""
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(x + at, tl.load(x + (at + 64 * RACES) % 128) + 1)


def new_gemm():
    """A kernel of its own, so that one test's decorators do not reach another's."""

    @triton.jit
    def gemm(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
        rows = tl.program_id(0) * BM + tl.arange(0, BM)
        columns = tl.program_id(1) * BN + tl.arange(0, BN)
        depth = tl.arange(0, BK)
        from_a = a + (rows % M)[:, None] * K + depth[None, :]
        from_b = b + depth[:, None] + columns[None, :] * K
        total = tl.zeros((BM, BN), tl.float32)
        for _ in range(0, K, BK):
            total = tl.dot(tl.load(from_a), tl.load(from_b), total)
            from_a += BK
            from_b += BK
        tl.store(c + rows[:, None] * N + columns[None, :], total, mask=rows[:, None] < M)

    return gemm


def operands(M, N, K):
    a, b = (torch.randint(-3, 4, (rows, K), device="cuda", dtype=torch.float16) for rows in (M, N))
    return a, b, torch.empty(M, N, device="cuda")


def multiply(kernel, M, N, K, **options):
    """Launches a GEMM, asserts that its product is right, and returns what Triton compiled."""
    a, b, c = operands(M, N, K)
    compiled = kernel[lambda meta: (triton.cdiv(M, meta["BM"]), N // meta["BN"])](a, b, c, M, N, K, **options)
    assert torch.equal(c, a.float() @ b.float().t())
    return compiled
