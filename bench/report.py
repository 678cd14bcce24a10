"""The benchmark's tables and chart."""

import math
from statistics import geometric_mean

from measure import Results

CLASSES = {
    "vector_alu": "VALU",
    "scalar_alu": "SALU",
    "matrix": "Matrix",
    "branch": "Branch",
    "scalar_memory": "SMEM",
    "global_memory": "Global",
    "flat_memory": "Flat",
    "scratch_memory": "Scratch",
    "lds_memory": "LDS",
    "wait_or_hint": "Wait",
}
RESOURCES = {"registers": "Registers", "waves_per_simd": "Waves", "scratch_bytes": "Scratch bytes"}
COLOURS = {"translated": "#3b75af", "specialised": "#ef8636"}
# Ratios by side, then by name.
Bars = dict[str, dict[str, float]]


def cost(figures: dict[str, float]) -> float:
    return figures["milliseconds"] if "milliseconds" in figures else figures["wave_instructions"]


def ratios(results: Results, side: str, key: str | None = None) -> dict[str, float]:
    if key:
        return {name: row[side][key] / row["native"][key] for name, row in results.items()}
    return {name: cost(row[side]) / cost(row["native"]) for name, row in results.items()}


def sides_of(results: Results) -> list[str]:
    return [side for side in next(iter(results.values())) if side != "native"]


def markdown(rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    padded = (
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in [rows[0], rule, *rows[1:]]
    )
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)


def summary(gpu: str, results: Results) -> str:
    by_side = [ratios(results, side) for side in sides_of(results)]
    first = next(iter(results.values()))["native"]
    pairs = RESOURCES | ({"compile_seconds": "Compile s"} if "compile_seconds" in first else {})
    unit = "ms" if "milliseconds" in first else "instructions"
    rows = [[gpu, f"Native {unit}", *map(str.capitalize, sides_of(results)), *pairs.values()]]
    for name, row in results.items():
        both = [f"{round(row['translated'][key], 2):g} / {round(row['native'][key], 2):g}" for key in pairs]
        rows.append([name, f"{cost(row['native']):g}", *(f"{side[name]:.2f}" for side in by_side), *both])
    for label, combine in ("Geometric mean", geometric_mean), ("Worst", max):
        rows.append(
            [label, "", *(f"{combine(list(side.values())):.3f}" for side in by_side), *[""] * len(pairs)]
        )
    return markdown(rows) + "\nRatios are to native, and pairs are translated / native.\n"


def estimates(gpu: str, results: Results) -> str:
    bars = bars_of(results, "estimated_microseconds")
    rows = [[f"{gpu}, estimated time", "Native us", *map(str.capitalize, bars)]]
    for name in bars["translated"]:
        native = f"{results[name]['native']['estimated_microseconds']:.1f}" if name in results else ""
        rows.append([name, native, *(f"{side[name]:.2f}" for side in bars.values())])
    return markdown(rows)


def by_class(gpu: str, results: Results) -> str:
    rows = [
        [f"{name}, {side}", *(f"{figures[key]:.0f}" for key in CLASSES)]
        for name, row in results.items()
        for side, figures in row.items()
    ]
    return markdown([[gpu, *CLASSES.values()], *rows])


def bars_of(results: Results, key: str | None = None) -> Bars:
    """With their geometric means."""
    bars = {side: ratios(results, side, key) for side in sides_of(results)}
    return {side: row | {"geometric mean": geometric_mean(row.values())} for side, row in bars.items()}


def chart(panels: dict[str, Bars], title: str) -> str:
    """A panel of bars for each GPU, as SVG."""
    sides = next(iter(panels.values()))
    names = list(next(iter(sides.values())))
    left, top, panel, unit, pitch = 30 + 6 * max(map(len, names), default=0), 70, 340, 150, 18
    shapes = [f'<text x="10" y="20" font-size="14">{title}</text>']
    for index, side in enumerate(sides):
        shapes.append(f'<text x="{10 + 90 * index}" y="40" fill="{COLOURS[side]}">&#9632; {side}</text>')
    bottom = top + pitch * len(names)
    shapes += [
        f'<text x="{left - 8}" y="{top + pitch * row + 12}" text-anchor="end">{name}</text>'
        for row, name in enumerate(names)
    ]
    for column, (gpu, bars) in enumerate(panels.items()):
        x = left + panel * column
        shapes.append(f'<text x="{x}" y="{top - 8}" font-weight="bold">{gpu}</text>')
        for index, side in enumerate(bars):
            for row, value in enumerate(bars[side].values()):
                y, width = top + pitch * row + 8 * index, min(math.ceil(value * unit), panel - 40)
                shapes.append(f'<rect x="{x}" y="{y}" width="{width}" height="7" fill="{COLOURS[side]}"/>')
                shapes.append(f'<text x="{x + width + 3}" y="{y + 7}" font-size="8">{value:.2f}</text>')
        shapes.append(f'<path d="M{x + unit} {top - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>')
        shapes.append(f'<text x="{x + unit}" y="{bottom + 14}" text-anchor="middle">native</text>')
    size = f'width="{left + panel * len(panels)}" height="{bottom + 24}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">',
            f'<rect {size} fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
