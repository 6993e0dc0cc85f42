"""Turn the suite's measurements into text, tables and a chart."""

from __future__ import annotations

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

FAMILIES = {
    "Transposed convolution": r"conv_transpose ",
    "Convolution and all convolution gradients": r"conv |conv_\w*grad",
    "Pooling and resampling": r"max_pool|avg_pool|resample",
}


@dataclass(frozen=True)
class Limits:
    gflops: float
    gbps: float


@dataclass(frozen=True)
class Row:
    problem: str
    solver: str
    source: str
    ms: float
    gflops: float
    gbps: float
    peers: dict[str, float | None]

    @property
    def speed(self) -> float:
        """As a multiple of the faster peer's; 0 if no peer has the operator."""
        return min(filter(None, self.peers.values()), default=0) / self.ms

    def cells(self, limits: Limits) -> list[str]:
        figures = [
            f"{value:.{2 if value >= 0.1 else 3}f}" if value else "-"
            for value in (self.ms, *(ms or 0 for ms in self.peers.values()), self.speed)
        ]
        return [*figures, f"{max(self.gflops / limits.gflops, self.gbps / limits.gbps):.0%}"]


def text_heading(peers: list[str]) -> str:
    return "".join(name.rjust(9) for name in ("gradcl", *peers, "speed", "limit")) + "  (times in ms)"


def text_line(row: Row, limits: Limits) -> str:
    return "".join(cell.rjust(9) for cell in row.cells(limits)) + f"  {row.problem}"


def by_family(rows: list[Row]) -> dict[str, list[Row]]:
    groups = {name: [row for row in rows if re.match(pattern, row.problem)] for name, pattern in FAMILIES.items()}
    return {name: members for name, members in groups.items() if members}


def summary_table(rows: list[Row]) -> list[str]:
    lines = ["| Speed against the faster peer | Measurements | Geometric mean | Lowest |", "|---|--:|--:|--:|"]
    for name, members in by_family([row for row in rows if row.speed]).items():
        speeds = [row.speed for row in members]
        lines.append(f"| {name} | {len(speeds)} | {statistics.geometric_mean(speeds):.2f} | {min(speeds):.2f} |")
    return lines


def family_tables(rows: list[Row], limits: Limits) -> list[str]:
    columns = [*(f"{name}, ms" for name in ("gradcl", *rows[0].peers)), "Speed", "Share of limit"]
    lines = []
    for name, members in by_family(rows).items():
        lines += ["", f"### {name}", "", f"| Problem | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
        lines += [f"| `{row.problem}` | {' | '.join(row.cells(limits))} |" for row in members]
    return lines


def draw_chart(path: Path, rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    layers = list(dict.fromkeys(row.problem.replace(" layout=last", "") for row in rows))
    figure = Figure(figsize=(10, 1 + 0.2 * len(layers)), layout="constrained")
    axes = figure.subplots()
    for last, label, marker in ((False, "channels first", "o"), (True, "channels last", "D")):
        chosen = [row for row in rows if ("layout=last" in row.problem) == last]
        places = [layers.index(row.problem.replace(" layout=last", "")) for row in chosen]
        axes.scatter([row.speed for row in chosen], places, label=label, marker=marker, s=18, zorder=3)
    axes.set_xscale("log")
    ticks = [tick for tick in (0.5, 1, 2, 4, 8, 16, 32, 64) if tick < 2 * max(row.speed for row in rows)]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(layers)), [layer.replace(" weights=packed", "") for layer in layers], fontsize=7)
    axes.set_ylim(len(layers), -1)
    axes.axvline(1, color="black", linewidth=1)
    axes.grid(color="0.9")
    axes.set_xlabel("gradcl's speed against the faster of oneDNN and PyTorch")
    axes.legend()
    figure.savefig(path, dpi=100)


def publish(docs: Path, setup: str, rows: list[Row], limits: Limits) -> None:
    lines = [setup, "", *summary_table(rows), "", "![Speed of each layer against the faster peer](performance.png)"]
    lines += family_tables(rows, limits)
    page, begin, end = docs / "performance.md", "<!-- begin suite -->", "<!-- end suite -->"
    text = page.read_text(encoding="utf-8")
    draw_chart(docs / "performance.png", rows)
    page.write_text("\n".join([text[: text.index(begin)] + begin, *lines, text[text.index(end) :]]), encoding="utf-8")
