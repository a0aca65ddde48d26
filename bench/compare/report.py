"""Prints results as tables."""

import statistics
from typing import NamedTuple

Runs = dict[str, list[float]]  # Each figure's value in each run.
Comparison = dict[str, Runs]  # By client.


class Column(NamedTuple):
    figure: str
    title: str
    digits: int
    unit: float = 1


THROUGHPUT = [
    Column("cpu_ns", "CPU ns/rec", 0),
    Column("per_second", "M rec/s", 2, 1e6),
    Column("peak_mib", "peak MiB", 0),
    Column("wire_bytes", "B/rec sent", 1),
    Column("batch_records", "rec/batch", 0),
]
LATENCY = [
    Column("p50_ns", "p50 us", 0, 1e3),
    Column("p99_ns", "p99 us", 0, 1e3),
    Column("send_p999_ns", "send p99.9 us", 1, 1e3),
    Column("per_second", "k rec/s", 1, 1e3),
    Column("cpu_ns", "CPU ns/rec", 0),
]
CALLS = [
    Column("call_p50_ns", "p50 ns", 0),
    Column("call_p99_ns", "p99 ns", 0),
    Column("call_p999_ns", "p99.9 ns", 0),
]


def columns_for(comparison: Comparison) -> list[Column]:
    figures = next(iter(comparison.values()))
    return next(columns for columns in (CALLS, LATENCY, THROUGHPUT) if columns[0].figure in figures)


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:<24}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def print_comparison(name: str, comparison: Comparison) -> None:
    """Medians. The last two columns are about the first: its range over the runs, and its ratio to kurier's."""
    columns = columns_for(comparison)
    lead = columns[0].figure
    base = comparison.get("kurier") or comparison.get("kurier+separate")
    print()
    print_row(name, [column.title for column in columns] + ["spread", "/ kurier"])
    for client, runs in comparison.items():
        cells = [f"{statistics.median(runs[figure]) / unit:.{digits}f}" if figure in runs else "-"
                 for figure, _, digits, unit in columns]
        middle = statistics.median(runs[lead])
        spread = f"{(max(runs[lead]) - min(runs[lead])) / middle:.0%}" if middle else "-"
        ratio = f"{middle / statistics.median(base[lead]):.2f}" if base else "-"
        print_row(client, [*cells, spread, ratio])


def print_crc(rows: list[dict[str, float]]) -> None:
    print()
    print_row("crc", ["kurier GB/s", "ISA-L GB/s", "of ISA-L's"])
    for row in rows:
        ours, theirs = row["kurier"], row["isa_l"]
        print_row(f"{row['bytes']} bytes", [f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.0%}"])
