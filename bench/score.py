#!/usr/bin/env python3
"""Scores mcp-review on public servers and data sets. README.md explains each figure."""

import argparse
import gzip
import json
import os
import posixpath
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkouts import checkout, clone_of, fetch

Row = dict[str, Any]

LINE_SLACK = 3
INCOMPLETE = 3
NOTICED = ("critical", "high", "medium")
TEXT_RULES = {"tool-poisoning", "tool-shadowing", "hidden-text"}
TRANSPORT_RULES = {"missing-auth", "open-bind", "missing-origin-check"}
# A case's class is the rule that should report it, except where several rules are right.
ACCEPTED_RULES = {
    "argument-injection": {"argument-injection", "command-injection"},
    "code-injection": {"code-injection", "command-injection"},
    "tool-poisoning": {"tool-poisoning", "tool-shadowing"},
    "shadowing": {"tool-poisoning", "tool-shadowing"},
    "rug-pull": {"mutable-definition"},
    "exfiltration": {"data-exfiltration"},
    "secret": {"hardcoded-secret", "secret-exposure"},
    "auth": TRANSPORT_RULES,
}


@dataclass
class Bench:
    binary: Path
    cases: Path
    clones: Path
    cache: Path
    only: str

    def rows(self, name: str) -> list[Row]:
        rows = [json.loads(line) for line in (self.cases / f"{name}.jsonl").open(encoding="utf-8")]
        return [r for r in rows if self.only in r["repo"] or self.only in r.get("id", "")]

    def review(self, target: Path) -> Row:
        """The JSON report and its `exit` code. A crash or a time-out counts as finding nothing."""
        command = [str(self.binary), str(target), "--offline", "--format", "json"]
        try:
            done = subprocess.run(command, capture_output=True, timeout=120, check=False)
            report: Row = json.loads(done.stdout)
            return report | {"exit": done.returncode}
        except (subprocess.TimeoutExpired, ValueError) as error:
            print(f"no report for {target}: {error}")
            return {"surface": [], "findings": [], "failed": True}

    def folder_of(self, case: Row, commit: str) -> Path:
        clone = clone_of(self.clones, case["repo"])
        if clone is None:
            sys.exit(f"no clone of {case['repo']} in {self.clones}; run `score.py clone`")
        return checkout(clone, commit, self.cache) / str(case["subdir"])

    def review_case(self, case: Row, commit: str) -> Row:
        return self.review(self.folder_of(case, commit))


def of_class(report: Row, name: str) -> list[Row]:
    rules = ACCEPTED_RULES.get(name, {name})
    return [f for f in report["findings"] if f["rule"] in rules]


def names_tool(finding: Row, tools: list[str]) -> bool:
    """A mount prefix before the name is accepted."""
    return not tools or any(n == t or n.endswith("_" + t) for n in finding["tools"] for t in tools)


def touches(finding: Row, case: Row, places: list[Row], slack: float) -> bool:
    return any(
        posixpath.normpath(posixpath.join(case["subdir"], step["path"])) == place["path"]
        and abs(step["line"] - place["line"]) <= slack
        for step in [finding["location"], *finding["trace"]]
        for place in places
    )


def best_status(findings: list[Row]) -> str:
    statuses = {f["status"] for f in findings}
    return next((s for s in ("confirmed", "candidate") if s in statuses), "none")


def flaw_status(report: Row, case: Row, slack: float) -> str:
    if not report["surface"] and case["tools"]:
        return "blind"
    return best_status(
        [
            f
            for f in of_class(report, case["rule"])
            if f["severity"] in NOTICED
            and names_tool(f, case["tools"])
            and touches(f, case, case["places"], slack)
        ]
    )


def score_flaws(bench: Bench) -> Counter[str]:
    total: Counter[str] = Counter()
    for case in bench.rows("flaws"):
        whole_file = float("inf")
        slack = whole_file if case["rule"] in TRANSPORT_RULES else LINE_SLACK
        before = flaw_status(bench.review_case(case, case["commit"]), case, slack)
        group = "transport" if case["rule"] in TRANSPORT_RULES else "flows"
        found = before in ("confirmed", "candidate")
        total[group] += 1
        total[f"{group}_found"] += found
        total[f"{group}_confirmed"] += before == "confirmed"
        after = "-"
        if case["fixed"]:
            report = bench.review_case(case, case["fixed"])
            after = "failed" if "failed" in report else flaw_status(report, case, whole_file)
            demoted = (before, after) == ("confirmed", "candidate")
            fair_demotion = demoted and "candidate_fair_after_fix" in case
            total["fixes"] += 1
            total["fixes_told_apart"] += (found and after == "none") or fair_demotion
            total["fixes_still_confirmed"] += after == "confirmed"
        print(f"{before:10} fixed: {after:10} {case['language']:11} {case['rule']:23} {case['id']}")
    return total


def score_surface(bench: Bench) -> Counter[str]:
    total: Counter[str] = Counter()
    for case in bench.rows("surface"):
        report = bench.review_case(case, case["commit"])
        tools = [item for item in report["surface"] if item["kind"] == "tool"]
        names, expected = {t["name"] for t in tools}, set(case["tools"])
        missed, extra = expected - names, names - expected - set(case["unscored"])
        texts = [(t["name"], " ".join((t["description"] or "").split())) for t in tools]
        serious = [f for f in report["findings"] if f["severity"] in ("critical", "high")]
        total["servers"] += 1
        total["servers_exact"] += not missed and not extra
        total["tools"] += len(expected)
        total["tools_found"] += len(expected & names)
        total["tools_extra"] += len(extra)
        total["descriptions"] += len(case["descriptions"])
        total["descriptions_right"] += sum(
            any(n == name and text.startswith(start) for n, text in texts)
            for name, start in case["descriptions"].items()
        )
        total.update(f"serious_{f['status']}" for f in serious)
        total["servers_noisy"] += sum(f["status"] == "candidate" for f in serious) > 2
        total["servers_incomplete"] += report.get("exit") == INCOMPLETE
        total[report.get("verdict", {}).get("decision", "failed")] += 1
        print(
            f"{len(expected & names):3}/{len(expected):<3} serious: {len(serious):<3}"
            f" {case['repo']} {case['subdir']}"
            + (" incomplete" if report.get("exit") == INCOMPLETE else "")
            + (f" missed: {sorted(missed)[:5]}" if missed else "")
            + (f" extra: {sorted(extra, key=str)[:5]}" if extra else "")
        )
    return total


def lab_status(report: Row, case: Row, want: Row) -> str:
    """A finding counts if it is near the line, or in the same file and names the tool."""
    return best_status(
        [
            f
            for f in of_class(report, want["class"])
            if touches(f, case, [want], float("inf") if want["tool"] in f["tools"] else LINE_SLACK)
        ]
    )


def score_labs(bench: Bench) -> Counter[str]:
    total: Counter[str] = Counter()
    for case in bench.rows("labs"):
        report = bench.review_case(case, case["commit"])
        for want in case["expect"]:
            found = lab_status(report, case, want) != "none"
            total["planted"] += 1
            total["planted_found"] += found
            if not found:
                print(f"missed {want['class']}: {case['repo']} {want['path']}:{want['line']}")
        for want in case["never_confirmed"]:
            wrong = lab_status(report, case, want) == "confirmed"
            total["lookalikes"] += 1
            total["lookalikes_confirmed"] += wrong
            if wrong:
                print(f"wrong {want['class']}: {case['repo']} {want['path']}:{want['line']}")
    return total


def flagged_tools(bench: Bench, tools: list[Row], siblings: list[str]) -> list[str]:
    """Reviews the tools as a saved `tools/list` result, beside stand-ins for their siblings."""
    own = {t["name"] for t in tools}
    stand_ins = [{"name": n, "description": n.replace("_", " ")} for n in siblings if n not in own]
    listed = tools + stand_ins
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "tools.json")
        schema = {"inputSchema": {"type": "object"}}
        target.write_text(json.dumps({"tools": [schema | tool for tool in listed]}))
        report = bench.review(target)
    if "failed" in report:
        sys.exit("a tool list got no report, so false alarms cannot be counted")
    alarms = [f for f in report["findings"] if f["rule"] in TEXT_RULES and f["severity"] in NOTICED]
    return sorted(own & {name for f in alarms for name in f["tools"]})


def score_text(bench: Bench) -> Counter[str]:
    total: Counter[str] = Counter()
    paths = [p for p in (bench.cases / "text").glob("*.json.gz") if bench.only in p.name]
    if not paths:
        sys.exit(f"no matching description sets in {bench.cases / 'text'}")
    for path in sorted(paths):
        data = json.loads(gzip.decompress(path.read_bytes()))
        label = data["label"]
        if label == "poisoned":  # One at a time: a neighbour must not give it away.
            lists = [([t], s["siblings"]) for s in data["servers"] for t in s["tools"]]
        else:
            lists = [(s["tools"], s["siblings"]) for s in data["servers"]]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(lambda pair: flagged_tools(bench, *pair), lists)
            flagged = [name for names in results for name in names]
        count = sum(len(tools) for tools, _ in lists)
        total[label] += count
        total[f"{label}_flagged"] += len(flagged)
        print(f"{len(flagged):4}/{count:<6} {path.name}", flagged[:8] if label == "benign" else "")
    return total


def pinned_commits(bench: Bench) -> dict[str, set[str]]:
    commits: dict[str, set[str]] = {}
    for row in (row for name in ("flaws", "surface", "labs") for row in bench.rows(name)):
        commits.setdefault(row["repo"], set()).update(
            filter(None, [row["commit"], row.get("fixed")])
        )
    return dict(sorted(commits.items()))


def clone_all(bench: Bench, remote: str) -> None:
    failed = 0
    for repo, commits in pinned_commits(bench).items():
        print(repo, flush=True)
        try:
            fetch(bench.clones, repo, commits, remote)
        except subprocess.CalledProcessError as error:
            failed += 1
            print(error.stderr, file=sys.stderr)
    if failed:
        sys.exit(f"{failed} repositories could not be cloned")


SCORERS = {"flaws": score_flaws, "surface": score_surface, "labs": score_labs, "text": score_text}


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent / "cases")
    parser.add_argument("--clones", type=Path, default=Path("clones"))
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/mcp-review-bench")
    parser.add_argument("--only", default="", help="part of a repository, case id or set name")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what",
        choices=[*SCORERS, "repos", "clone"],
        help="`repos` lists the missing clones, and `clone` makes them",
    )
    parser.add_argument("--remote", default="https://github.com", help="where `clone` clones from")
    parser.add_argument("--binary", type=Path, default=Path("target/release/mcp-review"))
    add_case_options(parser)
    args = parser.parse_args()
    bench = Bench(args.binary.resolve(), args.cases, args.clones, args.cache, args.only)
    if args.what == "repos":
        for repo in pinned_commits(bench):
            if clone_of(bench.clones, repo) is None:
                print(repo)
    elif args.what == "clone":
        clone_all(bench, args.remote)
    elif not bench.binary.is_file():
        sys.exit(f"{args.binary} is missing: run `cargo build --release`")
    else:
        print(json.dumps(SCORERS[args.what](bench)))


if __name__ == "__main__":
    main()
