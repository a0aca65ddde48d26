"""Translation units for the linters.

clang-tidy spends about a minute on Asio, Catch2 and the standard library in every unit that includes them. So programs
are merged for it: their includes come first, once, and then each program's files in a namespace of its own.
"""

import json
import re
import shlex
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from builds import ROOT, Build

INCLUDE = re.compile(r'^#include ?([<"])(.*)[>"]', re.M)
GLOBAL_ONLY = re.compile(
    r'operator new|extern "C"|CATCH_CONFIG_RUNNER|^namespace (kurier|std|boost|Catch)\b|^struct \w+::', re.M)


@dataclass(frozen=True)
class Unit:
    name: str
    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    target: str = ""

    def text(self) -> str:
        return "".join(f'#include "{source}"\n' for source in self.sources)

    def files(self) -> list[Path]:
        """The sources, and the headers outside the library that they include."""
        found = list(self.sources)
        for file in found:
            for mark, name in INCLUDE.findall(file.read_text()):
                near = [(folder / name).resolve() for folder in (file.parent, ROOT / "tests") if mark == '"']
                found += [path for path in near if path.is_file() and path not in found][:1]
        return found

    def can_merge(self) -> bool:
        if any(source.is_relative_to(ROOT / "include") for source in self.sources):
            return False
        own = [file for file in self.files() if file in self.sources or file.parent.name != "support"]
        return not any(GLOBAL_ONLY.search(file.read_text()) for file in own)


def units_of(build: Build) -> list[Unit]:
    targets = {Path(target["filename"][0] + ".p"): target for target in build.introspect("targets")}
    units = []
    for entry in json.loads((build.folder / "compile_commands.json").read_text()):
        file = (build.folder / entry["file"]).resolve()
        joined = file.is_relative_to(build.folder)
        names = [name for _, name in INCLUDE.findall(file.read_text())] if joined else [str(file)]
        words = shlex.split(entry["command"])
        target = targets[(build.folder / entry["output"]).parent]
        sources = tuple((build.folder / name).resolve() for name in names if not name.endswith(".pb.cc"))
        units.append(Unit(target["name"], sources,
                          tuple(words[words.index(build.compiler) + 1:words.index("-MD")]), target["id"]))
    return units


def generate_headers(build: Build) -> None:
    """Has protoc write what the programs include. Its code is not linted."""
    ninja = ["ninja", "-C", str(build.folder)]
    targets = subprocess.run([*ninja, "-t", "targets", "all"], check=True, capture_output=True, text=True).stdout
    if headers := re.findall(r"^(.*\.pb\.h): ", targets, re.M):
        subprocess.run([*ninja, *headers], check=True, stdout=subprocess.DEVNULL)


def merged_text(units: list[Unit]) -> str:
    uses = Counter(file for unit in units for file in unit.files())
    shared = [file for file, count in uses.items() if file.suffix == ".hpp" and
              (count > 1 or file.is_relative_to(ROOT / "include") or file.parent.name == "support")]
    outside = {name: None for file in uses if file not in shared
               for mark, name in INCLUDE.findall(file.read_text()) if mark == "<" or name.endswith(".pb.h")}
    # A program may open the namespace of a header that it shares, and expects to find that header's names there.
    opened = {name: None for file in shared if file.is_relative_to(ROOT / "tests") and file.parent.name != "support"
              for name in re.findall(r"^namespace (\w+) \{", file.read_text(), re.M)}
    bridges = "".join(f"namespace {name} {{ using namespace ::{name}; }}  // NOLINT\n" for name in opened)
    return "".join([
        *(f'#include "{file}"\n' for file in shared),
        *(f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in outside),
        *(f"namespace program_{number} {{  // NOLINT(*-concat-nested-namespaces)\n{bridges}{unit.text()}}}\n"
          for number, unit in enumerate(units)),
    ])


def merged_flags(units: list[Unit]) -> list[str]:
    flags = {flag: None for unit in units for flag in unit.flags if not flag.startswith(("-fsanitize", "-O"))}
    return [*flags, "-Wno-return-type"]  # A `main` inside a namespace no longer returns 0 by itself.
