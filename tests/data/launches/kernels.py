"""Small kernels of the kinds that made-up launches must cover. Run with Triton 3.9 to write the .ttir files."""

import re
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

T = tl.tensor
B = tl.constexpr(16)


@triton.jit
def tile(base: T, rows: T, stride: T) -> T:
    return base + rows[:, None] * stride + tl.arange(0, B)[None, :]


@triton.jit
def product(a: T, b: T, rows: T, first: T, last: T, lda: T, ldb: T) -> T:
    total = tl.zeros((B, B), tl.float32)
    for k in range(first, last):
        total += tl.dot(tl.load(tile(a + k * B, rows, lda)), tl.load(tile(b, k * B + tl.arange(0, B), ldb)))
    return total


@triton.jit
def experts(a: T, b: T, c: T, tokens: T, owners: T, padded: T, K: T, valid: T, lda: T, ldb: T, lde: T, ldc: T) -> None:
    block = tl.program_id(0)
    if block * B >= tl.load(padded):
        return
    expert = tl.load(owners + block)
    if expert == -1:
        return
    rows = tl.load(tokens + block * B + tl.arange(0, B))
    total = product(a, b + expert * lde, rows, 0, K // B, lda, ldb)
    tl.store(tile(c, rows, ldc), total, mask=rows[:, None] < valid)


@triton.jit
def paged(q: T, cache: T, out: T, pages: T, lengths: T, ld_pages: T, ld_page: T, ld_sequence: T, ld_head: T) -> None:
    sequence, i = tl.program_id(0), tl.arange(0, B)
    query = tl.load(tile(q + sequence * ld_sequence, i, ld_head))
    length = tl.load(lengths + sequence)
    total = tl.zeros((B, B), tl.float32)
    for j in range(tl.cdiv(length, B)):
        page = tl.load(pages + sequence * ld_pages + j)
        total += tl.dot(query, tl.load(tile(cache + page * ld_page, i, B), mask=j * B + i[:, None] < length, other=0))
    tl.store(tile(out + sequence * ld_sequence, i, ld_head), total)


@triton.jit
def varlen(q: T, k: T, out: T, starts: T, ld: T) -> None:
    sequence, block, i = tl.program_id(0), tl.program_id(2), tl.arange(0, B)
    start = tl.load(starts + sequence)
    length = tl.load(starts + sequence + 1) - start
    if block * B >= length:
        return
    rows = block * B + i
    query = tl.load(tile(q, start + rows, ld), mask=rows[:, None] < length, other=0)
    total = tl.zeros((B, B), tl.float32)
    for j in range(0, block * B, B):
        total += tl.dot(query, tl.load(tile(k, start + j + i, ld)))
    for j in range(block * B, tl.minimum(block * B + B, length), B):
        total += tl.dot(query, tl.load(tile(k, start + j + i, ld), mask=j + i[:, None] < length, other=0))
    tl.store(tile(out, start + rows, ld), total, mask=rows[:, None] < length)


@triton.jit
def grouped(a_table: T, b_table: T, c_table: T, depths: T, strides: T, groups: T) -> None:
    for group in range(groups):
        a = tl.load(a_table + group).to(tl.pointer_type(tl.float16))
        b = tl.load(b_table + group).to(tl.pointer_type(tl.float16))
        c = tl.load(c_table + group).to(tl.pointer_type(tl.float32))
        ld, i = tl.load(strides + group), tl.arange(0, B)
        tl.store(tile(c, i, ld), product(a, b, i, 0, tl.load(depths + group) // B, ld, ld))


@triton.jit
def stream(a: T, b: T, c: T, partial: T, flags: T, K: T, ld: T) -> None:
    part, share, i = tl.program_id(0), K // B // 2, tl.arange(0, B)
    total = product(a, b, i, part * share, part * share + share, ld, ld)
    if part == 0:
        while tl.atomic_cas(flags + 1, 5, 5) != 5:
            pass
        tl.store(tile(c, i, ld), total + tl.load(tile(partial + B * B, i, B)))
    else:
        tl.store(tile(partial + part * B * B, i, B), total)
        tl.debug_barrier()
        tl.atomic_xchg(flags + part, 5)


@triton.jit
def persistent(a: T, b: T, c: T, M: T, N: T, K: T, lda: T, ldb: T, ldc: T) -> None:
    tl.assume(K // B > 1)
    for index in range(tl.program_id(0), M // B * (N // B), 304):
        rows, column = index // (N // B) * B + tl.arange(0, B), index % (N // B) * B
        tl.store(tile(c + column, rows, ldc), product(a, b + column, rows, 0, K // B, lda, ldb))


@triton.jit
def guarded(a: T, b: T, c: T, mode: T, K: T, ld: T) -> None:
    if (mode == 7) & (tl.program_id(1) == 5):
        tl.store(tile(c, tl.arange(0, B), ld), product(a, b, tl.arange(0, B), 0, K // B, ld, ld))


@triton.jit
def strided(x: T, out: T, gap: T, ld_token: T, ld_head: T, ld_column: T) -> None:
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, B)[None, :]
    value = tl.load(x + rows * B + columns)
    at = out + rows // 4 * ld_token + rows % 4 * ld_head + columns * ld_column
    tl.store(at, value + 1)
    tl.store(at + gap, value - 1)


@triton.jit
def hinted(x: T, out: T, period: T) -> None:
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, tl.load(x + tl.max_contiguous(tl.multiple_of(i % period, 256), 256)))


@triton.jit
def backwards(a: T, b: T, c: T, depth: T, ld: T) -> None:
    """Reads before the start of `a` from its fifth trip on."""
    total, i = tl.zeros((B, B), tl.float32), tl.arange(0, B)
    for k in range(tl.load(depth)):
        total += tl.dot(tl.load(tile(a, (3 - k) * B + i, ld)), tl.load(tile(b, k * B + i, ld)))
    tl.store(tile(c, i, ld), total)


@triton.jit
def rebased(x: T, out: T, ids: T) -> None:
    """Is right for ids from ten million on."""
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + (tl.load(ids + i) - 10_000_000)))


def type_of(name: str) -> str:
    if name in ("a", "b", "q", "k", "cache"):
        return "*fp16"
    if name in ("c", "out", "partial", "x"):
        return "*fp32"
    if name in "tokens owners padded pages lengths starts depths strides flags depth ids".split():
        return "*i32"
    return "*i64" if name.endswith("_table") else "i32"


def main() -> None:
    for kernel in (experts, paged, varlen, grouped, stream, persistent, guarded, strided, hinted, backwards, rebased):
        signature = {name: type_of(name) for name in kernel.arg_names}
        unaligned = ("groups", "mode", "ld_column", "valid")
        hints = {(n, ): [["tt.divisibility", 16]] for n, name in enumerate(signature) if name not in unaligned}
        source = ASTSource(kernel, signature, {}, hints)
        text = triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": 1}).asm["ttir"]
        text = re.sub(r'^#loc.*\n| loc\((?:[^()]|\([^()]*\))*\)', "", text, flags=re.MULTILINE)
        (Path(__file__).parent / f"{kernel.__name__}.ttir").write_text(text)


if __name__ == "__main__":
    main()
