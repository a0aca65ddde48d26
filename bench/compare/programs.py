"""Builds the drivers into the user's cache, once for each content of their sources."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import kafka
from workloads import Workload, write_corpus

BENCH = Path(__file__).resolve().parents[1]
DRIVERS = BENCH / "drivers"
INCLUDE = BENCH.parent / "include"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kurier" / "bench"
# Without NDEBUG, so that kurier's assertions are measured too, as a user who passes only -O2 gets them.
CXX = [os.environ.get("CXX", "g++"), "-std=c++20", "-O2", "-pthread"]
SEPARATE = "-DKURIER_SEPARATE_COMPILATION"
LIBRDKAFKA = "2.14.1"
FRANZ_GO = "v1.22.3"
QUILL = "7.3.0"


class UnavailableError(Exception):
    """This machine cannot build a peer."""


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def call(*command: object, cwd: str | None = None) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True, stdout=sys.stderr)


def built(name: str, sources: Iterable[Path], build: Callable[[Path], object], recipe: object = "") -> Path:
    digest = hashlib.sha256(repr(recipe).encode() + b"".join(path.read_bytes() for path in sources)).hexdigest()
    target = CACHE / f"{name}-{digest[:12]}"
    if not target.exists():
        print(f"building {name}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            build(Path(scratch) / name)
            (Path(scratch) / name).rename(target)
    return target


@cache
def compiled(name: str, *flags: str, folder: Path = DRIVERS, objects: tuple[Path, ...] = ()) -> Path:
    command = [*CXX, f"-I{INCLUDE}", str(folder / f"{name}.cpp"), *flags]
    sources = output(*(word for word in command if not word.startswith(("-l", "-L", "-Wl"))), "-MM").split()[1:]
    command[len(CXX):len(CXX)] = map(str, objects)  # Before the libraries that they need.
    return built(name, [Path(word) for word in sources if word != "\\"], lambda out: call(*command, "-o", out), command)


@cache
def corpus() -> Path:
    return built("corpus", [BENCH / "compare/workloads.py"], write_corpus)


def from_conda(package: str) -> Path | None:
    """Where a package from conda-forge is installed, if micromamba is there to do it."""
    prefix = CACHE / package.replace("=", "-")
    if not prefix.exists() and shutil.which("micromamba"):
        call("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package)
    return prefix if prefix.exists() else None


def librdkafka(*more: str) -> tuple[Path, str]:
    """The driver, and its library's version. Without micromamba that is the system's, which may be years older."""
    if prefix := from_conda(f"librdkafka={LIBRDKAFKA}"):
        flags = [f"-isystem{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lrdkafka"]
        return compiled("rdkafka", *flags, *more), LIBRDKAFKA
    return compiled("rdkafka", "-lrdkafka", *more), output("pkg-config", "--modversion", "rdkafka").strip()


def quill_headers() -> Path:
    if prefix := from_conda(f"quill={QUILL}"):
        return prefix / "include"
    raise UnavailableError("quill needs micromamba to install it")


def find_go() -> str:
    """Go 1.21 or later, which fetches by itself the newer toolchain that franz-go asks for."""
    found = re.search(r"go1\.(\d+)", output("go", "version")) if shutil.which("go") else None
    if found and int(found[1]) >= 21:
        return "go"
    if prefix := from_conda("go-nocgo"):
        return str(prefix / "bin/go")
    raise UnavailableError("it needs Go 1.21 or later, or micromamba to install that")


def build_franz(out: Path) -> None:
    go = find_go()
    with tempfile.TemporaryDirectory() as module:
        shutil.copy(DRIVERS / "franz.go", module)
        call(go, "mod", "init", "driver", cwd=module)
        call(go, "get", f"github.com/twmb/franz-go/pkg/kgo@{FRANZ_GO}", cwd=module)
        call(go, "build", "-o", out, cwd=module)


def java() -> list[str]:
    source = DRIVERS / "Driver.java"
    javac = ["javac", "-proc:none", "-cp", kafka.classpath(), source]
    classes = built("java", [source], lambda out: call(*javac, "-d", out))
    return ["java", "-XX:+UseParallelGC", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
            "-cp", f"{classes}:{kafka.classpath()}", "Driver"]


def kurier(client: str, work: Workload, separate: bool) -> list[str]:
    """Built with just the policies that the workload needs, as a user's program would be."""
    flags = []
    if work.codec != "none":
        codec, library = ("libdeflate", "deflate") if work.codec == "gzip" else (work.codec, work.codec)
        flags += [f"-DBENCH_CODEC_HEADER=<kurier/compression/{codec}.hpp>", f"-DBENCH_COMPRESSOR={codec}_compressor",
                  f"-l{library}"]
    if work.broker == "tls":
        flags += ["-DBENCH_TLS", "-lssl", "-lcrypto"]
    objects: tuple[Path, ...] = ()
    if separate:
        flags.append(SEPARATE)
        sources = ["kurier", "kurier_tls"] if work.broker == "tls" else ["kurier"]
        sources += ["kurier_registry", "kurier_protobuf"] if work.schema else []
        sources += ["kurier_spool"] if client.startswith("spool") else []
        objects = tuple(compiled(source, "-c", SEPARATE, folder=INCLUDE / "kurier/src") for source in sources)
    if client.startswith("spool"):
        return [str(compiled("kurier_spool", *flags, objects=objects))]
    if client in ("kurier-loop", "kurier-single"):
        program = compiled("kurier_loop", *flags, objects=objects)
        return [str(program), f"single_threaded={int(client == 'kurier-single')}"]
    name = "kurier_schemas" if work.schema else "kurier"
    flags += ["-lcurl", "-lprotobuf"] if work.schema else []
    return [str(compiled(name, *flags, objects=objects)), f"api={client.partition('-')[2] or 'send'}"]


def driver(client: str, work: Workload) -> list[str]:
    match client:
        case "floor":
            return [str(compiled("floor", "-lisal", "-llz4", "-lsnappy", "-lzstd", "-ldeflate"))]
        case "ring" | "writes":
            return [str(compiled(client))]
        case "quill":
            return [str(compiled("quill", f"-isystem{quill_headers()}"))]
        case "librdkafka":
            return [str((librdkafka("-DBENCH_SCHEMAS", "-lprotobuf") if work.schema else librdkafka())[0])]
        case "franz-go":
            return [str(built(client, [DRIVERS / "franz.go"], build_franz, FRANZ_GO))]
        case "java":
            return java()
    return kurier(client, work, separate=False)


def versions(clients: set[str]) -> dict[str, str]:
    """Of the compiler, and of those peers that are among `clients`."""
    known = {"java": lambda: kafka.NEWEST, "franz-go": lambda: FRANZ_GO, "librdkafka": lambda: librdkafka()[1],
             "quill": lambda: QUILL}
    compiler = output(CXX[0], "--version").splitlines()[0]
    return {"compiler": compiler} | {name: version() for name, version in known.items() if name in clients}
