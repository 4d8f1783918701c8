"""Finds the wavepong program and a Triton that it knows, and speaks to the user."""
from __future__ import annotations

import importlib
import os
import shutil
import sys
from pathlib import Path

TRITON_VERSIONS = ("3.5", "3.6", "3.7", "3.8", "3.9")


class Error(RuntimeError):
    """wavepong cannot do what was asked, or a kernel has failed in the emulator."""


class WavepongWarning(UserWarning):
    """wavepong has left something as Triton has it, or could not check it."""


def binary() -> str:
    """`WAVEPONG_BINARY`, else the program that came with this package, else the one on the path."""
    packaged = Path(__file__).parent / "bin" / "wavepong"
    wanted = os.environ.get("WAVEPONG_BINARY") or (str(packaged) if packaged.is_file() else "wavepong")
    found = shutil.which(wanted)
    if found is None:
        raise Error(f"there is no program {wanted}: install wavepong, or set WAVEPONG_BINARY")
    return os.path.abspath(found)


def require(module: str, product: str) -> str:
    """Imports a library that the user must have, and returns its version."""
    try:
        return str(importlib.import_module(module).__version__)
    except (ImportError, AttributeError) as error:
        raise Error(f"{sys.executable} has no {product} ({error}): install it, or use another Python") from None


def triton_version() -> str:
    """Such as "3.9"."""
    found = require("triton", "Triton")
    version = ".".join(found.split(".")[:2])
    if version not in TRITON_VERSIONS:
        raise Error(f"{sys.executable} has Triton {found}, and wavepong supports "
                    f"{TRITON_VERSIONS[0]} to {TRITON_VERSIONS[-1]}")
    return version


def say(text: str) -> None:
    """Standard output is the script's own."""
    print(f"wavepong: {text}", file=sys.stderr, flush=True)
