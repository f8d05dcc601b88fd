#!/usr/bin/env python3
"""Prints what differs between two builds' reports on the benchmark. See README.md."""

import argparse
import gzip
import hashlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from score import Bench, Row, add_case_options

SETS = ["flaws", "surface", "labs"]

# What identifies each entry of one kind, and what is said about it.
Entries = dict[str, str]


@dataclass
class Build:
    bench: Bench
    reports: Path

    @classmethod
    def of(cls, binary: Path, args: argparse.Namespace) -> "Build":
        if not binary.is_file():
            sys.exit(f"{binary} is missing")
        digest = hashlib.sha256(binary.read_bytes()).hexdigest()
        bench = Bench(binary.resolve(), args.cases, args.clones, args.cache, args.only)
        return cls(bench, args.cache / "reports" / digest)

    def report(self, case: Row, commit: str) -> Row:
        path = self.reports / f"{commit}+{case['subdir'].replace('/', '+')}.json.gz"
        if path.exists():
            kept: Row = json.loads(gzip.decompress(path.read_bytes()))
            return kept
        report = self.bench.review_case(case, commit)
        if "failed" not in report:
            self.reports.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            partial.write_bytes(gzip.compress(json.dumps(report).encode()))
            partial.replace(path)
        return report


def place(location: Row) -> str:
    return ":".join(str(part) for part in (location["path"], location.get("line")) if part)


def grouped(pairs: list[tuple[str, str]]) -> Entries:
    groups: dict[str, set[str]] = {}
    for key, detail in pairs:
        groups.setdefault(key, set()).add(detail)
    return {key: "; ".join(sorted(details)) for key, details in groups.items()}


def tools(report: Row) -> Entries:
    return {f"{item['kind']} {item['name']}": "" for item in report["surface"]}


def findings(report: Row) -> Entries:
    def detail(finding: Row) -> str:
        words = [finding["severity"], finding["status"], "by-design" * finding["by_design"]]
        return " ".join(filter(None, [*words, ",".join(finding["tools"])]))

    each = [it for finding in report["findings"] for it in finding.get("places", [finding])]
    return grouped([(f"{f['rule']} {place(f['location'])}", detail(f)) for f in each])


def gaps(report: Row) -> Entries:
    return {
        f"{place(gap)} {gap['reason']}": "blocking" * gap["blocking"]
        for gap in report.get("gaps", [])
    }


def handoffs(report: Row) -> Entries:
    return grouped(
        [
            (f"{handoff['api']} {place(handoff['location'])}", item["name"])
            for item in report["surface"]
            for handoff in item.get("handoffs", [])
        ]
    )


KINDS: dict[str, Callable[[Row], Entries]] = {
    "exit": lambda report: {"code": str(report.get("exit", "none"))},
    "decision": lambda report: {"is": report.get("verdict", {}).get("decision", "none")},
    "tools": tools,
    "findings": findings,
    "gaps": gaps,
    "handoffs": handoffs,
}


def short(text: str) -> str:
    return text if len(text) <= 100 else text[:99] + "…"


def differences(old: Entries, new: Entries) -> Iterator[tuple[str, str]]:
    """A sign and a line for each entry that went, came or changed."""
    for key in sorted(old.keys() | new.keys()):
        if key not in new:
            yield "-", f"{key} {short(old[key])}"
        elif key not in old:
            yield "+", f"{key} {short(new[key])}"
        elif old[key] != new[key]:
            yield "~", f"{key} {short(old[key])} -> {short(new[key])}"


def targets(bench: Bench, sets: list[str]) -> Iterator[tuple[Row, str]]:
    """Each folder once, though several flaws may be in it."""
    seen = set()
    for case in (case for name in sets for case in bench.rows(name)):
        for commit in filter(None, [case["commit"], case.get("fixed")]):
            if (commit, case["subdir"]) not in seen:
                seen.add((commit, case["subdir"]))
                yield case, commit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--lines", type=int, default=12, help="of each kind, for one server")
    add_case_options(parser)
    args = parser.parse_args()
    old, new = Build.of(args.old, args), Build.of(args.new, args)
    total = Counter(servers=0, servers_differing=0)
    for case, commit in targets(old.bench, args.sets):
        before, after = old.report(case, commit), new.report(case, commit)
        lines = []
        for kind in args.kinds:
            changes = list(differences(KINDS[kind](before), KINDS[kind](after)))
            total.update(f"{kind} {sign}" for sign, _ in changes)
            lines += [f"  {sign} {kind} {line}".rstrip() for sign, line in changes[: args.lines]]
            if len(changes) > args.lines:
                lines.append(f"  … {kind}: {len(changes) - args.lines} more")
        total["servers"] += 1
        total["servers_differing"] += bool(lines)
        if lines:
            print(f"{case['repo']}@{commit[:7]} {case['subdir']}", *lines, sep="\n", flush=True)
    if not total["servers"]:
        sys.exit(f"no case matches `{args.only}`")
    print(json.dumps(total))
    sys.exit(1 if total["servers_differing"] else 0)


if __name__ == "__main__":
    main()
