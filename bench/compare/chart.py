"""Draws CPU per record as an SVG: one panel for each workload, each on its own scale from zero."""

import statistics
from html import escape

from report import Comparison
from workloads import GROUPS

COLUMNS = 3
MARGIN, TITLE_HEIGHT = 20, 64
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 290, 74, 150, 20
COLOURS = {"kurier": "#1f6feb", "floor": "#d0d7de"}
PEER_COLOUR = "#8c959f"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def panel(name: str, comparison: Comparison, left: int, top: int) -> list[str]:
    costs = {client: statistics.median(runs["cpu_ns"]) for client, runs in comparison.items()}
    parts = [text(left, top + 12, name, 'font-weight="bold" font-size="13"')]
    for row, (client, cost) in enumerate(costs.items(), 1):
        x, y, length = left + LABEL_WIDTH, top + row * ROW_HEIGHT, BAR_WIDTH * cost / max(costs.values())
        parts += [
            text(x - 6, y + 12, client, 'text-anchor="end"'),
            f'<rect x="{x}" y="{y}" width="{length:.1f}" height="15" fill="{COLOURS.get(client, PEER_COLOUR)}"/>',
            text(x + length + 5, y + 12, f"{cost:,.0f}"),
        ]
    return parts


def draw(results: dict[str, Comparison], caption: str) -> str:
    """Shows the workloads of the groups `throughput` and `real`."""
    shown = {name: results[name] for name in [*GROUPS["throughput"], *GROUPS["real"]] if name in results}
    panel_height = ROW_HEIGHT * (2 + max(map(len, shown.values()), default=0))
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = TITLE_HEIGHT + panel_height * -(-len(shown) // COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">',
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        text(MARGIN, 28, "CPU nanoseconds per record (less is better)", 'font-weight="bold" font-size="16"'),
        text(MARGIN, 46, caption, 'fill="#59636e"'),
    ]
    for index, (name, comparison) in enumerate(shown.items()):
        row, column = divmod(index, COLUMNS)
        parts += panel(name, comparison, MARGIN + column * PANEL_WIDTH, TITLE_HEIGHT + row * panel_height)
    return "\n".join([*parts, "</svg>", ""])
