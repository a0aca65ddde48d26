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
CPU = [Column("cpu_ns", "CPU ns/rec", 0), Column("caller_ns", "caller ns/rec", 0)]
RATE = Column("per_second", "M rec/s", 2, 1e6)
BYTE_RATE = Column("mb_per_second", "MB/s", 0)
PEAK = Column("peak_mib", "peak MiB", 1)
# For each task of a spool: the columns that get a ratio, and the others.
SPOOL = {
    "append": (CPU, [RATE, PEAK]),
    "deliver": (CPU[:1], [CPU[1], RATE, PEAK, Column("batch_records", "rec/batch", 0)]),
    "write": ([BYTE_RATE], [CPU[0], PEAK]),
    "drain": ([BYTE_RATE], [RATE, Column("live_per_second", "live k rec/s", 0, 1e3),
                            Column("caught_up_s", "caught up s", 2), Column("waiting", "left at end", 0)]),
    "start": ([Column("opened_s", "start ms", 1, 1e-3), Column("opened_mib", "start MiB", 1), PEAK],
              [Column("backlog_mb", "backlog MB", 0)]),
}


def columns_for(comparison: Comparison) -> list[Column]:
    figures = next(iter(comparison.values()))
    return next(columns for columns in (CALLS, LATENCY, THROUGHPUT) if columns[0].figure in figures)


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:<24}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def median_cell(runs: Runs, column: Column) -> str:
    figure, _, digits, unit = column
    return f"{statistics.median(runs[figure]) / unit:.{digits}f}" if figure in runs else "-"


def spread_cell(values: list[float]) -> str:
    middle = statistics.median(values)
    return f"{(max(values) - min(values)) / middle:.0%}" if middle else "-"


def ratio_cell(runs: Runs, base: Runs | None, figure: str) -> str:
    return f"{statistics.median(runs[figure]) / statistics.median(base[figure]):.2f}" if base else "-"


def print_comparison(name: str, comparison: Comparison) -> None:
    """Medians. The last two columns are about the first: its range over the runs, and its ratio to kurier's."""
    columns = columns_for(comparison)
    lead = columns[0].figure
    base = comparison.get("kurier") or comparison.get("kurier+separate")
    print()
    print_row(name, [column.title for column in columns] + ["spread", "/ kurier"])
    for client, runs in comparison.items():
        cells = [median_cell(runs, column) for column in columns]
        print_row(client, [*cells, spread_cell(runs[lead]), ratio_cell(runs, base, lead)])


def print_spool(name: str, comparison: Comparison, task: str, peer: str) -> None:
    """Medians. Each that has a target is followed by its ratio to the peer's. `spread` is about the first."""
    compared, others = SPOOL[task]
    base = comparison.get(peer) or comparison.get(f"{peer}+separate")
    titles = [title for column in compared for title in (column.title, f"/ {peer}")]
    print()
    print_row(name, [*titles, *(column.title for column in others), "spread"])
    for client, runs in comparison.items():
        cells = [cell for column in compared
                 for cell in (median_cell(runs, column), ratio_cell(runs, base, column.figure))]
        cells += [median_cell(runs, column) for column in others]
        print_row(client, [*cells, spread_cell(runs[compared[0].figure])])


def print_crc(rows: list[dict[str, float]]) -> None:
    print()
    print_row("crc", ["kurier GB/s", "ISA-L GB/s", "of ISA-L's"])
    for row in rows:
        ours, theirs = row["kurier"], row["isa_l"]
        print_row(f"{row['bytes']} bytes", [f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.0%}"])
