"""Puts off computing a launch until something needs its result.

A storage that a deferred launch writes still has its old bytes, and is *waiting*. One that it only reads is *borrowed*,
and is copied just before the script can change it. A launch whose results nothing refers to any more is never computed.
"""
from __future__ import annotations

import weakref

from torch import UntypedStorage as Storage

from .launches import Call
from .program import say
from .storages import bytes_of

# About a second or two of one core.
CHEAP_STEPS = 5_000_000


class Contents:
    """What a storage holds at one point of the script: bytes, or the promise of a launch to compute them."""

    def __init__(self, source: Storage | Deferred) -> None:
        self.source = source

    def computed(self) -> Storage:
        assert not isinstance(self.source, Deferred)
        return self.source


class Deferred:
    def __init__(self, call: Call, inputs: list[Contents], steps: int) -> None:
        # It must not hold the call's storages, or they would never be freed.
        self.launch, self.max_steps, self.inputs, self.steps = call.launch, call.max_steps, inputs, steps
        self.steps_with_inputs: int = steps + max((earlier.steps_with_inputs for earlier in self.needs()), default=0)
        self.outputs: weakref.WeakValueDictionary[int, Contents] = weakref.WeakValueDictionary()

    def needs(self) -> list[Deferred]:
        return [contents.source for contents in self.inputs if isinstance(contents.source, Deferred)]

    def compute(self) -> None:
        """Computes the launches that it needs, and then itself."""
        unfinished = [self]
        while unfinished:
            needed = unfinished[-1].needs()
            if needed:
                unfinished.append(needed[0])
            else:
                unfinished.pop()._run()

    def _run(self) -> None:
        announce(self.launch.name, self.steps)
        storages = [contents.computed() for contents in self.inputs]
        after = list(storages)

        def destination(index: int) -> memoryview:
            after[index] = Storage(storages[index].nbytes(), device="cpu")
            return bytes_of(after[index])

        Call(self.launch, storages, self.max_steps).ask("compute", destination=destination)
        for index, contents in self.outputs.items():
            contents.source = after[index]


def announce(name: str, steps: int) -> None:
    if steps > CHEAP_STEPS:
        say(f"computing {name} in the emulator, as its result is needed: about {steps // 1_000_000:,} million steps")


class Results:
    def __init__(self) -> None:
        self._waiting: weakref.WeakKeyDictionary[Storage, Contents] = weakref.WeakKeyDictionary()
        self._borrowed: weakref.WeakKeyDictionary[Storage, weakref.ref[Contents]] = weakref.WeakKeyDictionary()

    def is_waiting(self, storage: Storage) -> bool:
        return storage in self._waiting

    def is_cheap_to_settle(self, storage: Storage) -> bool:
        source = self._waiting[storage].source
        return not isinstance(source, Deferred) or source.steps_with_inputs <= CHEAP_STEPS

    def settle(self, storage: Storage) -> None:
        """Makes the storage safe to read and to write. If its launch fails, it does so again at each try."""
        contents = self._waiting.get(storage)
        if contents is not None:
            if isinstance(contents.source, Deferred):
                contents.source.compute()
            result = bytes_of(contents.computed())
            # The script may have resized it since.
            length = min(len(result), storage.nbytes())
            bytes_of(storage)[:length] = result[:length]
        self.overwrite(storage)

    def settle_all(self) -> None:
        for storage in [*self._waiting, *self._borrowed]:
            self.settle(storage)

    def overwrite(self, storage: Storage) -> None:
        """Makes the storage safe to write as a whole."""
        self._waiting.pop(storage, None)
        borrowed = self._borrowed.pop(storage, lambda: None)()
        if borrowed is not None:
            borrowed.source = storage.clone()

    def compute_now(self, call: Call, steps: int) -> None:
        """The call's storages must be settled."""
        announce(call.launch.name, steps)
        call.ask("compute", destination=lambda index: bytes_of(call.storages[index]))

    def defer(self, call: Call, steps: int) -> None:
        inputs = [self._present(storage) or self._borrow(storage) for storage in call.storages]
        deferred = Deferred(call, inputs, steps)
        for index, (buffer, storage) in enumerate(zip(call.launch.storages, call.storages)):
            if buffer.is_written:
                self.overwrite(storage)
                self._waiting[storage] = deferred.outputs[index] = Contents(deferred)

    def would_change_nothing(self, call: Call) -> bool:
        """Whether the same launch is deferred already, on the same inputs, as in a loop that times it."""
        buffers = call.launch.storages
        present = [self._present(storage) for storage in call.storages]
        output = next((contents for buffer, contents in zip(buffers, present) if buffer.is_written), None)
        last = output and output.source
        if not isinstance(last, Deferred) or last.launch != call.launch:
            return False
        for index, (buffer, contents) in enumerate(zip(buffers, present)):
            expected = last.outputs.get(index) if buffer.is_written else last.inputs[index]
            if contents is None or contents is not expected or (buffer.is_read and buffer.is_written):
                return False
        return True

    def _present(self, storage: Storage) -> Contents | None:
        return self._waiting.get(storage) or self._borrowed.get(storage, lambda: None)()

    def _borrow(self, storage: Storage) -> Contents:
        contents = Contents(storage)
        self._borrowed[storage] = weakref.ref(contents)
        return contents


# Empty unless a GPU is emulated.
results = Results()
