"""Builds and runs the tests, and counts their cases. tests/run calls this once the machine is set up."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from builds import CLANG, GCC, JOBS, Build, Count, stage


def matches(test: dict[str, Any], wanted: str) -> bool:
    return test["name"] == wanted or test["name"].startswith(f"{wanted}-")


def compile_programs(build: Build, tests: list[dict[str, Any]]) -> bool:
    needed = {target for test in tests for target in test["depends"]}
    files = [str(Path(target["filename"][0]).relative_to(build.folder))
             for target in build.introspect("targets") if target["id"] in needed]
    return not files or subprocess.run(["ninja", "-C", build.folder, "-k0", f"-j{JOBS}", *files]).returncode == 0


def count_cases(result: dict[str, Any]) -> Count:
    """A program that crashed, timed out, skipped itself or ran no case has failed, whatever it printed."""
    succeeded = result["result"] == "OK"
    count = Count.reported(f"{result.get('stdout', '')}\n{result.get('stderr', '')}") or Count.of(succeeded)
    return count if count.failed or (succeeded and count.passed) else count + Count.of(False)


def run_programs(build: Build, tests: list[dict[str, Any]]) -> Count:
    log = build.folder / "meson-logs" / "testlog.json"
    log.unlink(missing_ok=True)
    subprocess.run(["meson", "test", "-C", build.folder, "--no-rebuild", "--print-errorlogs",
                    f"--num-processes={JOBS}", *(test["name"] for test in tests)])
    results = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    return sum(map(count_cases, results), Count(failed=len(tests) - len(results)))


def main(wanted: list[str]) -> Count:
    with stage("configure"):
        CLANG.configure()
        GCC.configure()
    known = CLANG.tests() + GCC.tests()
    for name in wanted:
        if not any(matches(test, name) for test in known):
            raise SystemExit(f"No test is called {name}. There are: {' '.join(test['name'] for test in known)}")

    total = Count()
    for build in (CLANG, GCC):
        tests = [test for test in build.tests() if not wanted or any(matches(test, name) for name in wanted)]
        if not tests:
            continue
        with stage(f"build with {build.compiler}"):
            compiled = compile_programs(build, tests)
        if compiled:
            with stage(f"test with {build.compiler}"):
                total += run_programs(build, tests)
        else:
            total += Count(failed=len(tests))
    return total


if __name__ == "__main__":
    outcome = main(sys.argv[1:])
    print(outcome)
    sys.exit(outcome.failed > 0)
