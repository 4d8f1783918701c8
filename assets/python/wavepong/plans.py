"""Applies a plan, or a mend, inside Triton's own compile."""
from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import warnings
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, TypeVar

from .bridge import Bridge
from .program import Error, WavepongWarning, binary, triton_version

Kernel = TypeVar("Kernel")

# Fields of a compiled kernel's metadata, which last in Triton's cache: that its schedule is ours, or why it is not.
RESCHEDULED = "wavepong_rescheduled"
REFUSAL = "wavepong_refusal"


@dataclass(frozen=True)
class Order:
    """What is to be done to a kernel's schedule."""
    # The plan file's contents as they were when it was named.
    plan: bytes | None
    mends: bool

    def cache_key(self) -> str:
        digest = hashlib.sha256(self.plan or b"").hexdigest()
        return f"-{program_version()}-{digest}-{self.mends}"

    def apply(self, module: Any, metadata: dict[str, object]) -> Any:
        """Triton's finished TTGIR goes in. It comes back as it is if the order cannot be carried out."""
        from triton.compiler.compiler import parse

        with tempfile.TemporaryDirectory(prefix="wavepong-") as folder:
            given, planned, plan_file = (Path(folder, name) for name in ("given.ttgir", "planned.ttgir", "plan.json"))
            given.write_text(str(module), encoding="utf-8")
            # The options of the compile are read from beside the module, as in Triton's cache.
            given.with_suffix(".json").write_text(json.dumps(metadata, default=vars))
            command = [binary(), "apply", given.name, "--stage", "final", "--rules", triton_version(), "-o", planned.name]
            if self.plan is not None:
                plan_file.write_bytes(self.plan)
                command += ["--plan", plan_file.name]
            if self.mends:
                command.append("--mend")
            run = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                                 check=False)
            if run.returncode not in (0, 1, 2):
                # Falling back would put Triton's schedule into the cache for good, over a passing mishap.
                raise Error(f"wavepong apply has ended with status {run.returncode}: {run.stderr.strip()}")
            if run.returncode != 0:
                metadata[REFUSAL] = without_prefix(run.stderr)
                return module
            # A mend says what it has changed.
            if self.plan is None and not run.stderr:
                return module
            metadata[RESCHEDULED] = True
            return parse(str(planned), "ttgir", module.context)


def plan(path: str | os.PathLike[str], *, mend: bool = False) -> Callable[[Kernel], Kernel]:
    """A decorator that has Triton compile every specialisation of a kernel with the plan in a file.

    It stands anywhere above `@triton.jit`. A relative path starts at the file that names it. With `mend`, a plan that
    would race is mended. Where the plan does not fit or would race, Triton's schedule is used, with one warning.
    """
    caller = sys._getframe(1).f_globals.get("__file__", "")
    order = Order(read_plan(Path(caller).parent / path), mend)
    return lambda kernel: give(order, kernel)


def mend(kernel: Kernel) -> Kernel:
    """A decorator that removes the races of Triton's own schedule, by the least change. It stands above `@triton.jit`."""
    return give(Order(None, True), kernel)


_for_every_kernel: Order | None = None


def give_to_every_kernel(path: str | None, mends: bool) -> None:
    """A kernel's own decorator comes first. A plan leaves kernels without a dot alone."""
    global _for_every_kernel
    _for_every_kernel = Order(None if path is None else read_plan(Path(path)), mends)
    hook_compiler()


def read_plan(path: Path) -> bytes:
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read the plan {path}: {error.strerror}") from None
    # A file that is no plan at all must not pass for one that does not fit.
    with contextlib.closing(Bridge()) as bridge:
        bridge.ask("plan", path=os.path.abspath(path))
    return contents


def give(order: Order, kernel: Kernel) -> Kernel:
    hook_compiler()
    from triton.runtime.jit import JITFunction

    function: Any = kernel
    while not isinstance(function, JITFunction):
        if not hasattr(function, "fn"):
            raise TypeError(f"{kernel!r} is no Triton kernel: put wavepong's decorator above @triton.jit")
        function = function.fn
    earlier = getattr(function, "wavepong_order", order)
    function.wavepong_order = Order(order.plan or earlier.plan, order.mends or earlier.mends)
    # It may have been compiled already.
    function.device_caches.clear()
    return kernel


def without_prefix(message: str) -> str:
    message = message.strip()
    return message[len("error: "):] if message.startswith("error: ") else message


@functools.lru_cache(maxsize=None)
def program_version() -> str:
    return subprocess.run([binary(), "--version"], capture_output=True, text=True, check=True).stdout.strip()


@functools.lru_cache(maxsize=None)
def hook_compiler() -> None:
    """Triton's own hook for its stages is one for all kernels, and does not reach the cache key before 3.7."""
    triton_version()
    program_version()
    from triton.compiler import compiler

    key_of, construct = compiler.get_cache_key, compiler.CompiledKernel.__init__
    warned: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()

    def get_cache_key(source: Any, backend: Any, *args: object, **kwargs: object) -> str:
        """Each compile starts here, with a back end of its own."""
        key: str = key_of(source, backend, *args, **kwargs)
        own = getattr(getattr(source, "fn", None), "wavepong_order", None)
        order = own or _for_every_kernel
        if order is None or backend.target.backend != "hip":
            return key
        backend.add_stages = with_order(backend.add_stages, order, needs_dot=not own and not order.mends)
        return key + order.cache_key()

    def construct_and_warn(compiled: Any, *args: object, **kwargs: object) -> None:
        construct(compiled, *args, **kwargs)
        refusal = getattr(compiled.metadata, REFUSAL, "")
        kernel = getattr(compiled.src, "fn", compiled)
        if refusal and id(kernel) not in warned:
            warned[id(kernel)] = kernel
            warnings.warn(f"{compiled.name} keeps Triton's own schedule: {refusal}", WavepongWarning, stacklevel=1)

    compiler.get_cache_key = get_cache_key
    compiler.CompiledKernel.__init__ = construct_and_warn


def with_order(add_stages: Callable[..., None], order: Order, needs_dot: bool) -> Callable[..., None]:
    def add_ordered_stages(stages: dict[str, Any], *args: object) -> None:
        add_stages(stages, *args)
        make_ttgir = stages["ttgir"]

        def make_ordered_ttgir(source: object, metadata: dict[str, object]) -> object:
            module = make_ttgir(source, metadata)
            if needs_dot and "tt.dot" not in str(module):
                return module
            return order.apply(module, metadata)

        stages["ttgir"] = make_ordered_ttgir

    return add_ordered_stages
