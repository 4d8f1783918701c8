"""The `wavepong` command that pip installs."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    # Installed beside Triton, this Python is the one for scripts. Installed alone, as by pipx, it is not.
    if find_spec("triton") is not None:
        os.environ.setdefault("WAVEPONG_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / "wavepong", ["wavepong", *sys.argv[1:]])
