"""Catches Triton's launches, and hands them to the program in its own terms."""
from __future__ import annotations

import contextvars
import functools
import hashlib
import math
from dataclasses import asdict, dataclass, field
from typing import Any, Callable, Sequence

import torch
from torch import UntypedStorage as Storage
from triton.compiler.compiler import CompiledKernel

from .bridge import bridge
from .program import Error
from .storages import AddressBook, bytes_of

# The IR's names for Triton's and PyTorch's types of float. Any other type is an integer of its size.
FLOATS = {
    "fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64",
    "fp8e4nv": "f8E4M3FN", "fp8e5": "f8E5M2", "fp8e4b8": "f8E4M3FNUZ", "fp8e5b16": "f8E5M2FNUZ",
    "torch.float16": "f16", "torch.bfloat16": "bf16", "torch.float32": "f32", "torch.float64": "f64",
    "torch.float8_e4m3fn": "f8E4M3FN", "torch.float8_e5m2": "f8E5M2",
    "torch.float8_e4m3fnuz": "f8E4M3FNUZ", "torch.float8_e5m2fnuz": "f8E5M2FNUZ",
}
# Such buffers steer the launches that read them: which tiles run, and where they look.
INDEX_TYPES = ("i32", "i64")
MOST_TABLE_BYTES = 1 << 20
# Between the grid and the kernel's arguments, a launcher takes the stream, the function, two of metadata and two hooks.
TRITONS_OWN_ARGUMENTS = 6


@dataclass
class Argument:
    """A number, or a pointer `offset` bytes into the storage of that index."""
    name: str
    value: int | float | str | None = None
    storage: int | None = None
    offset: int = 0
    # The shape and the strides of a descriptor that the kernel takes whole.
    descriptor: tuple[list[int], list[int]] | None = None


@dataclass
class Buffer:
    """How a launch sees one storage."""
    element: str
    shape: list[int]
    bytes: int
    # Given if the kernel may find the storage by it.
    address: int | None = None
    holds_addresses: bool = False
    is_read: bool = False
    is_written: bool = False


@dataclass
class Launch:
    """All of a launch but the contents of its storages."""
    name: str
    # The kernel's NAME.json in Triton's cache.
    kernel: str
    grid: list[int]
    args: list[Argument] = field(default_factory=list)
    storages: list[Buffer] = field(default_factory=list)

    def names_of(self, storage: int) -> list[str]:
        return [argument.name for argument in self.args if argument.storage == storage] or ["a buffer"]


class Call:
    """A launch with its storages, about which the program can be asked."""

    def __init__(self, launch: Launch, storages: list[Storage], max_steps: int | None = None) -> None:
        self.launch, self.storages, self.max_steps = launch, storages, max_steps
        self._token = object()

    def ask(self, request: str, **fields: Any) -> dict[str, Any]:
        with bridge.lock:
            try:
                if bridge.loaded is not self._token:
                    bridge.loaded = None
                    bridge.ask("launch", kernel=self.launch.kernel, max_steps=self.max_steps,
                               launch=asdict(self.launch), payload=[bytes_of(storage) for storage in self.storages])
                    bridge.loaded = self._token
                return bridge.ask(request, **fields)
            except Error as error:
                raise Error(f"{self.launch.name}: {error}") from None


class CaughtCall(Call):
    """A launch as Triton is about to make it. PyTorch's modes must be off while it is made and used."""

    def __init__(self, compiled: CompiledKernel, grid: Sequence[int], values: Sequence[object]) -> None:
        super().__init__(Launch(compiled.name, metadata_file(compiled), [int(size) for size in grid]), [])
        self._takes_whole_descriptors = bool(getattr(compiled.metadata, "tensordesc_meta", None))
        # The positions of the arguments that are pointers, or wide enough for one, but were given as integers.
        self._maybe_addresses: list[int] = []
        self._has_integer_pointers = False
        for (name, kind), value in zip(compiled.src.signature.items(), values):
            self._add(str(name), kind, value)
        # The inputs that lack the result of an earlier launch.
        self.uncomputed: list[str] = []
        # Two launches are the same if they differ in the contents of their storages alone.
        sizes = [buffer.bytes for buffer in self.launch.storages]
        self.key = hashlib.sha256(repr((compiled.hash, self.launch.grid, self.launch.args, sizes)).encode()).hexdigest()

    def _add(self, name: str, kind: Any, value: Any) -> None:
        if isinstance(kind, tuple):
            for index, (inner, item) in enumerate(zip(kind, value)):
                self._add(f"{name}.{index}", inner, item)
        elif kind == "constexpr":
            pass
        elif kind.startswith("tensordesc"):
            self._add_descriptor(name, kind[kind.index("<") + 1:kind.index("[")], value)
        elif kind.startswith("*") and value is not None and not isinstance(value, int):
            self._add_pointer(name, kind.lstrip("*k"), value)
        elif kind.startswith(("f", "bf")):
            number = float(value)
            self.launch.args.append(Argument(name, number if math.isfinite(number) else str(number)))
        else:
            if value and (kind.startswith("*") or kind.endswith("64")):
                self._has_integer_pointers |= kind.startswith("*")
                self._maybe_addresses.append(len(self.launch.args))
            self.launch.args.append(Argument(name, int(value or 0)))

    def _add_descriptor(self, name: str, element: str, descriptor: Any) -> None:
        shape, strides = [int(size) for size in descriptor.shape], [int(step) for step in descriptor.strides]
        self._add_pointer(name, element, descriptor.base)
        numbers = []
        if self._takes_whole_descriptors:
            self.launch.args[-1].descriptor = (shape, strides)
        else:
            numbers = [*shape, *strides, int(descriptor.padding == "nan")]
            if hasattr(descriptor, "round_f32_to_tf32"):
                numbers.append(int(descriptor.round_f32_to_tf32))
        # Triton passes the shape and the strides once more.
        for index, number in enumerate([*numbers, *shape, *strides]):
            self.launch.args.append(Argument(f"{name}.{index}", number))

    def _add_pointer(self, name: str, element: str, pointer: Any) -> None:
        # `triton.reinterpret` wraps a tensor.
        tensor = pointer if isinstance(pointer, torch.Tensor) else getattr(pointer, "base", None)
        if not isinstance(tensor, torch.Tensor):
            raise Error(f"{self.launch.name}: `{name}` is a {type(pointer).__name__}, not a tensor of PyTorch's")
        offset = tensor.storage_offset() * tensor.element_size() if tensor.numel() else 0
        self.launch.args.append(Argument(name, storage=self._index_of(tensor, element), offset=offset))

    def _index_of(self, tensor: torch.Tensor, element: str) -> int:
        """Adds the tensor's storage, if it is new."""
        storage = tensor.untyped_storage()
        for index, known in enumerate(self.storages):
            if known is storage:
                return index
        length, size = storage.nbytes(), tensor.element_size()
        if length % size:
            buffer = Buffer("i8", [length], length, address=storage.data_ptr())
        else:
            is_whole = tensor.is_contiguous() and tensor.numel() * size == length
            shape = list(tensor.shape) if is_whole else [length // size]
            buffer = Buffer("i1" if tensor.dtype == torch.bool else FLOATS.get(element, f"i{8 * size}"), shape, length)
        self.launch.storages.append(buffer)
        self.storages.append(storage)
        return len(self.storages) - 1

    def complete(self, before_reading: Callable[[Storage], None] = lambda storage: None) -> None:
        """Finds out what the kernel reads and writes, and which other storages it may reach by their addresses."""
        facts = kernel_facts(self.launch.kernel)
        args, buffers = self.launch.args, self.launch.storages
        reads, writes = facts["reads"], facts["writes"]
        if reads is None or len(reads) != len(args):
            reads = writes = [True] * len(args)
        named = len(buffers)
        if facts["casts_addresses"] or self._has_integer_pointers:
            self._follow_addresses(before_reading)
        for argument, is_read, is_written in zip(args, reads, writes):
            if argument.storage is not None:
                buffers[argument.storage].is_read |= is_read
                buffers[argument.storage].is_written |= is_written
        # An access that cannot be followed back to an argument counts for all of them.
        for buffer in buffers[named:]:
            buffer.is_read |= all(reads)
            buffer.is_written |= all(writes)

    def add_tables_to_key(self) -> None:
        """Sizes that a kernel loads, as in a grouped GEMM, tell launches apart just as its scalars do."""
        digest = hashlib.sha256(self.key.encode())
        has_addresses = any(buffer.holds_addresses for buffer in self.launch.storages)
        for buffer, storage in zip(self.launch.storages, self.storages):
            digest.update(f"{buffer.bytes},".encode())
            # Where addresses are loaded, every buffer seems to be written.
            is_input = buffer.is_read and (has_addresses or not buffer.is_written)
            is_table = buffer.element in INDEX_TYPES and not buffer.holds_addresses and buffer.bytes <= MOST_TABLE_BYTES
            if is_input and is_table:
                digest.update(bytes_of(storage))
        self.key = digest.hexdigest()

    def _follow_addresses(self, before_reading: Callable[[Storage], None]) -> None:
        book = AddressBook()
        for position in self._maybe_addresses:
            argument = self.launch.args[position]
            address = int(argument.value or 0)
            tensor = book.find(address)
            if tensor is not None:
                argument.value, argument.storage = None, self._index_of(tensor, str(tensor.dtype))
                argument.offset = address - tensor.untyped_storage().data_ptr()
        # Both lists grow, as a table may point to more tables.
        for buffer, storage in zip(self.launch.storages, self.storages):
            buffer.address = storage.data_ptr() or None
            if buffer.element == "i64":
                buffer.holds_addresses = True
                before_reading(storage)
                for tensor in book.pointed_to_by(storage):
                    self._index_of(tensor, str(tensor.dtype))


def metadata_file(compiled: CompiledKernel) -> str:
    return next(str(path) for name, path in compiled.metadata_group.items() if name.endswith(".json"))


@functools.lru_cache(maxsize=None)
def kernel_facts(metadata: str) -> dict[str, Any]:
    return bridge.ask("kernel", kernel=metadata)


# Takes the kernel, the grid and the kernel's arguments. Returns whether Triton's launcher is to run too.
Handler = Callable[[CompiledKernel, Sequence[int], Sequence[object]], bool]

_handler: Handler | None = None
# Takes the place of the handler for a while, in one thread.
interception: contextvars.ContextVar[Handler | None] = contextvars.ContextVar("interception", default=None)


def handle_launches(handler: Handler) -> None:
    global _handler
    _handler = handler
    catch_launches()


@functools.lru_cache(maxsize=None)
def catch_launches() -> None:
    launcher_of = CompiledKernel.run.fget

    def run(compiled: CompiledKernel) -> Any:
        launcher = launcher_of(compiled)
        handler = interception.get() or _handler
        # A kernel that does not fit the GPU has a partial function in its launcher's place, which raises the error.
        if handler is None or isinstance(launcher, functools.partial):
            return launcher

        def launch(*arguments: Any) -> None:
            grid, values = arguments[:3], arguments[3 + TRITONS_OWN_ARGUMENTS:]
            if 0 in grid or handler(compiled, grid, values):
                launcher(*arguments)

        return launch

    CompiledKernel.run = property(run)
