"""Turn a bare interpreter into a worker: secure the process, and load the other modules from the first request."""

import sys

# Python puts the current folder first for -c. Nothing may be imported from there unless the user names a module.
sys.path[:] = [folder for folder in sys.path if folder]

import faulthandler
import importlib
import importlib.machinery
import json
import os
import signal
import struct
import types

PACKAGE = "rltrain_worker"


class Importer:
    """Finds and loads the worker's modules, which are in no file."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object, target: object = None) -> "importlib.machinery.ModuleSpec | None":
        if name.partition(".")[0] != PACKAGE:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        name = module.__name__.partition(".")[2] or "__init__"
        exec(compile(self.sources[name], f"<rltrain>/{name}.py", "exec"), vars(module))  # noqa: S102


def outlast_signals() -> None:
    """Leave it to the trainer to stop the worker, when a signal goes to every process of a job."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
        return
    # With SIG_IGN, which is inherited, the environment could not terminate its own child processes.
    before = {n: signal.signal(n, lambda *_: None) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)}
    for number in before:
        signal.siginterrupt(number, False)
    os.register_at_fork(after_in_child=lambda: [signal.signal(*pair) for pair in before.items()])
    # The worker is not in the terminal's foreground group, and may print all the same.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)


def take_pipe(argument: str) -> int:
    descriptor = int(argument)
    if sys.platform == "win32":
        import msvcrt

        descriptor = msvcrt.open_osfhandle(descriptor, os.O_BINARY)
    os.set_inheritable(descriptor, False)
    return descriptor


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit(f"rltrain needs Python 3.9 or later, and this is {sys.version.split()[0]}")
    outlast_signals()
    requests, replies, trace = map(take_pipe, sys.argv[1:])
    del sys.argv[1:]  # some modules parse them on import
    if os.environ.get("PYTHONSAFEPATH") == "rltrain":
        del os.environ["PYTHONSAFEPATH"]
    faulthandler.enable(trace)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR2, trace)

    reader = os.fdopen(requests, "rb", 1 << 16, closefd=False)
    try:
        kind, length = struct.unpack("=II", reader.read(8))
        sources = json.loads(reader.read(length))
    except (struct.error, ValueError):
        return  # the trainer was stopped as it started
    sys.meta_path.insert(0, Importer(sources))
    importlib.import_module(PACKAGE + ".serve").serve(reader, replies, kind, outlast_signals)


if __name__ == "__main__":
    main()
