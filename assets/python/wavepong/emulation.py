"""Runs a program's launches in the emulator, as if the machine had an AMD GPU."""
from __future__ import annotations

from typing import Callable, Sequence

import torch
from triton.compiler.compiler import CompiledKernel

from . import gpu
from .bridge import bridge
from .clock import Clock
from .launches import INDEX_TYPES, CaughtCall, handle_launches
from .results import CHEAP_STEPS, results
from .tensors import GpuTensors

DEFAULT_ARCH = "gfx942"


class Emulation:
    def __init__(self, arch: str | None, max_steps: int | None, watch: Callable[[CaughtCall, bool], None],
                 needs_every_input: bool = False) -> None:
        """`watch` sees each launch before it runs, and whether the autotuner is only trying it.

        Unless `needs_every_input`, a launch that it sees may lack the result of a large one before it.
        """
        self._card = gpu.describe(arch or DEFAULT_ARCH)
        self._max_steps, self._watch, self._needs_every_input = max_steps, watch, needs_every_input
        self._clock = Clock(self._card.name)
        self._tensors = GpuTensors()
        self._steps: dict[str, int] = {}

    def start(self) -> None:
        """There is no way back, since the program will hold tensors that claim to be on the GPU."""
        gpu.install(self._card, self._clock)
        self._clock.install()
        self._tensors.install()
        handle_launches(self._launch)

    def _launch(self, compiled: CompiledKernel, grid: Sequence[int], values: Sequence[object]) -> bool:
        may_defer = self._tensors.sees_every_read()
        with bridge.lock, torch._C.DisableTorchFunction():
            call = CaughtCall(compiled, grid, values)
            call.max_steps = self._max_steps
            call.complete(results.settle)
            # A storage that cannot be resized shares its memory with NumPy or the like.
            may_defer = may_defer and all(storage.resizable() for storage in call.storages)
            is_redundant = may_defer and results.would_change_nothing(call)
            if not is_redundant:
                self._settle_inputs(call, everything=not may_defer and not self._clock.is_in_trial)
            call.add_tables_to_key()
            self._watch(call, self._clock.is_in_trial)
            self._clock.count(call)
            if not is_redundant and not self._clock.is_in_trial:
                self._run(call, may_defer)
        return False

    def _settle_inputs(self, call: CaughtCall, everything: bool) -> None:
        for index, (buffer, storage) in enumerate(zip(call.launch.storages, call.storages)):
            if everything:
                results.settle(storage)
            elif results.is_waiting(storage):
                is_needed = buffer.is_read and (self._needs_every_input or buffer.element in INDEX_TYPES)
                if is_needed or results.is_cheap_to_settle(storage):
                    results.settle(storage)
                elif buffer.is_read:
                    call.uncomputed += call.launch.names_of(index)

    def _run(self, call: CaughtCall, may_defer: bool) -> None:
        is_new = call.key not in self._steps
        if is_new:
            self._steps[call.key] = call.ask("steps")["steps"]
        steps = self._steps[call.key]
        # A small launch runs at once, so that its fault is raised at its own line. A repeat is often only timed.
        is_prompt = is_new and steps <= CHEAP_STEPS and not any(map(results.is_waiting, call.storages))
        if may_defer and not is_prompt:
            results.defer(call, steps)
            return
        for buffer, storage in zip(call.launch.storages, call.storages):
            if buffer.is_written:
                results.settle(storage)
        results.compute_now(call, steps)
