"""Runs kurier beside its peers and a floor, in turns, and prints medians. bench/README.md gives the method."""

import argparse
import json
import os
import platform
import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import chart
import programs
from brokers import Figures, RealKafka, against_sink, drive, real_kafka
from report import Comparison, print_comparison, print_crc, print_spool
from spools import is_in_memory, on_disk
from workloads import CALL_FLOORS, CLIENTS, GROUPS, ON_DISK, WORKLOADS, Workload

CRC = "crc"


class Session(ExitStack):
    """Starts a real broker when a workload first needs one, and stops it at the end."""

    def __init__(self, spool_folder: Path) -> None:
        super().__init__()
        self.spool_folder = spool_folder

    @cached_property
    def kafka(self) -> RealKafka:
        return self.enter_context(real_kafka())

    def run(self, client: str, command: list[str], work: Workload, check_crc: bool = False) -> Figures:
        if client.removesuffix("+separate") in ON_DISK:
            return on_disk(client, command, work, self.spool_folder, check_crc)
        if client in CALL_FLOORS:
            return drive(command, work, bootstrap="", topic="bench")
        return against_sink(command, work, check_crc) if work.broker == "sink" else self.kafka.run(command, work)

    def compare(self, commands: dict[str, list[str]], work: Workload, runs: int) -> Comparison:
        for client, command in commands.items():  # A turn that is not counted checks every CRC, or warms the broker.
            self.run(client, command, work.scaled(1 / 8 if work.broker == "sink" else 1 / 2), check_crc=True)
        comparison: Comparison = {client: {} for client in commands}
        for _ in range(runs):
            for client, command in commands.items():
                for figure, value in self.run(client, command, work).items():
                    comparison[client].setdefault(figure, []).append(value)
        return comparison


def build_drivers(work: Workload, wanted: list[str] | None, mode: str) -> dict[str, list[str]]:
    commands = {}
    for client in filter(work.suits, wanted or work.clients):
        try:
            is_kurier = client.startswith(("kurier", "spool"))
            if not is_kurier or mode != "separate":
                commands[client] = programs.driver(client, work)
            if is_kurier and mode != "header-only":
                commands[f"{client}+separate"] = programs.kurier(client, work, separate=True)
        except programs.UnavailableError as error:
            print(f"{client} is left out: {error}", file=sys.stderr)
    return commands


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {group}: {' '.join(members)}" for group, members in GROUPS.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter,
                                     epilog=f"groups and their workloads:\n{listing}\n  {CRC}")
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads or groups; default: all")
    parser.add_argument("--clients", type=lambda text: text.split(","), help=f"some of {','.join(CLIENTS)}")
    parser.add_argument("--mode", choices=["header-only", "separate", "both"], default="header-only",
                        help="how kurier is compiled; default: header-only")
    parser.add_argument("--runs", type=int, default=5, help="default: 5")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of records")
    parser.add_argument("--kafka", dest="broker", action="store_const", const="kafka", help="send to a real broker")
    parser.add_argument("--tls", dest="broker", action="store_const", const="tls", help="the same, over TLS")
    parser.add_argument("--spool-dir", type=Path, default=programs.CACHE, metavar="FOLDER",
                        help="where spools get a temporary directory; default: the cache folder")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep each run's figures here, beside those it has")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="draw a chart, of all that is in --json if given")
    parser.add_argument("--build-only", action="store_true", help="build the drivers, and measure nothing")
    args = parser.parse_args()
    args.names = [each for name in args.names or [*GROUPS, CRC] for each in GROUPS.get(name, [name])]
    if unknown := {*args.names} - {*WORKLOADS, CRC} or {*(args.clients or [])} - {*CLIENTS}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if args.runs < 1 or args.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    if {*args.names} & {*GROUPS["spool"]} and not args.build_only:
        programs.CACHE.mkdir(parents=True, exist_ok=True)
        if not args.spool_dir.is_dir() or is_in_memory(args.spool_dir):
            parser.error(f"{args.spool_dir} is not a folder on a disk: choose one with --spool-dir")
    return args


def main() -> None:
    args = parse_arguments()
    chosen = {name: WORKLOADS[name].scaled(args.scale) for name in args.names if name != CRC}
    if args.broker:
        chosen = {f"{name}@{args.broker}": replace(work, broker=args.broker) for name, work in chosen.items()}
    drivers = {name: build_drivers(work, args.clients, args.mode) for name, work in chosen.items()}
    crc_program = programs.compiled("crc", "-lisal") if CRC in args.names else None
    programs.compiled("sink")
    if args.build_only:
        return

    results: dict[str, Any] = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    versions = programs.versions({client for commands in drivers.values() for client in commands})
    results |= {"machine": machine(), "versions": results.get("versions", {}) | versions}
    print("; ".join([machine(), *(f"{name} {version}" for name, version in versions.items())]))
    workloads = results.setdefault("workloads", {})
    try:
        if crc_program:
            results[CRC] = [json.loads(line) for line in programs.output(crc_program).splitlines()]
            print_crc(results[CRC])
        with Session(args.spool_dir) as session:
            for name, work in chosen.items():
                if drivers[name]:
                    comparison = session.compare(drivers[name], work, args.runs)
                    workloads[name] = {"records": work.records, "clients": comparison}
                    if work.spool:
                        print_spool(name, comparison, work.spool, peer=work.clients[0])
                    else:
                        print_comparison(name, comparison)
    finally:  # A run that is cut short keeps what it has.
        if args.json:
            args.json.write_text(json.dumps(results, indent=1) + "\n")
    if args.svg:
        comparisons = {name: entry["clients"] for name, entry in workloads.items()}
        args.svg.write_text(chart.draw(comparisons, f"Medians, on {machine()}. Each panel has its own scale."))


if __name__ == "__main__":
    main()
