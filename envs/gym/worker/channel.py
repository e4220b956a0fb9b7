"""The messages between the trainer and a worker. protocol.go is the other end, and says what each one holds."""

from __future__ import annotations

import os
import select
import struct
import sys
import time
from typing import BinaryIO

KINDS = range(0x726C7400, 0x726C740E)
START, IMPORT, MAKE, RESET, STEP, INFOS, RENDER, INSPECT, SURVEY, CLOSE, FORK, LEAVE, FAILURE, REFUSAL = KINDS
CONTINUED, TERMINATED, TRUNCATED, LOST_LIFE = range(4)

HEADER = struct.Struct("=II")
ORDER = struct.Struct("=I?")
OUTCOME = struct.Struct("=fB")
FIGURES = struct.Struct("=ddd")
PICTURE = struct.Struct("=IId")

MAX_JSON = 1 << 20  # bytes: maxText in protocol.go
LINGER = 0.002  # seconds


def linger(reader: BinaryIO) -> None:
    """Poll for a request that is about to come, since a core that falls idle can take longer to wake than a step takes."""
    if sys.platform == "linux":
        deadline = time.perf_counter() + LINGER
        while not select.select([reader], [], [], 0)[0] and time.perf_counter() < deadline:
            os.sched_yield()


def receive(reader: BinaryIO) -> tuple[int, bytes] | None:
    """Return the next request, or None once the trainer has hung up."""
    linger(reader)
    header = reader.read(HEADER.size)
    if len(header) < HEADER.size:
        return None
    kind, length = HEADER.unpack(header)
    payload = reader.read(length)
    return (kind, payload) if len(payload) == length else None


def send(descriptor: int, kind: int, payload: bytes) -> bool:
    """Send a reply, and return whether the trainer was still there."""
    message = HEADER.pack(kind, len(payload)) + payload
    try:
        sent = os.write(descriptor, message)
        while sent < len(message):
            sent += os.write(descriptor, memoryview(message)[sent:])
    except OSError:
        return False
    return True
