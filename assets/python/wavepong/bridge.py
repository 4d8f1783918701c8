"""The running `wavepong __python`, which reads kernels and runs launches. `src/cli/bridge` has the protocol."""
from __future__ import annotations

import atexit
import contextlib
import json
import os
import subprocess
import threading
from typing import Any, Callable, Sequence

from .program import Error, binary


class Bridge:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self.lock = threading.RLock()
        # Stands for the launch that the program holds now.
        self.loaded: object = None

    def ask(self, request: str, *, payload: Sequence[memoryview] = (),
            destination: Callable[[int], memoryview] | None = None, **fields: object) -> dict[str, Any]:
        """`payload` follows the request. `destination` says where each storage that the answer lists is to go."""
        line = json.dumps({"request": request, **fields}).encode() + b"\n"
        with self.lock:
            try:
                answer = self._exchange(line, payload, destination)
            except (BrokenPipeError, EOFError):
                raise Error(f"{binary()} has stopped, with status {self.close()}") from None
            except BaseException:
                # After Ctrl-C or a test's timeout, half an answer would be taken for the next one.
                self.close()
                raise
        if "error" in answer:
            raise Error(answer["error"])
        return answer

    def _exchange(self, line: bytes, payload: Sequence[memoryview],
                  destination: Callable[[int], memoryview] | None) -> dict[str, Any]:
        if self._process is None:
            self._process = subprocess.Popen([binary(), "__python"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests: Any = self._process.stdin
        answers: Any = self._process.stdout
        for part in (line, *payload):
            requests.write(part)
        requests.flush()
        text = answers.readline()
        if not text:
            raise EOFError
        answer: dict[str, Any] = json.loads(text)
        if destination is not None:
            for index in answer.get("changed", ()):
                target = destination(index)
                if answers.readinto(target) != len(target):
                    raise EOFError
        return answer

    def close(self) -> int | None:
        """Returns the program's status. The next request starts it again."""
        process, self._process, self.loaded = self._process, None, None
        if process is None:
            return None
        with contextlib.suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()


bridge = Bridge()
atexit.register(bridge.close)
os.register_at_fork(after_in_child=bridge.forget)
