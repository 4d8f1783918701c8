"""Spares `triton.autotune` the configurations that race, cannot launch or are predicted to be slow."""
from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Callable, Sequence, TypeVar

import torch
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from .bridge import bridge
from .launches import CaughtCall, catch_launches, interception
from .program import Error, WavepongWarning, binary, triton_version
from .results import results

Kernel = TypeVar("Kernel")


@dataclass
class Candidate:
    config: triton.Config
    call: CaughtCall
    milliseconds: float


def prune(keep: int = 3) -> Callable[[Kernel], Kernel]:
    """A decorator above `@triton.autotune`, which then times only the `keep` best configurations by prediction.

    Those that cannot launch, or in which `wavepong check` finds a fault on the call's own arguments, are dropped
    first. It runs after the autotuner's own `prune_configs_by`.
    """
    if not isinstance(keep, int) or keep < 1:
        raise ValueError("write @wavepong.prune() or @wavepong.prune(keep=N), where N is at least 1")
    triton_version()
    binary()
    catch_launches()

    def decorate(kernel: Kernel) -> Kernel:
        autotuner: Any = kernel
        while not isinstance(autotuner, Autotuner):
            if not hasattr(autotuner, "fn"):
                raise TypeError(f"{kernel!r} is not autotuned: put @wavepong.prune() above @triton.autotune")
            autotuner = autotuner.fn
        own_pruning = autotuner.prune_configs
        autotuner.prune_configs = lambda kwargs: best(autotuner, own_pruning(kwargs), kwargs, keep)
        return kernel

    return decorate


def best(autotuner: Autotuner, configs: list[triton.Config], kwargs: dict[str, Any], keep: int) -> list[triton.Config]:
    # `warmup` only compiles, and has no tensors. Nothing can be said of another maker's GPU.
    if kwargs.get("warmup", True) or triton.runtime.driver.active.get_current_target().backend != "hip":
        return configs
    name = autotuner.base_fn.__name__
    candidates = []
    try:
        for config in configs:
            call = catch(autotuner, config, kwargs)
            if call is not None:
                candidates.append(Candidate(config, call, ask(call, "predict")["milliseconds"]))
        candidates.sort(key=lambda candidate: candidate.milliseconds)
        kept, faults = without_faults(name, candidates, keep)
    except Error as error:
        warn(f"{name} is not pruned: {error}")
        return configs
    if faults and not kept:
        raise Error(f"every configuration of {name} that can launch has a fault. {faults[0]}")
    if faults:
        warn(f"{name}: dropped for a fault:\n  " + "\n  ".join(faults))
    # If none can launch, the autotuner says why.
    return kept or configs


def without_faults(name: str, candidates: list[Candidate], keep: int) -> tuple[list[triton.Config], list[str]]:
    """The first `keep` that pass the check, and what is wrong with those passed over. The rest is not checked."""
    kept: list[triton.Config] = []
    faults = []
    for candidate in candidates:
        if len(kept) == keep:
            break
        report = ask(candidate.call, "check")
        if report["findings"]:
            faults.append(f"With {candidate.config}: {report['findings'][0]}")
            continue
        if report["not_checked"]:
            warn(f"{name} with {candidate.config} is kept, but not checked: {report['not_checked'][0]}")
        kept.append(candidate.config)
    return kept, faults


def catch(autotuner: Autotuner, config: triton.Config, kwargs: dict[str, Any]) -> CaughtCall | None:
    """Compiles a configuration, and returns its launch without making it. `None` if it cannot launch."""
    calls = []

    def intercept(compiled: object, grid: Sequence[int], values: Sequence[object]) -> bool:
        with bridge.lock, torch._C.DisableTorchFunction():
            call = CaughtCall(compiled, grid, values)
            call.complete(results.settle)
            for buffer, storage in zip(call.launch.storages, call.storages):
                if buffer.is_read and results.is_waiting(storage):
                    results.settle(storage)
            calls.append(call)
        return False

    settings = {**kwargs, **config.all_kwargs()}
    if config.pre_hook is not None:
        config.pre_hook({**autotuner.nargs, **settings})
    before = interception.set(intercept)
    try:
        autotuner.fn.run(*autotuner.nargs.values(), **settings)
    except (OutOfResources, CompileTimeAssertionFailure):
        return None
    finally:
        interception.reset(before)
    return calls[-1] if calls else None


def ask(call: CaughtCall, request: str) -> dict[str, Any]:
    with torch._C.DisableTorchFunction():
        return call.ask(request)


def warn(message: str) -> None:
    warnings.warn(message, WavepongWarning, stacklevel=1)
