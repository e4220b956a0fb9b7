"""Faulty-v0 goes wrong in the way that its option `fault` names, which is one of its methods.

The option `at` says where: "step", "reset", "init" or "close". The first `after` calls there go well.
With `log`, it appends lines to that file: "worker PID" when made, "child PID", "fault" and "closed".
With `child`, it starts a process that would outlive it: "plain" or "fork".
"""

from __future__ import annotations

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Faulty(gymnasium.Env[Any, Any]):
    def __init__(self, fault: str = "", after: int = 0, at: str = "step", log: str = "", child: str = "") -> None:
        self.observation_space = spaces.Box(-1, 1, (3,))
        self.action_space = spaces.Discrete(2)
        self.fault, self.after, self.at, self.log = fault, after, at, log
        self.masked = fault.endswith("_mask")
        self.record(f"worker {os.getpid()}")
        if child == "fork":
            if (pid := os.fork()) == 0:
                time.sleep(600)
                os._exit(0)
            self.record(f"child {pid}")
        elif child:
            command = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
            self.record(f"child {subprocess.Popen(command).pid}")
        self.visit("init")

    def record(self, line: str) -> None:
        if self.log:
            with open(self.log, "a") as file:
                print(line, file=file)

    def visit(self, place: str) -> None:
        """Set up a sound answer, and let the fault spoil it if its time has come."""
        self.observation: Any = self.np_random.uniform(-1, 1, 3).astype(np.float32)
        self.reward: Any = 1.0
        self.flags: tuple[Any, ...] = (False, False)
        self.info: Any = {"action_mask": np.ones(2, np.int8)} if self.masked else {}
        if self.fault and place == self.at:
            self.after -= 1
            if self.after < 0:
                self.record("fault")
                getattr(self, self.fault)()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.visit("reset")
        return self.observation, self.info

    def step(self, action: int) -> tuple[Any, ...]:
        self.visit("step")
        return (self.observation, self.reward, *self.flags, self.info)

    def close(self) -> None:
        self.visit("close")
        self.record("closed")

    def exception(self) -> None:
        raise RuntimeError("the gearbox is jammed")

    def sys_exit(self) -> None:
        sys.exit(3)

    def exit(self) -> None:
        os._exit(3)

    def crash(self) -> None:
        if sys.platform != "win32":
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)

    def kill(self) -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    def hang(self) -> None:
        time.sleep(600)

    def dawdle(self) -> None:
        time.sleep(1.7)

    def spin(self) -> None:
        """Hang in C code, holding the interpreter's lock."""
        re.match("(a+)+b", "a" * 100)

    def chatter(self) -> None:
        print("chatter from Python")
        os.write(1, b"chatter from a descriptor\n")
        if sys.platform != "win32":
            ctypes.CDLL(None).puts(b"chatter from C")
        sys.stdin.read()

    def scribble(self) -> None:
        os.write(4, b"a line for a log that was once open here\n")  # the pipe for replies

    def nan_observation(self) -> None:
        self.observation[1] = np.nan

    def wrong_shape(self) -> None:
        self.observation = self.observation[:1]

    def old_api(self) -> None:
        self.flags = (False,)

    def empty_mask(self) -> None:
        self.info["action_mask"][:] = 0


class Unregistered(Faulty):
    pass


def wrapped(inner: int | None = None) -> gymnasium.Env[Any, Any]:
    return gymnasium.make("Faulty-v0", max_episode_steps=inner)


gymnasium.register("Faulty-v0", entry_point=f"{__name__}:Faulty", max_episode_steps=20)
gymnasium.register("Wrapped-v0", entry_point=f"{__name__}:wrapped")
