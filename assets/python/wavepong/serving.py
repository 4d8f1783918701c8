"""The Python end of a helper process that answers wavepong's requests.

A message is two frames: a JSON object, then bytes. A frame is its length, in 8 bytes, and then its content.
"""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from typing import Any, BinaryIO

Message = tuple[dict[str, Any], bytes]


class Channel:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.requests = requests
        self.replies = replies

    @staticmethod
    def take_standard_streams() -> Channel:
        """Whatever else reads or prints, Triton's C++ included, then gets no input and writes to standard error."""
        channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # Ctrl-C reaches the whole process group. wavepong decides what it stops, and ends this process itself.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return channel

    def serve(self, answer: Callable[[dict[str, Any], bytes], Message]) -> None:
        while header := self.read_frame():
            payload = self.read_frame()
            try:
                reply = answer(json.loads(header), payload)
            except Exception as error:
                self.refuse(error)
            else:
                self.reply(*reply)

    def reply(self, fields: dict[str, Any], payload: bytes = b"") -> None:
        self.write_message({"Ok": fields}, payload)

    def refuse(self, error: BaseException) -> None:
        # Triton's front end quotes the source first, and ends with the cause.
        lines = [line.strip() for line in str(error).splitlines() if line.strip(" ^")]
        self.write_message({"Err": lines[-1] if lines else type(error).__name__}, b"")

    def write_message(self, header: dict[str, Any], payload: bytes) -> None:
        for frame in (json.dumps(header).encode(), payload):
            self.replies.write(len(frame).to_bytes(8, "little") + frame)
        self.replies.flush()

    def read_frame(self) -> bytes:
        return self.requests.read(int.from_bytes(self.requests.read(8), "little"))
