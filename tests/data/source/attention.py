"""Causal attention, whose loop is in a helper. The files beside it are Triton 3.9's."""
import triton
import triton.language as tl


@triton.jit
def sweep(acc: tl.tensor, total: tl.tensor, peak: tl.tensor, q: tl.tensor, pk: tl.tensor, pv: tl.tensor, rows: tl.tensor, start: tl.tensor, end: tl.tensor, D: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr) -> tuple:
    for at in range(start, end, BN):
        keys = tl.load(pk + at * D)
        scores = tl.dot(q, keys) * 0.18
        if CAUSAL:
            scores = tl.where(rows[:, None] >= at + tl.arange(0, BN)[None, :], scores, -1.0e6)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        p = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(p, 1)
        values = tl.load(pv + at * D)
        acc = tl.dot(p.to(tl.float16), values, acc * decay[:, None])
        peak = new_peak
    return acc, total, peak


@triton.jit
def attention(q_ptr: tl.tensor, k_ptr: tl.tensor, v_ptr: tl.tensor, o_ptr: tl.tensor, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr) -> None:
    first = tl.program_id(0) * BM
    rows, cols, d = first + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, D)
    q = tl.load(q_ptr + rows[:, None] * D + d[None, :])
    pk = k_ptr + cols[None, :] * D + d[:, None]
    pv = v_ptr + cols[:, None] * D + d[None, :]
    acc, total = tl.zeros((BM, D), tl.float32), tl.zeros((BM,), tl.float32)
    peak = tl.full((BM,), float("-inf"), tl.float32)
    acc, total, peak = sweep(acc, total, peak, q, pk, pv, rows, 0, first, D, BN, False)
    acc, total, peak = sweep(acc, total, peak, q, pk, pv, rows, first, first + BM, D, BN, True)
    tl.store(o_ptr + rows[:, None] * D + d[None, :], (acc / total[:, None]).to(tl.float16))
