"""The Python end of a helper process that answers wavepong's requests. Each message is one line of JSON."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from typing import Any, TextIO


class Channel:
    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self.requests = requests
        self.replies = replies

    @staticmethod
    def take_standard_streams() -> Channel:
        """Whatever else reads or prints, Triton's C++ included, then gets no input and writes to standard error."""
        channel = Channel(os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # Ctrl-C reaches the whole process group. wavepong decides what it stops, and ends this process itself.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return channel

    def serve(self, answer: Callable[..., object]) -> None:
        """Calls `answer` with the fields of each request, until there are no more."""
        for line in self.requests:
            try:
                reply = answer(**json.loads(line))
            except Exception as error:  # noqa: BLE001  Any failure of the user's Triton is an answer.
                self.refuse(error)
            else:
                self.reply(reply)

    def reply(self, value: object) -> None:
        self.write({"Ok": value})

    def refuse(self, error: BaseException) -> None:
        # Triton's front end quotes the source first, and ends with the cause.
        lines = [line.strip() for line in str(error).splitlines() if line.strip(" ^")]
        self.write({"Err": lines[-1] if lines else type(error).__name__})

    def write(self, message: dict[str, Any]) -> None:
        print(json.dumps(message), file=self.replies, flush=True)
