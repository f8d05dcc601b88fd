#!/usr/bin/env python3
"""Scores the tool lists of published packages, and times a client's config of ten of them.

The packages are downloaded with your npm and pip, and none is run.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Command, measure, typical

HERE = Path(__file__).resolve().parent
LEAST_RIGHT = 0.9
CONFIG_SECONDS = 15.0
CONFIG_ENTRIES = 10


@dataclass(frozen=True)
class Case:
    package: str
    is_relay: bool
    tools: frozenset[str]
    # Registered but never shown to a client, so a right list may have them or not.
    hidden: frozenset[str]


def read_cases() -> list[Case]:
    rows = map(json.loads, (HERE / "cases/packages.jsonl").read_text().splitlines())
    return [
        Case(
            row["package"],
            row.get("relay", False),
            frozenset(row.get("tools", ())),
            frozenset(row.get("hidden", ())),
        )
        for row in rows
    ]


def fault(case: Case, report: dict[str, Any] | None) -> str | None:
    """What is wrong with a report's list of tools."""
    if report is None:
        return "no report"
    state = report["tool_list"]
    if case.is_relay:
        return None if state == "relayed" else f"not named as a relay ({state})"
    listed = {item["name"] for item in report["surface"] if item["kind"] == "tool"} - case.hidden
    differences = {"missing": case.tools - listed, "extra": listed - case.tools}
    words = [
        f"{len(names)} {kind}: {' '.join(sorted(names)[:3])}"
        for kind, names in differences.items()
        if names
    ]
    return f"{'; '.join(words)} ({state})" if words else None


def review(binary: Path, target: str | Path) -> Command:
    return [binary, target, "--no-lookups", "--format", "json"]


def read_report(path: Path) -> dict[str, Any] | None:
    try:
        report: dict[str, Any] = json.loads(path.read_text())
    except ValueError:
        return None
    return report


def score_lists(cases: list[Case], args: argparse.Namespace, scratch: Path) -> bool:
    right, output = 0, scratch / "report.json"
    for case in cases:
        cost = measure(review(args.binary, case.package), args.timeout, output)
        wrong = fault(case, read_report(output))
        right += wrong is None
        print(f"{case.package:58} {cost.wall:5.1f} s  {wrong or 'right'}", flush=True)
    print(json.dumps({"packages": len(cases), "right": right}))
    return right >= LEAST_RIGHT * len(cases)


def entry(package: str) -> dict[str, object]:
    registry, spec = package.split(":", 1)
    if registry == "npm":
        return {"command": "npx", "args": ["-y", spec]}
    return {"command": "uvx", "args": [spec]}


def time_config(cases: list[Case], args: argparse.Namespace, scratch: Path) -> bool:
    # A config's bridge is not downloaded, so the next server stands in for a relay.
    starts = range(0, len(cases), max(1, len(cases) // CONFIG_ENTRIES))[:CONFIG_ENTRIES]
    chosen = [next((it for it in cases[at:] if not it.is_relay), cases[at]) for at in starts]
    servers = {f"server{at}": entry(case.package) for at, case in enumerate(chosen)}
    config, output = scratch / "config.json", scratch / "report.json"
    config.write_text(json.dumps({"mcpServers": servers}))
    command = review(args.binary, config)
    # The first run fills the cache.
    costs = [measure(command, args.timeout * len(chosen), output) for _ in range(1 + args.runs)]
    cost, report = typical(costs[1:]), read_report(output)
    reviewed = sum(row["error"] is None for row in report["comparison"]) if report else 0
    print(*(case.package for case in chosen), sep="\n")
    figures = {"wall": cost.wall, "cpu": cost.cpu, "peak_mb": cost.peak_mb}
    totals = {"entries": len(chosen), "reviewed": reviewed}
    print(json.dumps(totals | {name: round(value, 1) for name, value in figures.items()}))
    return reviewed == len(chosen) and cost.wall < CONFIG_SECONDS


def main() -> int:
    rows = {"lists": score_lists, "config": time_config}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=rows)
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/mcp-review")
    parser.add_argument("--only", default="", metavar="PART", help="a part of a package's name")
    parser.add_argument("--timeout", type=float, default=90, help="seconds for one package")
    parser.add_argument("--runs", type=int, default=3, help="warm runs of the config")
    args = parser.parse_args()
    cases = [case for case in read_cases() if args.only in case.package]
    if not cases or args.runs < 1:
        parser.error("there is nothing to measure")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if rows[args.row](cases, args, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
