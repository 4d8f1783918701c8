"""wavepong inside a Triton program: `plan` and `mend` change a kernel's schedule, and `prune` spares the autotuner."""
from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from .program import Error, WavepongWarning

if TYPE_CHECKING:
    from .plans import mend, plan
    from .pruner import prune

__all__ = ["Error", "WavepongWarning", "mend", "plan", "prune"]

_MODULES = {"mend": "plans", "plan": "plans", "prune": "pruner"}


def __getattr__(name: str) -> object:
    # pytest imports this package in every run, so Triton and PyTorch wait until they are needed.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
