"""What one workgroup of the kernel does, from the loops of its IR. None stands for "cannot be told"."""

from typing import Optional, Sequence  # noqa: F401 (for the functions that the export appends)


def unsigned(value: int, bits: int) -> int:
    return value % (1 << bits)


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return unsigned(value + half, bits) - half


def divide(left: int, right: int) -> int:
    """Rounds towards zero."""
    quotient = abs(left) // abs(right) if right else 0
    return quotient if (left < 0) == (right < 0) else -quotient
