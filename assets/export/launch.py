#!/usr/bin/env python3
"""Loads the exported kernels through HIP, checks their answers, and times them."""

import argparse
import ctypes
import json
import runpy
import statistics
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

try:
    import numpy as np
except ImportError:
    print("error: the launcher needs NumPy: python3 -m pip install numpy", file=sys.stderr)
    sys.exit(2)

import hip
import values
from gemm import DIMENSIONS, CannotResize, Gemm, executed, in_whole_tiles, sizes_of

HERE = Path(__file__).resolve().parent
DEFAULT_SIZE = (4096, 4096, 4096)


class WrongAnswer(Exception):
    pass


@dataclass
class Argument:
    """A buffer (`array`, and `expected` if the kernel writes it), a scalar (`bits`) or a `view` into a storage."""
    name: str
    element: str
    bits: int = 0
    array: object = None
    expected: object = None
    view: object = None
    address: int = 0
    holds_addresses: bool = False


@dataclass
class Launch:
    grid: list
    args: list
    storages: list

    def buffers(self):
        return [arg for arg in self.args + self.storages if arg.array is not None]


def read_argument(entry):
    array, expected = (np.load(HERE / entry[key]) if key in entry else None for key in ("file", "expected"))
    return Argument(entry["name"], entry["type"], entry.get("bits", 0), array, expected, entry.get("view"),
                    entry.get("address", 0), entry.get("holds_addresses", False))


class Variant:
    """One kernel on the device, with the launch that it is bound to."""

    def __init__(self, device, entry):
        self.device, self.label, self.tiling = device, entry["label"], entry.get("tiling")
        self.name, self.work = entry["description"], runpy.run_path(str(HERE / entry["work"]))
        metadata = json.loads((HERE / entry["metadata"]).read_text(encoding="utf-8"))
        self.threads, self.lds_bytes = metadata["num_warps"] * metadata["warp_size"], metadata["shared"]
        self.cooperative = metadata.get("launch_cooperative_grid", False)
        self.function = device.load((HERE / entry["hsaco"]).read_bytes(), metadata["name"])
        self.buffers = {}
        self.answer, self.captured = entry["answer"], entry["captured"]
        self.bind(Launch(entry["grid"], *([read_argument(arg) for arg in entry[key]] for key in ("args", "storages"))))

    def bind(self, launch):
        for pointer in self.buffers.values():
            self.device.free(pointer)
        self.launch = launch
        self.buffers = {arg.name: self.device.upload(arg.array) for arg in launch.buffers()}
        # For each storage, where the exported addresses have it, where the GPU has it, and its bytes.
        self.moves = [(arg.address, self.buffers[arg.name].value, arg.array.nbytes) for arg in launch.storages]
        for arg in launch.storages:
            if arg.holds_addresses:
                self.device.copy(self.buffers[arg.name], values.relocated(arg.array, self.moves))
        self.values = [self.value(arg) for arg in launch.args]
        # Triton's launch ABI ends with two scratch pointers, which these kernels do not use.
        self.values += [ctypes.c_void_p(), ctypes.c_void_p()]

    def run(self, times=1):
        for _ in range(times):
            self.device.launch(self.function, self.launch.grid, self.threads, self.lds_bytes, self.values,
                               self.cooperative)

    def value(self, arg):
        if arg.view:
            storage, offset = arg.view
            return ctypes.c_void_p(self.buffers[storage].value + offset)
        return self.buffers[arg.name] if arg.name in self.buffers else values.scalar(arg.bits, arg.element)

    def read(self, name):
        arg = next(arg for arg in self.launch.buffers() if arg.name == name)
        array = self.device.download(self.buffers[name], np.empty_like(arg.array))
        if arg.holds_addresses:
            return values.relocated(array, [(to, start, length) for start, to, length in self.moves])
        return array

    def check(self, tolerance):
        self.run()
        total = 0
        for arg in self.launch.buffers():
            if self.answer == "unknown" or self.answer == "sample" and arg.expected is None:
                continue
            arrays = [arg.array, arg.array if arg.expected is None else arg.expected, self.read(arg.name)]
            if self.answer == "sample":
                written = values.differing(arg.array, arg.expected, arg.element)
                arrays = [values.elements(array, arg.element)[written] for array in arrays]
            before, wanted, got = (values.numbers(array, arg.element) for array in arrays)
            wrong = values.count_wrong(got, wanted, arg.element, tolerance, before)
            if wrong:
                raise WrongAnswer(f"{self.label}: {wrong} of {wanted.size} values of {arg.name} are wrong "
                                  f"[{self.name}]")
            total += 0 if arg.expected is None else wanted.size
        if self.answer == "whole":
            print(f"{self.label}: all {total} values are right [{self.name}]")
        elif total:
            print(f"{self.label}: the {total} values that a sample of the workgroups writes are right [{self.name}]")
        else:
            print(f"{self.label}: not checked, since a sample of the workgroups gives no final values [{self.name}]")

    def check_product(self, gemm, size, tolerance, count):
        self.run()
        if count is not None and count < 2 * size["M"] * size["N"] * size["K"]:
            print(f"{self.label}: not checked at this size, since the kernel computes only a part of A @ B")
            return
        if not gemm.transposed:
            print(f"{self.label}: not checked at this size, since the kernel computes more than A @ B")
            return
        arrays = {role: self.read(gemm.matrices[role].name) for role in DIMENSIONS}
        wrong = gemm.wrong_samples(arrays, size, gemm.transposed, {}, tolerance)
        if wrong:
            raise WrongAnswer(f"{self.label}: {wrong} sampled values are wrong at this size")
        print(f"{self.label}: the sampled values are right at this size")


def resize(variants, options):
    """Binds every variant to a GEMM of the size to time, if it can, and returns the operations of each."""
    if variants[0].captured and not options.size:
        print("timing the captured launch, on a grid of {} x {} x {}".format(*variants[0].launch.grid))
        return [operations(variant) for variant in variants]
    size = dict(zip("MNK", options.size or DEFAULT_SIZE))
    try:
        gemms = [Gemm(variant.launch, variant.tiling, variant.work) for variant in variants]
        launches = [gemm.resized(size, options.programs) for gemm in gemms]
    except CannotResize as reason:
        if options.size:
            raise
        print(f"timing the exported launch: {reason}")
        return [operations(variant) for variant in variants]
    print("timing M={M} N={N} K={K}".format(**size))
    counts = []
    for variant, gemm, launch in zip(variants, gemms, launches):
        variant.bind(launch)
        counts.append(operations(variant))
        variant.check_product(gemm, size, options.tolerance, counts[-1])
    return counts


def operations(variant):
    """The operations of the dots. The padding of edge tiles does not count, where they make up one product."""
    size = sizes_of(variant.launch, variant.tiling)
    if not size:
        return executed(variant.launch, variant.work) if variant.captured else None
    count, product = executed(variant.launch, variant.work), 2 * size["M"] * size["N"] * size["K"]
    if count is None:
        print(f"{variant.label}: no rate, since the kernel's work cannot be told from its arguments")
    elif count == in_whole_tiles(size, variant.tiling):
        return product
    else:
        print(f"{variant.label}: the rate counts the kernel's own {count} operations; 2 M N K would be {product}")
    return count


def measure(variants, options):
    """The variants take turns, so that a drifting clock costs each the same."""
    for variant in variants:
        variant.run(options.warmup)
    rounds = [[variant.device.milliseconds(lambda: variant.run(options.launches)) / options.launches
               for variant in variants] for _ in range(options.rounds)]
    return list(zip(*rounds))


def report(variants, samples, counts):
    medians = [statistics.median(times) for times in samples]
    for variant, times, median, count in zip(variants, samples, medians, counts):
        rate = f", {count / median / 1e9:.4g} TFLOPS" if count and median else ""
        print(f"{variant.label}: {median:.4f} ms (from {min(times):.4f} to {max(times):.4f}){rate} [{variant.name}]")
    for variant, median in zip(variants[1:], medians[1:]):
        if medians[0]:
            print(f"ratio of times, {variant.label} / {variants[0].label}: {median / medians[0]:.3f}")
    if variants[0].device.times_include_host:
        print("the GPU may have waited for Python between launches, so a short kernel's time is too high")


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_options(labels):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--size", type=positive, nargs=3, metavar=("M", "N", "K"), help="the GEMM to time (as captured, or 4096 each)")
    add("--programs", type=positive, help="workgroups of a persistent GEMM (as exported)")
    add("--only", choices=labels, help="run one variant")
    add("--check-only", action="store_true", help="check the answer and time nothing")
    add("--tolerance", type=float, help="error allowed, as a share of each value (by type)")
    add("--warmup", type=int, default=20, help="launches before timing (%(default)s)")
    add("--rounds", type=positive, default=9, help="timed rounds, of which the median counts (%(default)s)")
    add("--launches", type=positive, default=20, help="launches in a round (%(default)s)")
    add("--device", type=int, default=0, help="the GPU's index (%(default)s)")
    add("--hip-library", help="the path of libamdhip64.so")
    return parser.parse_args()


def main():
    sys.stdout.reconfigure(errors="backslashreplace")
    entries = json.loads((HERE / "manifest.json").read_text(encoding="utf-8"))["variants"]
    options = parse_options([entry["label"] for entry in entries])
    device = hip.Device(options.device, options.hip_library)
    variants = [Variant(device, entry) for entry in entries if options.only in (None, entry["label"])]
    for variant in variants:
        variant.check(options.tolerance)
    if not options.check_only:
        counts = resize(variants, options)
        report(variants, measure(variants, options), counts)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # Python's own status for any of these would read as a wrong answer.
        is_expected = isinstance(error, (WrongAnswer, CannotResize, hip.HipError, OSError))
        print(f"error: {error}" if is_expected else traceback.format_exc(), file=sys.stderr)
        sys.exit(1 if isinstance(error, WrongAnswer) else 2)
