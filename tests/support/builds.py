"""The two Meson builds that the tests and the linters share, and how results are counted."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD_ROOT = Path(os.environ.get("KURIER_BUILD", ROOT / "build-tests")).resolve()
JOBS = int(os.environ.get("KURIER_JOBS", len(os.sched_getaffinity(0))))
LLVM_VERSION = os.environ.get("LLVM_VERSION", "16")


@dataclass(frozen=True)
class Count:
    passed: int = 0
    failed: int = 0

    def __add__(self, other: "Count") -> "Count":
        return Count(self.passed + other.passed, self.failed + other.failed)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed"

    @staticmethod
    def of(succeeded: bool) -> "Count":
        return Count(int(succeeded), int(not succeeded))

    @staticmethod
    def reported(output: str) -> "Count | None":
        """The cases that a program says it ran: in Catch2's words, in unittest's, or in a line like ours."""
        if found := re.search(r"^All tests passed \(.* in (\d+) test cases?\)", output, re.M):
            return Count(int(found[1]))
        if found := re.search(r"^test cases: *(\d+)(?: \| *(\d+) passed)?", output, re.M):
            return Count(int(found[2] or 0), int(found[1]) - int(found[2] or 0))
        if found := re.search(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.M):
            broken = set(re.findall(r"^(?:FAIL|ERROR): (\w+ \(.*?\))", output, re.M))
            failed = len(broken) + sum(map(int, re.findall(r"skipped=(\d+)", found[2])))
            return Count(max(int(found[1]) - failed, 0), failed)
        if lines := re.findall(r"^(\d+) passed, (\d+) failed$", output, re.M):
            return Count(*map(int, lines[-1]))
        return None


@dataclass(frozen=True)
class Build:
    name: str
    compiler: str
    sanitize: bool

    @property
    def folder(self) -> Path:
        return BUILD_ROOT / self.name

    def configure(self) -> None:
        command = ["meson", "setup", str(self.folder), str(ROOT), "-Dtests=enabled", "-Dwerror=true",
                   "-Dbuildtype=plain", f"-Dsanitize={str(self.sanitize).lower()}"]
        if (self.folder / "build.ninja").exists():
            command.append("--reconfigure")
        compiler = f"ccache {self.compiler}" if shutil.which("ccache") else self.compiler
        done = subprocess.run(command, env=os.environ | {"CXX": compiler}, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{done.stdout}{done.stderr}\n{Count.of(False)}")

    def introspect(self, what: str) -> Any:
        return json.loads((self.folder / "meson-info" / f"intro-{what}.json").read_text())

    def tests(self) -> list[dict[str, Any]]:
        """Each test belongs to one of the builds, so that each program is compiled once."""
        return [test for test in self.introspect("tests") if ("kurier:sanitized" in test["suite"]) == self.sanitize]


CLANG = Build("clang", f"clang++-{LLVM_VERSION}", sanitize=True)
GCC = Build("gcc", "g++", sanitize=False)


@contextmanager
def stage(name: str) -> Iterator[None]:
    print(f"== {name}", flush=True)
    start = time.monotonic()
    yield
    print(f"== {name}: {time.monotonic() - start:.0f} s", flush=True)
