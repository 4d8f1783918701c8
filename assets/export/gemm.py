"""Recognises a launch as a GEMM, and makes the same launch at another size."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np

import values

DIMENSIONS = {"a": "MK", "b": "KN", "c": "MN"}
STRIDE = re.compile(r"ld([abc])|stride_?([abc])[mnk]?|([abc])_?stride", re.IGNORECASE)
SAMPLES = 64


class CannotResize(Exception):
    pass


def inner(role, transposed):
    """The dimension along which a matrix is contiguous."""
    return DIMENSIONS[role][not transposed[role]]


def sizes_of(launch, tiling):
    """M, N and K, if the kernel has a single kind of dot and arguments of those names."""
    scalars = {arg.name.upper(): arg.bits for arg in launch.args if arg.array is None}
    return {name: scalars[name] for name in "MNK"} if tiling and scalars.keys() >= set("MNK") else None


def tiles_along(size, tiling, names):
    return [-(-size[name] // step) for name, step in zip("MNK", tiling["tile"]) if name in names]


def counts(launch, count):
    """What a function of the kernel's work.py gives for each workgroup."""
    arguments = [arg.bits for arg in launch.args]
    return (count(arguments, ids, launch.grid) for ids in itertools.product(*map(range, launch.grid)))


def executed(launch, work):
    """The operations of the dots that a launch executes, or None if they depend on the data."""
    each = list(counts(launch, work["operations"]))
    return None if None in each else sum(each)


def in_whole_tiles(size, tiling):
    """The operations that one product takes, with the padding of its edge tiles."""
    return 2 * math.prod(tiles_along(size, tiling, "MNK")) * math.prod(tiling["tile"])


def strided_matrix(arg):
    """The matrix whose rows or columns a scalar steps over, going by its name."""
    match = STRIDE.fullmatch(arg.name)
    return match[match.lastindex].lower() if match and arg.array is None and arg.bits != 1 else None


class Gemm:
    """The part that each argument of a launch plays in C = A @ B."""

    def __init__(self, launch, tiling, work):
        self.launch, self.tiling, self.size = launch, tiling, sizes_of(launch, tiling)
        self.work = work
        if launch.storages:
            raise CannotResize("its arguments are views, or hold addresses")
        inputs = [arg for arg in launch.args if arg.array is not None and arg.expected is None]
        outputs = [arg for arg in launch.args if arg.expected is not None]
        if not self.size or len(inputs) < 2 or len(outputs) != 1:
            raise CannotResize("it is not a GEMM with one output and arguments named M, N and K")
        self.matrices = {"a": inputs[0], "b": inputs[1], "c": outputs[0]}
        self.strides = {strided_matrix(arg): arg.bits for arg in launch.args if strided_matrix(arg)}
        orientations = (dict(zip("abc", flags)) for flags in itertools.product((False, True), repeat=3))
        # None for a kernel that computes more than the product, such as a bias or an activation.
        self.transposed = next(filter(self.gives_the_answer, orientations), None)

    def gives_the_answer(self, transposed):
        arrays = {role: arg.array if arg.expected is None else arg.expected for role, arg in self.matrices.items()}
        try:
            return self.wrong_samples(arrays, self.size, transposed, self.strides) == 0
        except IndexError:
            return False

    def wrong_samples(self, arrays, size, transposed, strides, tolerance=None):
        """Compares a lattice of C's elements with NumPy's product."""
        def part(role, rows, columns):
            element, stride = self.matrices[role].element, strides.get(role, size[inner(role, transposed)])
            rows = rows[:, None]
            offsets = rows + columns * stride if transposed[role] else rows * stride + columns
            picked = values.elements(arrays[role], element)[offsets]
            return values.numbers(picked, element).astype(np.float64).reshape(offsets.shape)

        rows, columns = (np.linspace(0, size[name] - 1, SAMPLES).astype(int) for name in "MN")
        ks = np.arange(size["K"])
        product = part("a", rows, ks) @ part("b", ks, columns)
        return values.count_wrong(part("c", rows, columns), product, self.matrices["c"].element, tolerance)

    def stride(self, role, size):
        """Where the matrix's order is unknown, its longer side is safe for both."""
        return size[inner(role, self.transposed)] if self.transposed else max(size[name] for name in DIMENSIONS[role])

    def length(self, role, size):
        rows, columns = (size[name] for name in DIMENSIONS[role])
        return max(rows, columns)**2 if role in self.strides and not self.transposed else rows * columns

    def resized(self, size, programs=None):
        for name, step in zip("MNK", self.tiling["tile"]):
            if size[name] % step and self.size[name] % step == 0:
                raise CannotResize(f"{name} must be a multiple of the tile's {step}")
            if size[name] % 16 and self.size[name] % 16 == 0:
                raise CannotResize(f"{name} must be a multiple of 16")
        if max(self.length(role, size) for role in DIMENSIONS) >= 2**30:
            raise CannotResize("a matrix of 2^30 elements or more may overflow the kernel's 32-bit offsets")
        args = [self.scalar(arg, size) if arg.array is None else self.buffer(arg, size) for arg in self.launch.args]
        return replace(self.launch, grid=self.grid(size, programs, args), args=args)

    def scalar(self, arg, size):
        if arg.name.upper() in size:
            return replace(arg, bits=size[arg.name.upper()])
        if strided_matrix(arg):
            return replace(arg, bits=self.stride(strided_matrix(arg), size))
        if arg.element.startswith("i") and arg.bits > 1:
            raise CannotResize(f"cannot tell how {arg.name} changes with the size")
        return arg

    def buffer(self, arg, size):
        flat = values.elements(arg.array, arg.element)
        role = next((role for role, matrix in self.matrices.items() if matrix is arg), None)
        if role:
            length = self.length(role, size)
        elif flat.size in (self.size["M"], self.size["N"]):
            length = max(size["M"], size["N"])
        else:
            raise CannotResize(f"cannot tell how {arg.name} grows with the size")
        if role == "c":
            return replace(arg, array=np.zeros(length, flat.dtype), expected=None)
        return replace(arg, array=np.random.default_rng(length).choice(flat, length))

    def grid(self, size, programs, args):
        if self.tiling["persistent"]:
            return [programs or self.launch.grid[0], 1, 1]

        def grids(size):
            down, across = (-(-size[name] // step) for name, step in zip("MN", self.tiling["tile"]))
            return [[down, across, 1], [across, down, 1]] if self.tiling["axes"] > 1 else [[down * across, 1, 1]]

        if self.tiling["axes"] == 1:
            # A kernel that steps from tile to tile by a constant needs just that many workgroups. More repeat tiles.
            needed = self.workgroups_to_cover(replace(self.launch, grid=grids(size)[0], args=args), size)
            if needed and self.workgroups_to_cover(self.launch, self.size):
                return [needed, 1, 1]
        for old, new in zip(grids(self.size), grids(size)):
            if old == self.launch.grid:
                return new
        raise CannotResize("the grid is not one workgroup for each tile of C")

    def workgroups_to_cover(self, launch, size):
        """How many of the first workgroups together store as many tiles as C has, if any number does."""
        one_tile = dict(size, M=self.tiling["tile"][0], N=self.tiling["tile"][1])
        arguments = [one_tile.get(arg.name.upper(), arg.bits) for arg in launch.args]
        for_one_tile = self.work["stored_elements"](arguments, [0, 0, 0], [1, 1, 1])
        if not for_one_tile:
            return None
        left = for_one_tile * math.prod(tiles_along(size, self.tiling, "MN"))
        for number, stored in enumerate(counts(launch, self.work["stored_elements"]), 1):
            left -= stored
            if left == 0:
                return number
        return None
