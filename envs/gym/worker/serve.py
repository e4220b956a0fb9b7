"""The worker's life: answer requests until the trainer hangs up, and then close the environments."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from . import channel
from .faults import Fault, Refusal, report

if TYPE_CHECKING:
    from .share import Share

ACTIVITIES = {
    channel.START: "starting",
    channel.IMPORT: "being imported",
    channel.MAKE: "being made",
    channel.RESET: "resetting",
    channel.STEP: "stepping",
    channel.INFOS: "reporting the numbers in info",
    channel.RENDER: "being drawn",
    channel.INSPECT: "being tried",
    channel.SURVEY: "being described",
    channel.CLOSE: "closing",
}

LEFT = 93  # the exit status of a copy that was asked to leave


def start() -> Share:
    """Import all that the worker needs, before the current folder can be on the path."""
    advice = "or name another interpreter with --python or RLTRAIN_PYTHON"
    try:
        version = importlib.import_module("gymnasium").__version__
    except ModuleNotFoundError as error:
        if error.name not in ("gymnasium", "numpy"):
            raise
        raise Fault(
            f"the Python interpreter {sys.executable} has no {error.name}; install it with"
            f" `{sys.executable} -m pip install gymnasium`, {advice}"
        ) from None
    if version.startswith("0.") and int(version.split(".")[1]) < 29:
        raise Fault(f"{sys.executable} has Gymnasium {version}, and 0.29 or later is needed; upgrade it, {advice}")
    from .share import Share

    return Share()


def fork() -> bool:
    """Return True in a copy of the worker. The worker waits until that has left, and otherwise ends as it did."""
    gc.freeze()  # or the copy's collector would write to every page, and so copy it
    if not (copy := os.fork()):
        return True
    status = os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1])
    if status == LEFT:
        return False
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def serve(reader: BinaryIO, replies: int, kind: int, outlast_signals: Callable[[], None]) -> None:
    share = None
    worker = os.getpid()
    try:
        share = start()
        handlers = share.handlers()
        reply = b""
        while channel.send(replies, kind, reply) and (request := channel.receive(reader)):
            kind, payload = request
            if kind == channel.LEAVE:
                break
            if kind != channel.FORK:
                reply = handlers[kind](payload)
            elif fork():
                outlast_signals()
                worker = os.getpid()
                reply = str(worker).encode()
            else:
                kind, reply = channel.LEAVE, b""
    except BaseException as error:
        if os.getpid() != worker:
            raise  # a process that the environment forked is on its way out, and must not speak for the worker
        failure = channel.REFUSAL if isinstance(error, Refusal) else channel.FAILURE
        if channel.send(replies, failure, report(error, ACTIVITIES.get(kind, "working"))):
            reader.read()  # an exit could overtake the report
    if share is not None:
        share.close()
    if kind == channel.LEAVE:
        sys.exit(LEFT)
