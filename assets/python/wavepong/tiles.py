"""Runs a script up to one launch, and then gives that kernel's TTIR under other constexprs for as long as it is asked."""
from __future__ import annotations

import argparse
import inspect
import os
from typing import Any, NoReturn

import triton
from triton.backends.amd.compiler import HIPBackend
from triton.runtime.autotuner import Heuristics
from triton.runtime.jit import JITFunction

from . import capture
from .emulation import Emulation
from .program import Error
from .serving import Channel

# Smaller constexprs are switches and counts. Triton's tensors have sides that are powers of two.
SMALLEST_SIDE = 4


class ReachedTtir(BaseException):
    """Ends a compile early, with the text."""


class Call:
    """A call of a kernel, or of the `triton.heuristics` around it, with its arguments by name."""

    def __init__(self, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.callee = callee
        self.arguments = {**dict(zip(callee.arg_names, args)), **kwargs, "warmup": True}

    def possible_sides(self, kernel: JITFunction) -> dict[str, int]:
        """The constexprs that may be sides of a tile. Those that heuristics compute are not the caller's to choose."""
        sides = {}
        for parameter in kernel.params:
            default = None if parameter.default is inspect.Parameter.empty else parameter.default
            value = self.arguments.get(parameter.name, default)
            value = getattr(value, "value", value)
            if parameter.is_constexpr and type(value) is int and value >= SMALLEST_SIDE and value & (value - 1) == 0:
                sides[parameter.name] = value
        return sides

    def ttir(self, constexprs: dict[str, int]) -> str:
        try:
            self.callee.run(**{**self.arguments, **constexprs})
        except ReachedTtir as reached:
            return str(reached)
        raise Error("Triton did not compile the kernel again")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--hash", required=True)
    parser.add_argument("--arch")
    end = argv.index("--")
    options, script = parser.parse_args(argv[:end]), argv[end + 1:]

    channel = Channel.take_standard_streams()
    if not capture.has_real_gpu(options.arch):
        Emulation(options.arch, None, lambda call, is_trial: None).start()
    pause_at(options.hash, channel)
    capture.run(script)
    channel.refuse(Error("run again, the script did not make this launch, so its tile cannot be changed"))
    return 0


def pause_at(wanted_hash: str, channel: Channel) -> None:
    run_kernel, run_heuristics = JITFunction.run, Heuristics.run
    # Heuristics such as `K % BLOCK_K == 0` must be worked out again for each tile, so the call is repeated through them.
    heuristics: list[Call] = []

    def watch_heuristics(self: Heuristics, *args: Any, **kwargs: Any) -> Any:
        heuristics.append(Call(self, args, kwargs))
        try:
            return run_heuristics(self, *args, **kwargs)
        finally:
            heuristics.pop()

    def watch_kernel(self: JITFunction, *args: Any, **kwargs: Any) -> Any:
        compiled = run_kernel(self, *args, **{**kwargs, "warmup": True})
        if getattr(compiled, "hash", None) != wanted_hash:
            return run_kernel(self, *args, **kwargs)
        JITFunction.run, Heuristics.run = run_kernel, run_heuristics
        call = Call(self, args, kwargs)
        for outer in reversed(heuristics):
            if outer.callee.fn is call.callee:
                call = outer
        serve(self, call, channel)

    JITFunction.run, Heuristics.run = watch_kernel, watch_heuristics


def serve(kernel: JITFunction, call: Call, channel: Channel) -> NoReturn:
    def stop_at_ttir(module: object, *rest: object) -> NoReturn:
        raise ReachedTtir(str(module))

    HIPBackend.make_ttgir = staticmethod(stop_at_ttir)
    # A kernel that is found in a cache goes through no stage.
    triton.knobs.compilation.always_compile = True
    kernel.device_caches.clear()
    channel.reply(call.possible_sides(kernel))
    channel.serve(call.ttir)
    # The rest of the script, its `finally` blocks included, is not to run.
    os._exit(0)
