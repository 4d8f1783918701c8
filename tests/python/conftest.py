"""The tests run on an emulated GPU, as a captured script does. `make test-python` says which Triton and program."""
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from wavepong import launches
from wavepong.emulation import Emulation
from wavepong.program import binary

HERE = Path(__file__).parent
PRELUDE = f"""import sys; sys.path.append({str(HERE)!r})
import torch, triton, triton.language as tl
from kernels import *
"""

emulation = Emulation("gfx942", None, watch=lambda call, is_trial: None)
emulation.start()


@pytest.fixture
def computed(monkeypatch):
    """The names of the kernels that the emulator has run. Every launch counts as a large one."""
    names = []
    ask = launches.Call.ask

    def spy(call, request, **fields):
        answer = ask(call, request, **fields)
        if request == "compute":
            names.append(call.launch.name)
        return {"steps": 10**9} if request == "steps" else answer

    monkeypatch.setattr(launches.Call, "ask", spy)
    monkeypatch.setattr(emulation, "_steps", {})
    return names


@pytest.fixture
def script(tmp_path):
    """Writes a script that has the tests' kernels."""

    def write(text, name="script.py"):
        (tmp_path / name).write_text(PRELUDE + textwrap.dedent(text))
        return name

    return write


@pytest.fixture
def program(tmp_path):
    """Runs wavepong in the test's folder, and asserts its status."""

    def run(*arguments, status=0):
        environment = {**os.environ, "WAVEPONG_PYTHON": sys.executable}
        ran = subprocess.run([binary(), *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True,
                             check=False)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran

    return run
