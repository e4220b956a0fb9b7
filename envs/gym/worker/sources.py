"""Say what an environment is made of: a digest of the user's own code, and the versions of installed packages."""

from __future__ import annotations

import ast
import email.message  # importlib.metadata would import these later, with the current folder on the path
import email.parser  # noqa: F401
import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from .layers import namespace

STANDARD = Path(os.__file__).resolve().parent
INSTALLED = {"site-packages", "dist-packages"}
# People write these. Other files that an environment reads may be its cache, its saved state or too large to hash.
SETTINGS = {".cfg", ".ini", ".json", ".toml", ".urdf", ".xml", ".yaml", ".yml"}
LARGEST_SETTINGS = 4 << 20


class Sources:
    """Made before the user's module is imported, since it watches what is run from then on."""

    def __init__(self) -> None:
        self.before = set(sys.modules)
        self.executed: set[str] = set()
        self.opened: set[str] = set()
        self.written: set[str] = set()
        sys.addaudithook(self.hear)  # sys.modules lacks a file that is loaded by its path

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self.executed.add(getattr(arguments[0], "co_filename", ""))
        elif event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (self.written if writes else self.opened).add(os.path.abspath(os.fsdecode(arguments[0])))

    def describe(self, env: gymnasium.Env[Any, Any], keywords: dict[str, Any]) -> dict[str, object]:
        """Return the fields of host.Description."""
        modules = dict(sys.modules)
        # Asking a lazy module for an attribute could import it.
        paths = [namespace(module).get("__file__") for name, module in modules.items() if name not in self.before]
        pending = [(path, "") for path in [*paths, *self.executed] if isinstance(path, str)]
        used = {name.partition(".")[0] for name in modules}
        packages = [(package, top_names(package)) for package in importlib.metadata.distributions()]
        built_here = {name for package, names in packages if is_built_here(package) for name in names}
        # The package that defines the environment is its source, wherever it came from. Gymnasium's IDs have versions.
        built_here |= {type(env.unwrapped).__module__.partition(".")[0]} - {"gymnasium"}
        package_of = {
            namespace(module).get("__file__"): namespace(module).get("__package__") for module in modules.values()
        }

        own: dict[Path, bytes] = {}
        while pending:
            name, parent = pending.pop()
            path = Path(os.path.realpath(name))
            if path in own or not (
                is_own(Path(name), built_here) and is_own(path, built_here) and os.path.isfile(path)
            ):
                continue
            own[path] = path.read_bytes()
            for imported in imports(own[path], package_of.get(name) or parent) if path.suffix == ".py" else ():
                used.add(imported.partition(".")[0])
                pending += locate(imported)

        # MuJoCo opens its model where Python does not hear it.
        self.opened.add(str(namespace(env.unwrapped).get("fullpath")))
        own |= {path: path.read_bytes() for path in self.settings(own, keywords) if is_own(path, built_here)}

        files = {str(path): hashlib.sha256(data).hexdigest() for path, data in own.items()}
        versions = {"python": platform.python_version(), "gymnasium": gymnasium.__version__, "numpy": np.__version__}
        for package, names in packages:
            if any(name in used and not name.startswith("_") for name in names) and (metadata := package.metadata):
                versions.setdefault(str(metadata["Name"]).lower(), str(metadata["Version"]))
                if (path := Path(str(getattr(package, "_path", "")), "METADATA")).is_file():
                    files[str(path)] = hashlib.sha256(path.read_bytes()).hexdigest()
        return {"Versions": versions, "Digest": digest(own), "Files": files}

    def settings(self, code: dict[Path, bytes], keywords: dict[str, Any]) -> Iterator[Path]:
        """Yield the files of settings that it has read, if an option names them or they are part of the project."""
        folders = {Path.cwd(), *(path.parent for path in code)}
        named = {os.path.abspath(value) for value in keywords.values() if isinstance(value, str)}
        # Programs also keep their own state in JSON, which a later step may be the first to write.
        suffixes = SETTINGS - {".json"} if any(b"dump" in source for source in code.values()) else SETTINGS
        for name in self.opened - self.written:
            if Path(name).suffix in suffixes and os.path.isfile(name) and os.path.getsize(name) <= LARGEST_SETTINGS:
                path = Path(name).resolve()
                if name in named or any(is_within(path, folder) for folder in folders):
                    yield path


def is_within(path: Path, folder: Path) -> bool:
    """Hidden folders do not count, since libraries keep their caches in them."""
    return folder in path.parents and not any(part.startswith(".") for part in path.relative_to(folder).parts)


def digest(files: dict[Path, bytes]) -> str:
    """Neither a file's folder nor its line endings count."""
    lines = sorted(
        hashlib.sha256(os.fsencode(path.name) + b"\0" + data.replace(b"\r\n", b"\n")).digest()
        for path, data in files.items()
    )
    return hashlib.sha256(b"".join(lines)).hexdigest() if lines else ""


def is_own(path: Path, built_here: set[str]) -> bool:
    for folder, inside in zip(path.parts, path.parts[1:]):  # noqa: B905
        if folder in INSTALLED:
            return inside.partition(".")[0] in built_here
    return STANDARD not in path.parents and path.parent != STANDARD.parent / "DLLs"


def is_built_here(package: importlib.metadata.Distribution) -> bool:
    """Whether it was installed from a folder, as by `pip install .`, and so may change under one version."""
    return '"dir_info"' in (package.read_text("direct_url.json") or "") and (
        package.read_text("INSTALLER") or ""
    ).strip() in ("pip", "uv")


def top_names(package: importlib.metadata.Distribution) -> set[str]:
    listing = package.read_text("top_level.txt") or package.read_text("RECORD") or ""
    return {line.partition("/")[0].partition(".")[0] for line in listing.splitlines()}


def imports(source: bytes, package: str) -> Iterator[str]:
    """Yield what the source may import, which a step may be the first to do."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else ()):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def locate(name: str) -> Iterator[tuple[str, str]]:
    """Yield the file and the package of a module and of each of its parents, and import none."""
    top, *rest = name.split(".")
    try:
        spec, package = importlib.util.find_spec(top), ""
    except (ImportError, ValueError):
        return
    while spec is not None:
        folders = spec.submodule_search_locations
        if folders is not None:
            package = f"{package}.{spec.name}".lstrip(".")
        if spec.has_location and spec.origin:
            yield spec.origin, package
        spec = PathFinder.find_spec(rest.pop(0), list(folders)) if rest and folders else None
