"""Read and extend the results in a folder from `gradcl report`, and turn them into tables."""

from __future__ import annotations

import fcntl
import json
import os
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
# A problem belongs to the first that matches.
FAMILIES = {
    "Transposed convolution": r"conv_transpose ",
    "Convolution and all convolution gradients": r"conv |conv_\w*grad",
    "Pooling and resampling": r"max_pool|avg_pool|resample(?!.*(cubic|antialias))",
    "Matrix products, attention and rows": r"matmul|attention|softmax|layer_norm|reduce|activation|copy",
    "Element-wise functions": r"elementwise",
    "Plain movement": r"(slice|reverse|tile|pad_axes|join|split|space_to_depth|depth_to_space|unfold|band) ",
    "Indexing, sampling and other operators": r"",
}

Result = dict[str, Any]  # a line of results.jsonl


def read(folder: Path) -> list[Result]:
    path, found = folder / "results.jsonl", []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        try:
            found += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise SystemExit(f"{path}: line {number} is damaged; gradcl report mends a torn last line") from None
    if any(result.get("format") != FORMAT for result in found):
        raise SystemExit(f"{path} does not have format {FORMAT}")
    return found


def latest(found: list[Result], kind: str) -> dict[str, Result]:
    """The last result of a kind for each problem."""
    return {result.get("problem", ""): result for result in found if result["kind"] == kind}


@contextmanager
def appending(folder: Path) -> Iterator[Callable[[Result], None]]:
    """Holds the lock that `gradcl report` takes. Reading the file meanwhile would drop it."""
    with (folder / "results.jsonl").open("a", encoding="utf-8") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise SystemExit(f"another process is writing to {file.name}") from None

        def append(result: Result) -> None:
            print(json.dumps({"format": FORMAT} | result), file=file, flush=True)
            os.fsync(file.fileno())

        yield append


@dataclass(frozen=True)
class Row:
    problem: str
    ms: float
    peers: dict[str, float | None]
    share: float  # of the nearer of the device's two limits; 0 if they are not known

    @staticmethod
    def of(timing: Result, limits: Result) -> Row:
        share = max((timing[key] / limits[key] for key in ("gflops", "gbps") if limits.get(key)), default=0)
        return Row(timing["problem"], timing["ms"], timing.get("peers", {}), share)

    @property
    def speed(self) -> float:
        """As a multiple of the faster peer's; 0 if no peer has the operator."""
        return min(filter(None, self.peers.values()), default=0) / self.ms

    def cells(self, peers: list[str]) -> list[str]:
        values = [self.ms, *(self.peers.get(name) for name in peers), *([self.speed] if peers else [])]
        figures = [f"{value:.{2 if value >= 0.1 else 3}f}" if value else "-" for value in values]
        return [*figures, f"{self.share:.0%}" if self.share else "-"]


def limits_in(found: list[Result]) -> Result:
    return latest(found, "limits").get("", {})


def rows_in(found: list[Result], kind: str) -> list[Row]:
    limits = limits_in(found)
    return [Row.of(result, limits) for result in latest(found, kind).values() if "ms" in result]


def by_family(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {name: [] for name in FAMILIES}
    for row in rows:
        groups[next(name for name, pattern in FAMILIES.items() if re.match(pattern, row.problem))].append(row)
    return {name: members for name, members in groups.items() if members}


def summary_table(rows: list[Row]) -> list[str]:
    lines = ["| Speed against the faster peer | Measurements | Geometric mean | Lowest |", "|---|--:|--:|--:|"]
    for name, members in by_family([row for row in rows if row.speed]).items():
        speeds = [row.speed for row in members]
        lines.append(f"| {name} | {len(speeds)} | {statistics.geometric_mean(speeds):.2f} | {min(speeds):.2f} |")
    return lines
