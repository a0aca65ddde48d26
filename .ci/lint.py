"""Runs the linters. .ci/lint calls this once they are installed."""

import hashlib
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builds import BUILD_ROOT, CLANG, GCC, JOBS, LLVM_VERSION, ROOT, Build, Count, stage
from units import Unit, generate_headers, merged_flags, merged_text, units_of

INCLUDE = ROOT / "include"
SEPARATE = "-DKURIER_SEPARATE_COMPILATION"
FLAGS = ("-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", f"-I{INCLUDE}",
         f"-I{ROOT / 'tests'}")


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


def project_files(paths: list[str]) -> list[Path]:
    listed = subprocess.run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths],
                            cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [ROOT / name for name in listed.split("\0") if (ROOT / name).is_file()]


def language(file: Path) -> str:
    with file.open("rb") as stream:
        first_line = stream.readline()
    if first_line.startswith(b"#!"):
        return ".py" if b"python" in first_line else ".sh"
    return ".cpp" if file.suffix in (".hpp", ".ipp") else file.suffix


def text_checks(files: list[Path]) -> list[Check]:
    cpp, shell, python = ([str(file.relative_to(ROOT)) for file in files if language(file) == wanted]
                          for wanted in (".cpp", ".sh", ".py"))
    checks = [Check(name, [*command.split(), *inputs]) for name, command, inputs in [
        ("clang-format", f"clang-format-{LLVM_VERSION} --dry-run --Werror", cpp),
        ("shellcheck", "shellcheck --external-sources", shell),
        ("ruff", "ruff check --no-cache", python),
    ] if inputs]
    # One file at a time, as scripts in different folders may have the same name.
    return checks + [Check(f"mypy {file}", ["mypy", f"--cache-dir={BUILD_ROOT / 'mypy'}", "--disallow-untyped-defs",
                                            file]) for file in python if not file.startswith("tests/")]


def scratch_file(text: str) -> str:
    file = BUILD_ROOT / "lint" / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.cpp"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return str(file)


def library_units(files: list[Path]) -> list[Unit]:
    """One unit for those files that are the library's. An `.ipp` file is reached through the public headers."""
    own = [file for file in files if file.is_relative_to(INCLUDE) and language(file) == ".cpp"]
    sources = {file for file in own if file.suffix != ".ipp"}
    if any(file.suffix == ".ipp" for file in own):
        sources |= {file for file in INCLUDE.rglob("*.hpp")
                    if {"detail", "impl"}.isdisjoint(file.relative_to(INCLUDE).parts)}
    return [Unit("library", tuple(sorted(sources)), (*FLAGS, SEPARATE), "library")] if sources else []


def units_with(files: list[Path], build: Build) -> list[Unit]:
    """The library, then Meson's programs that have any of the files, then each source that is left."""
    others = [file for file in files if not file.is_relative_to(INCLUDE)]
    programs = {unit.sources: unit for unit in units_of(build) if set(unit.files()).intersection(others)}.values()
    covered = {file for unit in programs for file in unit.files()}
    left = [Unit(file.stem, (file,), FLAGS) for file in others if file.suffix == ".cpp" and file not in covered]
    return [*library_units(files), *programs, *left]


def tidy_checks(files: list[Path]) -> list[Check]:
    def check(name: str, text: str, flags: Sequence[str]) -> Check:
        """With separate compilation only the library's own unit has the `.ipp` files, so they are read once."""
        tidy = [f"clang-tidy-{LLVM_VERSION}", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        return Check(f"clang-tidy {name}", [*tidy, scratch_file(text), "--", *flags, SEPARATE], CLANG.folder)

    def alone(unit: Unit) -> Check:
        return check(unit.name, unit.text(), unit.flags)

    def together(units: list[Unit]) -> Check:
        name = " ".join(unit.name for unit in units)
        return check(name, merged_text(units), merged_flags(units))

    units = units_with(files, CLANG)
    mergeable = [unit for unit in units if unit.can_merge()]
    if len(mergeable) < 2:
        mergeable = []
    return [*([together(mergeable)] if mergeable else []), *(alone(unit) for unit in units if unit not in mergeable)]


def gcc_checks(files: list[Path]) -> list[Check]:
    """The tests have built most programs with g++ and warnings as errors. These are the others, and the library."""
    built = {target for test in GCC.tests() for target in test["depends"]}
    return [Check(f"g++ {unit.name}", ["g++", "-fsyntax-only", *unit.flags, scratch_file(unit.text())], GCC.folder)
            for unit in units_with(files, GCC) if unit.target and unit.target not in built]


def run_all(name: str, checks: list[Check]) -> Count:
    with stage(name), ThreadPoolExecutor(JOBS) as pool:
        return sum(pool.map(Check.run, checks), Count())


def main(paths: list[str]) -> Count:
    files = project_files(paths)
    if not files:
        raise SystemExit(f"No files to lint under {' '.join(paths)}")
    total = run_all("formatting and scripts", text_checks(files))
    if any(language(file) == ".cpp" for file in files):
        for build in CLANG, GCC:
            build.configure()
            generate_headers(build)
        total += run_all("clang-tidy and warnings", tidy_checks(files) + gcc_checks(files))
    return total


if __name__ == "__main__":
    outcome = main(sys.argv[1:])
    print(outcome)
    sys.exit(outcome.failed > 0)
