"""Predicted times, in place of those that a benchmark or the autotuner would measure."""
from __future__ import annotations

import math
from typing import Any, Callable, Sequence

import triton.testing
from triton.runtime.autotuner import Autotuner

from .launches import CaughtCall
from .program import say


class Clock:
    """Only Triton's launches move it, and only once the script has looked at it."""

    def __init__(self, card_name: str) -> None:
        self._card_name = card_name
        self._is_running = False
        self._milliseconds = 0.0
        self._predictions: dict[str, float] = {}
        self._has_spoken = False
        # The autotuner runs a configuration any number of times, so no script can rely on what that writes.
        self.is_in_trial = False

    def install(self) -> None:
        for name in ("do_bench", "do_bench_proton"):
            setattr(triton.testing, name, self.do_bench)
        for name in ("do_bench_cudagraph", "do_bench_cudagraph_proton"):
            setattr(triton.testing, name, lambda fn, *args, **kwargs: self.do_bench(fn, 0, *args, **kwargs))
        bench = Autotuner._bench

        def trial(*args: object, **kwargs: object) -> object:
            before = self.is_in_trial, self._is_running, self._milliseconds
            self.is_in_trial = True
            try:
                return bench(*args, **kwargs)
            finally:
                self.is_in_trial, self._is_running, self._milliseconds = before

        def skip_disk_cache(autotuner: object, key: object, configs: object, benchmark: Callable[[], None]) -> bool:
            benchmark()
            return False

        Autotuner._bench = trial
        # A real GPU of the same kind would take our predictions from that cache for its own timings.
        Autotuner.check_disk_cache = skip_disk_cache

    def count(self, call: CaughtCall) -> None:
        if self._is_running:
            if call.key not in self._predictions:
                self._predictions[call.key] = call.ask("predict")["milliseconds"]
            self._milliseconds += self._predictions[call.key]

    def read(self) -> float:
        if not self._has_spoken:
            say(f"times are predicted for an {self._card_name}, not measured. They count Triton's kernels alone, "
                "and are NaN without any")
        self._is_running = self._has_spoken = True
        return self._milliseconds

    def between(self, start: float, end: float) -> float:
        return end - start or math.nan

    def do_bench(self, fn: Callable[[], object], warmup: object = 25, rep: object = 100,
                 grad_to_none: Sequence[Any] | None = None, quantiles: Sequence[float] | None = None,
                 return_mode: str = "mean") -> float | list[float]:
        for tensor in grad_to_none or ():
            tensor.grad = None
        before = self._is_running, self._milliseconds
        # From zero, so that the same launches always add up to the same time.
        self._milliseconds = 0.0
        try:
            start = self.read()
            fn()
            time = self.between(start, self.read())
        finally:
            self._is_running, self._milliseconds = before
        if quantiles is not None:
            return time if len(quantiles) == 1 else [time] * len(quantiles)
        return [time] if return_mode == "all" else time
