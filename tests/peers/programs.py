"""Gets the programs of other people's brokers, once, into the user's cache."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kafka import cached

KFAKE_SOURCE = Path(__file__).resolve().parent / "kfake"
GO_VERSION = "1.26.8"  # For a machine whose own is older than kfake/go.mod asks for.
RDKAFKA_VERSION = "2.16.2"


def output(*command: str | Path, folder: Path, **variables: str) -> str:
    return subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, stdout=subprocess.PIPE,
                          text=True).stdout.strip()


def release(text: str) -> list[int]:
    """The first Go version in `text`."""
    found = re.search(r"\bgo ?(\d+(?:\.\d+)+)", text)
    return [int(number) for number in found[1].split(".")] if found else []


def download_go(home: Path) -> None:
    """Go's releases are modules, which any Go can fetch and verify. A module has no executable files."""
    system, processor, modules = output("go", "env", "GOOS", "GOARCH", "GOMODCACHE", folder=home).splitlines()
    module = f"golang.org/toolchain@v0.0.1-go{GO_VERSION}.{system}-{processor}"
    output("go", "mod", "download", "-modcacherw", module, folder=home)
    shutil.copytree(Path(modules) / module, home, dirs_exist_ok=True)
    for program in (*home.glob("bin/*"), *home.glob("pkg/tool/*/*")):
        program.chmod(0o755)


def go() -> Path:
    if release(output("go", "version", folder=KFAKE_SOURCE.parent)) >= release((KFAKE_SOURCE / "go.mod").read_text()):
        return Path("go")
    return cached(f"go-{GO_VERSION}", download_go) / "bin/go"


def kfake() -> Path:
    def build(home: Path) -> None:
        unoptimized = "-gcflags=all=-N -l"  # It builds sooner.
        output(go(), "build", "-buildvcs=false", unoptimized, "-o", home / "kfake", folder=KFAKE_SOURCE,
               CGO_ENABLED="0", GOROOT="")

    source = b"".join((KFAKE_SOURCE / name).read_bytes() for name in ("go.mod", "go.sum", "main.go"))
    return cached(f"kfake-{hashlib.sha256(source).hexdigest()[:12]}", build) / "kfake"


def recent_librdkafka() -> Path:
    """The library inside its makers' Python package."""
    def install(home: Path) -> None:
        output(sys.executable, "-m", "venv", home, folder=home)
        output(home / "bin/pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:",
               f"confluent-kafka=={RDKAFKA_VERSION}", folder=home)

    return next(cached(f"librdkafka-{RDKAFKA_VERSION}", install).glob("lib/**/librdkafka*.so.1"))
