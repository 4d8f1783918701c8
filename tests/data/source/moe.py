"""An MoE GEMM with a mask on its rows and one along K. experts.ttir is Triton 3.9's."""
import triton
import triton.language as tl


@triton.jit
def experts(x_ptr: tl.tensor, w_ptr: tl.tensor, out_ptr: tl.tensor, gate_ptr: tl.tensor, order_ptr: tl.tensor, expert_ptr: tl.tensor, padded_ptr: tl.tensor, N: tl.tensor, K: tl.tensor, tokens: tl.tensor,
            BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, TOP: tl.constexpr) -> None:
    block = tl.program_id(0)
    if block * BM >= tl.load(padded_ptr):
        return
    slots = tl.load(order_ptr + block * BM + tl.arange(0, BM)).to(tl.int64)
    real = slots < tokens
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    px = x_ptr + (slots[:, None] // TOP) * K + depth[None, :]
    pw = w_ptr + tl.load(expert_ptr + block).to(tl.int64) * N * K + cols[None, :] * K + depth[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, tl.cdiv(K, BK)):  # noqa: PIE808
        acts = tl.load(px,
                       mask=real[:, None] & (depth[None, :] < K - k * BK),
                       other=0.0)
        weights = tl.load(pw, mask=depth[:, None] < K - k * BK, other=0.0)
        acc += tl.dot(acts, weights)
        px += BK
        pw += BK
    acc *= tl.load(gate_ptr + slots, mask=real, other=0.0)[:, None]
    tl.store(out_ptr + slots[:, None] * N + cols[None, :], acc.to(tl.float16), mask=real[:, None])
