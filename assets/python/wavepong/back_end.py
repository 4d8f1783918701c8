"""Builds TTIR and TTGIR files with this Python's Triton, one request after another."""

from __future__ import annotations

import json
import os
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
    channel.reply(triton.__version__)
    channel.serve(build)
    return 0


def build(source: str, fields: dict[str, Any]) -> None:
    """Writes the rest of a cache entry beside `source`.

    `fields` are those of a NAME.json. A name in capitals is a variable of the environment, and null unsets it.
    """
    import triton
    from triton.backends.compiler import GPUTarget

    path = Path(source)
    variables = {name: value for name, value in fields.items() if name.isupper()}
    # A search builds many kernels that nobody will run, so they stay out of the user's cache.
    variables["TRITON_CACHE_DIR"] = path.parent / "cache"
    environment = dict(os.environ)
    try:
        for name, value in variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = str(value)
        compiled = triton.compile(source, target=GPUTarget(**fields["target"]), options=options(fields))
    finally:
        os.environ.clear()
        os.environ.update(environment)

    path.with_suffix(".hsaco").write_bytes(compiled.asm["hsaco"])
    path.with_suffix(".json").write_text(json.dumps(compiled.metadata._asdict(), default=vars))
    if path.suffix != ".ttgir":
        path.with_suffix(".ttgir").write_text(compiled.asm["ttgir"], encoding="utf-8")


def options(fields: dict[str, Any]) -> dict[str, Any]:
    """Triton takes the fields that it knows. It hashes them, so a list of pairs must be a tuple."""
    taken = dict(fields)
    if "llvm_fn_attrs" in taken:
        taken["llvm_fn_attrs"] = tuple(tuple(pair) for pair in taken["llvm_fn_attrs"])
    return taken
