"""What the user is told when something goes wrong."""

from __future__ import annotations

import reprlib
import traceback

MAX_TEXT = 1 << 15  # characters of a report


class Fault(Exception):
    """A fault that a sentence explains. The traceback of its __cause__, if it has one, follows."""


class Refusal(Fault):
    """A setting that does not suit the environment, which may show only in play. Trying again would not help."""


def show(value: object) -> str:
    """Quote a value briefly, with its type."""
    if value is None:
        return "None"
    shape = getattr(value, "shape", None)
    if shape and hasattr(value, "dtype"):
        return f"an array of {value.dtype} with the shape {tuple(shape)}"
    return f"the {type(value).__name__} {reprlib.repr(value)}"


def format_exception(error: BaseException) -> str:
    """Format a traceback without the frames of the worker, and of the import machinery that it calls."""
    whole = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = whole
    while link is not None:
        link.stack[:] = [without_command(frame) for frame in link.stack if not is_noise(frame)]
        link = link.__cause__ or link.__context__
    return "".join(whole.format()).rstrip()


def without_command(frame: traceback.FrameSummary) -> traceback.FrameSummary:
    """From 3.13 on, Python shows the worker's command line as the source of any text that was given to exec."""
    if frame.filename != "<string>":
        return frame
    return traceback.FrameSummary(frame.filename, frame.lineno, frame.name, line="")


def is_noise(frame: traceback.FrameSummary) -> bool:
    path = frame.filename.replace("\\", "/")
    return path.startswith(("<rltrain>", "<frozen importlib")) or path.endswith("/importlib/__init__.py")


def report(error: BaseException, activity: str) -> bytes:
    if isinstance(error, Fault):
        text = str(error) if error.__cause__ is None else f"{error}\n{format_exception(error.__cause__)}"
    elif isinstance(error, SystemExit):
        text = f"it called sys.exit({reprlib.repr(error.code)}) while {activity}\n{format_exception(error)}"
    else:
        text = f"it raised {type(error).__name__} while {activity}\n{format_exception(error)}"
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT // 2]}\n...\n{text[-MAX_TEXT // 2 :]}"
    return text.encode(errors="replace")
