"""Runs a driver that writes to a disk once, in a directory of its own, and turns what it says into figures."""

import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from brokers import Figures, against_sink, ask, drive, running_sink, words_for
from programs import output
from workloads import Workload


def is_in_memory(folder: Path) -> bool:
    return output("stat", "--file-system", "--format=%T", folder).strip() in ("tmpfs", "ramfs")


@contextmanager
def no_broker() -> Iterator[str]:
    """An address that refuses connections. Its port stays bound, so that nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def megabytes(work: Workload) -> float:
    return work.records * work.record_bytes / 1e6


def leave_backlog(command: list[str], work: Workload) -> None:
    with no_broker() as address:
        status = subprocess.run(words_for(command, replace(work, spool="fill"), address), timeout=600).returncode
    if status != -signal.SIGKILL:
        raise RuntimeError(f"{command[0]}: it ended with status {status} before it had made the backlog")


def append(command: list[str], work: Workload) -> Figures:
    with no_broker() as address:
        figures = drive(command, work, address, "bench")
    return figures | {"mb_per_second": figures["per_second"] * work.record_bytes / 1e6}


def drain(command: list[str], work: Workload, check_crc: bool) -> Figures:
    leave_backlog(command, work)
    with running_sink(work, check_crc) as (address, got):
        said = ask(words_for(command, work, address))
    if said["waiting"] or got["bad_batches"] or got["records"] != work.records + said["live"]:
        raise RuntimeError(f"{command[0]}: of a backlog of {work.records} it said {said}, and the sink got {got}")
    return {
        "mb_per_second": megabytes(work) / said["drained_s"],
        "per_second": work.records / said["drained_s"],
        "live_per_second": said["live"] / said["caught_up_s"],
        "caught_up_s": said["caught_up_s"],
        "waiting": said["waiting"],
    }


def start(command: list[str], work: Workload, check_crc: bool) -> Figures:
    leave_backlog(command, work)
    with running_sink(work, check_crc) as (address, got):
        said = ask(words_for(command, work, address))
    all_found = said["delivered"] + said["waiting"] == work.records
    if not all_found or got["bad_batches"] or not 0 < said["delivered"] <= got["records"]:
        raise RuntimeError(f"{command[0]}: of a backlog of {work.records} it said {said}, and the sink got {got}")
    return {
        "opened_s": said["opened_s"],
        "opened_mib": said["opened_kib"] / 1024,
        "peak_mib": said["peak_kib"] / 1024,
        "backlog_mb": megabytes(work),
    }


def on_disk(client: str, command: list[str], work: Workload, folder: Path, check_crc: bool) -> Figures:
    if client.startswith("spool-idle"):
        work = replace(work, rate=0)
    if client.startswith("spool-50x"):
        work = work.scaled(50)
    with tempfile.TemporaryDirectory(prefix="kurier-spool-", dir=folder) as directory:
        command = [*command, f"directory={directory}"]
        match work.spool:
            case "deliver":
                return against_sink(command, work, check_crc)
            case "drain":
                return drain(command, work, check_crc)
            case "start":
                return start(command, work, check_crc)
        return append(command, work)
