"""Draws cost against backlog, as SVG."""

import math
from collections.abc import Callable, Sequence

from . import labels
from .report import PEER, USHER, Row, spell

PANELS: list[tuple[str, Callable[[int], Row]]] = [
    ("Finish to next start, ms", labels.handoff),
    ("CPU per job without children, ms", labels.cpu),
    ("Memory, MB", labels.memory),
]
COLOURS = {USHER: "#0b62a4", PEER: "#b4530a"}
WIDTH, HEIGHT = 300, 230  # Of a panel.
LEFT, RIGHT, TOP, BOTTOM = 64, 268, 50, 184  # Of the area for its points.

Series = dict[str, list[tuple[int, float]]]


def text(x: float, y: float, words: str, anchor: str = "middle", fill: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'


def scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    """Logarithmic, since managers and backlogs both differ by powers of ten."""
    span = math.log(high / low) or 1
    return lambda value: start + (end - start) * math.log(value / low) / span


def panel(title: str, series: Series, depths: Sequence[int]) -> list[str]:
    values = [value for points in series.values() for _, value in points]
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    x = scale(depths[0], depths[-1], LEFT, RIGHT)
    y = scale(10.0 ** powers[0], 10.0 ** powers[-1], BOTTOM, TOP)
    parts = [text(WIDTH / 2, 20, title), text((LEFT + RIGHT) / 2, HEIGHT - 10, "Jobs waiting")]
    for tick in (10.0**power for power in powers):
        parts.append(f'<path d="M{LEFT - 16} {y(tick):.0f}H{RIGHT + 16}" stroke="#ddd"/>')
        parts.append(text(LEFT - 20, y(tick) + 4, f"{tick:,g}", "end"))
    parts += [text(x(depth), BOTTOM + 18, f"{depth:,}") for depth in depths]
    for column, points in series.items():
        colour = COLOURS[column]
        line = " ".join(f"{x(depth):.0f},{y(value):.0f}" for depth, value in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for depth, value in points:
            parts.append(f'<circle cx="{x(depth):.0f}" cy="{y(value):.0f}" r="3" fill="{colour}"/>')
            parts.append(text(x(depth), y(value) - 7, spell(value), fill=colour))
        parts.append(text(x(points[0][0]), y(points[0][1]) + 16, column, "start", colour))
    return parts


def draw(rows: dict[Row, dict[str, float]], depths: Sequence[int]) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH * len(PANELS)} {HEIGHT}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (title, row) in enumerate(PANELS):
        series: Series = {}
        for depth in depths:
            for column, value in rows[row(depth)].items():
                series.setdefault(column, []).append((depth, value))
        parts += [
            f'<g transform="translate({index * WIDTH})">',
            *panel(title, series, depths),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>\n"])
