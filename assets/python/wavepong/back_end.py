"""Builds wavepong's TTGIR with this Python's Triton, one request after another."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from .serving import Channel


def main(argv: list[str]) -> int:
    channel = Channel.take_standard_streams()
    try:
        import triton
    except ImportError as error:
        channel.refuse(error)
        return 0
    channel.reply({"version": triton.__version__})
    channel.serve(build)
    return 0


def build(fields: dict[str, Any], ttgir: bytes) -> tuple[dict[str, Any], bytes]:
    """The metadata and the HSACO. `fields` are those of a NAME.json, where a name in capitals is a variable."""
    import triton
    from triton.backends.compiler import GPUTarget

    environment = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="wavepong-") as folder:
        source = Path(folder, "kernel.ttgir")
        source.write_bytes(ttgir)
        os.environ.update({name: str(value) for name, value in fields.items() if name.isupper()})
        # A search builds hundreds of kernels that nobody will run, so they stay out of the user's cache.
        os.environ["TRITON_CACHE_DIR"] = folder
        try:
            compiled = triton.compile(str(source), target=GPUTarget(**fields["target"]), options=options(fields))
        finally:
            os.environ.clear()
            os.environ.update(environment)
        return json.loads(json.dumps(compiled.metadata._asdict(), default=vars)), compiled.kernel


def options(fields: dict[str, Any]) -> dict[str, Any]:
    """Triton takes the fields that it knows. It hashes them, so a list of pairs must be a tuple."""
    taken = dict(fields)
    if "llvm_fn_attrs" in taken:
        taken["llvm_fn_attrs"] = tuple(tuple(pair) for pair in taken["llvm_fn_attrs"])
    return taken
