"""PyTorch's storages as bytes, and the search for the ones that a buffer holds addresses of."""
from __future__ import annotations

import bisect
import contextlib
import ctypes
import gc
from typing import Any, Iterator

import torch
from torch import UntypedStorage as Storage


def storage_of(tensor: torch.Tensor) -> Storage | None:
    """`None` for a sparse tensor and the like, which no kernel can take."""
    try:
        return tensor.untyped_storage()
    except RuntimeError:
        return None


def tensors_in(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, (int, float)):
                yield from tensors_in(item)


def storages_in(value: object) -> list[Storage]:
    return [storage for storage in map(storage_of, tensors_in(value)) if storage is not None]


def bytes_of(storage: Storage) -> memoryview:
    """The storage's own memory, or a copy if that is a real GPU's."""
    host = storage if storage.device.type == "cpu" else storage.cpu()
    array: Any = (ctypes.c_ubyte * host.nbytes()).from_address(host.data_ptr())
    array.keeps_alive = host
    return memoryview(array).cast("B")


class AddressBook:
    """Every tensor that the program has, by the addresses of its storage."""

    def __init__(self) -> None:
        self._tensors: dict[int, torch.Tensor] = {}
        for candidate in gc.get_objects():
            # `isinstance` would wake the objects that stand in for modules which are not imported yet.
            if type(candidate) in (torch.Tensor, torch.nn.Parameter) and not candidate.is_meta:
                # A sparse or a traced tensor has no address.
                with contextlib.suppress(RuntimeError):
                    storage = candidate.untyped_storage()
                    if storage.nbytes():
                        self._tensors.setdefault(storage.data_ptr(), candidate)
        self._starts = sorted(self._tensors)

    def find(self, address: int) -> torch.Tensor | None:
        """A tensor whose storage has this address, or ends just before it."""
        below = bisect.bisect_right(self._starts, address)
        if below == 0:
            return None
        start = self._starts[below - 1]
        tensor = self._tensors[start]
        return tensor if address - start <= tensor.untyped_storage().nbytes() else None

    def pointed_to_by(self, storage: Storage) -> list[torch.Tensor]:
        """What the storage's 64-bit words point into."""
        if not self._starts:
            return []
        words = torch.empty(0, dtype=torch.int64, device=storage.device).set_(storage, 0, (storage.nbytes() // 8, ))
        found = map(self.find, words[words >= self._starts[0]].tolist())
        return [tensor for tensor in found if tensor is not None]
