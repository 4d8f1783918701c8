"""The kernel's element types in NumPy, and how close an answer must be."""

import ctypes

import numpy as np

NATIVE = {"i1": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
# Mantissa bits, exponent bias, and the codes that are not finite.
FP8 = {
    "f8E4M3FN": (3, 7, [0x7F, 0xFF]),
    "f8E5M2": (2, 15, [*range(0x7C, 0x80), *range(0xFC, 0x100)]),
    "f8E4M3FNUZ": (3, 8, [0x80]),
    "f8E5M2FNUZ": (2, 16, [0x80]),
}
# The error allowed, as a share of each value. Integers must be exact.
TOLERANCE = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 1e-3, "f64": 1e-9, **dict.fromkeys(FP8, 0.25)}


def fp8_table(mantissa_bits, bias, not_finite):
    codes = np.arange(256)
    exponent, fraction = (codes & 0x7F) >> mantissa_bits, codes % 2**mantissa_bits / 2**mantissa_bits
    table = np.where(codes < 128, 1, -1) * (fraction + (exponent > 0)) * 2.0**(np.maximum(exponent, 1) - bias)
    table[not_finite] = np.nan
    return table


def elements(array, element):
    """The buffer as a flat array with one item for each element."""
    return array.ravel(order="K").view(NATIVE.get(element, "u2" if element == "bf16" else "u1"))


def numbers(array, element):
    """The values that a buffer's bits stand for."""
    flat = elements(array, element)
    if element == "bf16":
        return (flat.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    if element in FP8:
        return fp8_table(*FP8[element])[flat]
    return flat.astype(np.float64) if flat.dtype.kind == "f" else flat


def differing(one, other, element):
    """Which elements of two buffers have different bits."""
    bits = f"u{elements(one, element).itemsize}"
    return elements(one, element).view(bits) != elements(other, element).view(bits)


def relocated(array, moves):
    """A copy in which the 64-bit words that point into a (start, new start, bytes) of `moves` have moved with it."""
    moved = array.copy()
    raw = moved.reshape(-1).view(np.uint8)
    words = raw[:raw.size // 8 * 8].view(np.uint64)
    before = words.copy()
    # Where one storage ends at the start of the next, the later one wins.
    for start, to, length in sorted(moves):
        inside = (before >= np.uint64(start)) & (before <= np.uint64(start + length))
        words[inside] = before[inside] - np.uint64(start) + np.uint64(to)
    return moved


def scalar(bits, element):
    """A scalar argument, from its bits, at the width of its type."""
    size = elements(np.zeros(8, np.uint8), element).itemsize
    return ctypes.create_string_buffer((bits % 256**size).to_bytes(size, "little"), size)


def typical_magnitude(written):
    """A median that a fill value cannot move, however many elements hold it."""
    magnitudes = np.sort(np.abs(written[np.isfinite(written) & (written != 0)]))
    if not magnitudes.size:
        return 0
    distinct = np.unique(magnitudes)
    return min(magnitudes[(magnitudes.size - 1) // 2], distinct[(distinct.size - 1) // 2])


def count_wrong(got, wanted, element, tolerance=None, before=None):
    """`before` is the buffer before the launch. What the kernel leaves as it was says nothing of its rounding."""
    share = TOLERANCE.get(element, 0) if tolerance is None else tolerance
    right = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    if share:
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        # A sum that cancels keeps the rounding errors of its terms, so a small value has a floor under its allowance.
        written = wanted if before is None else wanted[wanted != before]
        floor = min(8 * share, max(share, 1 / 16)) * typical_magnitude(written)
        with np.errstate(invalid="ignore", over="ignore"):
            right |= np.isfinite(wanted) & (np.abs(got - wanted) <= np.maximum(share * np.abs(wanted), floor))
    return int(np.count_nonzero(~right))
