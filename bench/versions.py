#!/usr/bin/env python3
"""Checks `diff` on published releases, and `--since` on real commits. See README.md."""

import argparse
import ast
import json
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from checkouts import checkout, clone_of, git
from score import Bench, Row, add_case_options

PACKAGES = [
    "npm:@modelcontextprotocol/server-filesystem",
    "npm:tavily-mcp",
    "npm:@upstash/context7-mcp",
    "pypi:mcp-server-git",
    "pypi:mcp-clickhouse",
]
SERVERS = [
    ("modelcontextprotocol/servers", "src/filesystem"),
    ("Flux159/mcp-server-kubernetes", ""),
    ("mobile-next/mobile-mcp", ""),
    ("ClickHouse/mcp-clickhouse", ""),
    ("hashicorp/terraform-mcp-server", ""),
]
RELEASES = 10
COMMITS = 30
CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def report_of(binary: Path, *arguments: str | Path) -> Row:
    done = subprocess.run([binary, *arguments, "-f", "json"], capture_output=True, check=False)
    if not done.stdout:
        sys.exit(f"no report for {arguments}: {done.stderr.decode()}")
    report: Row = json.loads(done.stdout)
    return report


def releases(package: str) -> list[str]:
    """Oldest first, without pre-releases."""
    registry, name = package.split(":")
    if registry == "npm":
        versions = json.loads(output_of("npm", "view", name, "versions", "--json"))
    else:
        listing = output_of(sys.executable, "-m", "pip", "index", "versions", name)
        versions = listing.splitlines()[1].split(": ")[1].split(", ")[::-1]
    return [version for version in versions if version.replace(".", "").isdigit()]


def release_name(package: str, version: str) -> str:
    return package + ("@" if package.startswith("npm:") else "==") + version


def shipped_files(release: str) -> dict[str, bytes]:
    """Downloaded by the package manager, which builds and runs nothing, and read in memory."""
    registry, name = release.split(":")
    with tempfile.TemporaryDirectory() as folder:
        if registry == "npm":
            output_of("npm", "pack", "--ignore-scripts", "--pack-destination", folder, name)
            with tarfile.open(next(Path(folder).iterdir())) as tar:
                return {it.name: file.read() for it in tar if (file := tar.extractfile(it))}
        flags = ["--no-deps", "--only-binary", ":all:", "--ignore-requires-python", "-d", folder]
        output_of(sys.executable, "-m", "pip", "download", *flags, name)
        with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
            return {path: wheel.read(path) for path in wheel.namelist()}


def shipped_code(release: str) -> dict[str, str | bytes]:
    """Python by its syntax tree, and the rest without white space, so a comment there counts."""
    return {
        path: ast.dump(ast.parse(text)) if path.endswith(".py") else b"".join(text.split())
        for path, text in shipped_files(release).items()
        if path.endswith(CODE)
    }


def check_releases(bench: Bench) -> Counter[str]:
    total = Counter(steps=0, code_differs=0, no_change=0, wrongly_no_change=0)
    for package in (it for it in PACKAGES if bench.only in it):
        names = [release_name(package, version) for version in releases(package)[-RELEASES:]]
        for (old, before), (new, after) in pairwise((it, shipped_code(it)) for it in names):
            report = report_of(bench.binary, "diff", old, new, "--no-lookups")
            changes = report["comparisons"][0]["changes"]
            differs = before != after
            total.update(steps=1, code_differs=differs, no_change=not changes)
            total["wrongly_no_change"] += differs and not changes
            code = "differs" if differs else "is the same"
            print(f"{new}: code {code}, {len(changes)} changes listed", flush=True)
            print_failures(report)
    return total


def print_failures(report: Row) -> None:
    for finding in report["findings"]:
        if finding["id"] in report["gate"]["failing"]:
            place = "{path}:{line}".format(**finding["location"])
            print("  {severity} {status} {rule}: {title}".format(**finding), place, flush=True)


def replay_commits(bench: Bench) -> Counter[str]:
    total = Counter(commits=0, passed=0, failed=0, incomplete=0)
    for case in bench.rows("surface"):
        if (case["repo"], case["subdir"]) not in SERVERS and not bench.only:
            continue
        clone = clone_of(bench.clones, case["repo"])
        if clone is None:
            sys.exit(f"no clone of {case['repo']} in {bench.clones}; run `score.py clone`")
        flags = ["--first-parent", "--min-parents=1", f"--max-count={COMMITS}"]
        commits = git(clone, "rev-list", *flags, case["commit"], "--", case["subdir"] or ".")
        for commit in reversed(commits.split()):
            with tempfile.TemporaryDirectory() as folder:
                target = checkout(clone, commit, Path(folder)) / case["subdir"]
                report = report_of(bench.binary, target, "--since", "HEAD~1", "--offline")
            outcome = report["gate"]["outcome"]
            total.update(["commits", outcome])
            if outcome != "passed":
                print(f"{case['repo']}@{commit[:7]} {case['subdir']}: {outcome}", flush=True)
                print_failures(report)
    return total


def main() -> None:
    checks = {"releases": check_releases, "commits": replay_commits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--binary", type=Path, default=Path("target/release/mcp-review"))
    add_case_options(parser)
    args = parser.parse_args()
    bench = Bench(args.binary.resolve(), args.cases, args.clones, args.cache, args.only)
    total = checks[args.check](bench)
    if not any(total.values()):
        sys.exit(f"no case matches `{args.only}`")
    print(json.dumps(total))
    sys.exit(1 if total["wrongly_no_change"] else 0)


if __name__ == "__main__":
    main()
