"""Runs a user's script as Python would, and keeps its launches. The program starts this for `capture`."""
from __future__ import annotations

import argparse
import os
import runpy
import sys
import traceback

from .program import Error, require, say, triton_version

FAILED = 2


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--output", required=True)
    parser.add_argument("--arch")
    parser.add_argument("--max-steps", type=int)
    parser.add_argument("--plan")
    parser.add_argument("--mend", action="store_true")
    parser.add_argument("--summary", action="store_true")
    end = argv.index("--")
    options, script = parser.parse_args(argv[:end]), argv[end + 1:]

    try:
        triton_version()
        require("torch", "PyTorch")
        from .emulation import Emulation
        from .keeper import Keeper
        from .launches import handle_launches
        from .plans import give_to_every_kernel

        if options.plan or options.mend:
            give_to_every_kernel(options.plan, options.mend)
        keeper = Keeper(options.output)
        if has_real_gpu(options.arch):
            say("launches run on this machine's GPU, and are only recorded. --arch emulates one instead")
            handle_launches(keeper.record)
        else:
            Emulation(options.arch, options.max_steps, keeper.keep).start()
    except Error as error:
        say(str(error))
        return FAILED

    ended_well = run(script)
    if options.summary:
        sys.stdout.flush()
        say(keeper.summary())
    return 0 if ended_well else FAILED


def has_real_gpu(arch_to_emulate: str | None) -> bool:
    import torch

    # Counting the GPUs does not start them, so the script can still choose among them.
    return arch_to_emulate is None and bool(torch.cuda.device_count())


def run(script: list[str]) -> bool:
    path = os.path.abspath(script[0])
    sys.argv = script
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as end:
        if end.code not in (None, 0):
            print(f"the script exited with status {end.code}" if isinstance(end.code, int) else end.code,
                  file=sys.stderr)
            return False
    except BaseException as error:  # noqa: BLE001 (whatever the script raises is its failure)
        sys.stdout.flush()
        print_traceback(error)
        return False
    return True


def print_traceback(error: BaseException) -> None:
    """Without the frames that Python would not have had."""
    report = traceback.TracebackException.from_exception(error)
    package = os.path.dirname(__file__) + os.sep
    is_ours = isinstance(error, Error)
    frames = [frame for frame in report.stack if frame.filename != "<frozen runpy>" and frame.filename != runpy.__file__]
    # Where our own code has failed unexpectedly, its frames are the report.
    is_our_fault = not is_ours and bool(frames) and frames[-1].filename.startswith(package)
    report.stack[:] = [frame for frame in frames if not frame.filename.startswith(package)
                       or (is_our_fault and frame.filename != __file__)]
    print("".join(report.format()), end="", file=sys.stderr)
