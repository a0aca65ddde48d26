"""Runs the linters. .ci/lint calls this once they are installed."""

import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builds import BUILD_ROOT, CLANG, GCC, JOBS, LLVM_VERSION, ROOT, Build, Count, stage


@dataclass(frozen=True)
class Check:
    name: str
    command: list[str]
    folder: Path = ROOT

    def run(self) -> Count:
        start = time.monotonic()
        done = subprocess.run(self.command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, errors="replace")
        verdict = f"FAILED\n{done.stdout}" if done.returncode else "ok"
        print(f"{self.name} ({time.monotonic() - start:.0f} s): {verdict}", flush=True)
        return Count.of(done.returncode == 0)


@dataclass(frozen=True)
class Unit:
    """What one run of the compiler reads: a program's files, joined by Meson."""

    target: str
    file: Path
    sources: frozenset[Path]
    flags: list[str]


def units_of(build: Build) -> list[Unit]:
    targets = {Path(target["filename"][0] + ".p"): target["id"] for target in build.introspect("targets")}
    units = []
    for entry in json.loads((build.folder / "compile_commands.json").read_text()):
        file = (build.folder / entry["file"]).resolve()
        joined = re.findall(r"#include ?<(.*)>", file.read_text()) if file.is_relative_to(build.folder) else [file]
        words = shlex.split(entry["command"])
        units.append(Unit(targets[(build.folder / entry["output"]).parent], file,
                          frozenset((build.folder / source).resolve() for source in joined),
                          words[words.index(build.compiler) + 1:words.index("-MD")]))
    return units


def project_files(paths: list[str]) -> list[Path]:
    listed = subprocess.run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths],
                            cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [ROOT / name for name in listed.split("\0") if (ROOT / name).is_file()]


def language(file: Path) -> str:
    with file.open("rb") as stream:
        first_line = stream.readline()
    if first_line.startswith(b"#!"):
        return ".py" if b"python" in first_line else ".sh"
    return ".cpp" if file.suffix == ".hpp" else file.suffix


def text_checks(files: list[Path]) -> list[Check]:
    cpp, shell, python = ([str(file.relative_to(ROOT)) for file in files if language(file) == wanted]
                          for wanted in (".cpp", ".sh", ".py"))
    checks = [Check(name, [*command.split(), *inputs]) for name, command, inputs in [
        ("clang-format", f"clang-format-{LLVM_VERSION} --dry-run --Werror", cpp),
        ("shellcheck", "shellcheck --external-sources", shell),
        ("ruff", "ruff check --no-cache", python),
    ] if inputs]
    # One file at a time, as scripts in different folders may have the same name.
    return checks + [Check(f"mypy {file}", ["mypy", f"--cache-dir={BUILD_ROOT / 'mypy'}", file,
                                            *([] if file.startswith("tests/") else ["--disallow-untyped-defs"])])
                     for file in python]


def compiler_checks(files: list[Path]) -> list[Check]:
    """clang-tidy reads every unit, and g++ those that the tests do not build with it anyway."""
    def name(unit: Unit) -> str:
        return unit.target.split("@@")[-1].split("@")[0]

    built = {target for test in GCC.tests() for target in test["depends"]}
    tidy = [f"clang-tidy-{LLVM_VERSION}", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    return [
        *(Check(f"clang-tidy {name(unit)}", [*tidy, str(unit.file), "--", *unit.flags], CLANG.folder)
          for unit in units_of(CLANG) if unit.sources.intersection(files)),
        *(Check(f"g++ {name(unit)}", ["g++", "-fsyntax-only", *unit.flags, str(unit.file)], GCC.folder)
          for unit in units_of(GCC) if unit.sources.intersection(files) and unit.target not in built),
    ]


def run_all(name: str, checks: list[Check]) -> Count:
    with stage(name), ThreadPoolExecutor(JOBS) as pool:
        return sum(pool.map(Check.run, checks), Count())


def main(paths: list[str]) -> Count:
    files = project_files(paths)
    if not files:
        raise SystemExit(f"No files to lint under {' '.join(paths)}")
    total = run_all("formatting and scripts", text_checks(files))
    if any(file.suffix == ".cpp" for file in files):
        CLANG.configure()
        GCC.configure()
        total += run_all("clang-tidy and warnings", compiler_checks(files))
    return total


if __name__ == "__main__":
    outcome = main(sys.argv[1:])
    print(outcome)
    sys.exit(outcome.failed > 0)
