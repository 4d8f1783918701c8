"""Keeps each distinct launch in a folder."""
from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Sequence

import torch
from triton.compiler.compiler import CompiledKernel

from .bridge import bridge
from .launches import CaughtCall, metadata_file
from .program import Error, say

KEY_DIGITS = 8
MOST_LISTED = 20


@dataclass
class Kept:
    folder: str
    grid: list[int]
    is_only_tried: bool
    uncomputed: list[str]


class Keeper:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._kept: dict[str, Kept] = {}
        self._without_arguments: set[str] = set()

    def keep(self, call: CaughtCall, is_trial: bool = False) -> None:
        kept = self._kept.get(call.key)
        if kept is None or (kept.is_only_tried and not is_trial):
            uncomputed = call.uncomputed if kept is None else kept.uncomputed
            answer = call.ask("keep", kernel=call.launch.kernel, folder=self._folder, key=call.key[:KEY_DIGITS],
                              captured={"uncomputed": uncomputed, "trial": is_trial})
            self._kept[call.key] = Kept(answer["folder"], call.launch.grid, is_trial, uncomputed)

    def record(self, compiled: CompiledKernel, grid: Sequence[int], values: Sequence[object]) -> bool:
        """Keeps a launch that a real GPU is about to run."""
        # Reading the GPU's memory would break the graph. The launches that warm it up are the same.
        if compiled.hash in self._without_arguments or torch.cuda.is_current_stream_capturing():
            return True
        with bridge.lock, torch._C.DisableTorchFunction():
            try:
                call = CaughtCall(compiled, grid, values)
                if call.key not in self._kept:
                    torch.cuda.synchronize()
                    call.complete()
                    self.keep(call)
            except Error as error:
                self._keep_kernel(compiled, grid)
                say(f"{error}. The kernel is kept without its arguments")
        return True

    def _keep_kernel(self, compiled: CompiledKernel, grid: Sequence[int]) -> None:
        answer = bridge.ask("keep", kernel=metadata_file(compiled), folder=self._folder, key=compiled.hash[:KEY_DIGITS])
        self._kept[compiled.hash] = Kept(answer["folder"], list(grid), False, [])
        self._without_arguments.add(compiled.hash)

    def summary(self) -> str:
        count = len(self._kept)
        if count == 0:
            return "the script launched no Triton kernel"
        lines = [f"kept {count} {'launch' if count == 1 else 'launches'} in {self._folder}"]
        for kept in list(self._kept.values())[:MOST_LISTED]:
            remark = ", tried by the autotuner and not chosen" if kept.is_only_tried else ""
            lines.append("{}  grid {}x{}x{}{}".format(os.path.basename(kept.folder), *kept.grid, remark))
        if count > MOST_LISTED:
            lines.append(f"and {count - MOST_LISTED} more")
        return "\n  ".join(lines)
