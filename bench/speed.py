#!/usr/bin/env python3
"""Measures mcp-review's time and memory beside its peers. README.md explains each row."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import synthetic
from checkouts import checkout, clone_of, git
from measure import Command, Cost, measure, review_command, typical

SERVER_ROWS = ("parse", "semgrep", "agent-shield", "memory", "budget")
ROWS = (*SERVER_ROWS, "one-file", "scaling", "bundles", "history")
NO_NETWORK = ("unshare", "--net", "--map-root-user")
PEERS = {"semgrep": 15, "agent-shield": 2}  # With how many times faster we aim to be.
TIMEOUT = 1800
START_UP_RUNS = 41
BASE_FILES = 500
BASE_TOOLS = 100
BASE_FINDINGS = 400
BASE_DEPENDENCIES = 2000
BASE_ENTRIES = 1500
VERSIONS = 50
# The exit codes with which each program has written a report.
REPORTED = {"ours": (0, 1, 3), "parse": (0,), "semgrep": (0, 1), "agent-shield": (0, 1)}


@dataclass(frozen=True)
class Result:
    measure: str
    figure: str
    bar: str
    met: bool


@dataclass
class Server:
    name: str
    language: str
    folder: Path
    # Set if the server is a whole repository, whose tags are then its versions.
    clone: Path | None
    costs: dict[str, Cost] = field(default_factory=dict)
    # The peers that ran out of time, whose cost is what they had taken by then.
    stopped: set[str] = field(default_factory=set)


def servers(args: argparse.Namespace) -> Iterator[Server]:
    for line in (args.cases / "surface.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        name = f"{case['repo']} {case['subdir']}".strip()
        if args.only in name:
            clone = clone_of(args.clones, case["repo"])
            if clone is None:
                sys.exit(f"no clone of {case['repo']} in {args.clones}; run `score.py clone`")
            tree = checkout(clone, case["commit"], args.cache)
            whole = None if case["subdir"] else clone
            yield Server(name, case["language"], tree / case["subdir"], whole)


def semgrep_command(program: Path, rules: Path, language: str) -> Command:
    """With the rules for one language, since loading them is much of Semgrep's time."""
    languages = [language] if language in ("python", "go") else ["javascript", "typescript"]
    folders = [path for name in languages for path in (rules / name).rglob("security")]
    outermost = sorted(path for path in folders if not set(path.parents) & set(folders))
    if not outermost:
        sys.exit(f"{rules} is not a checkout of semgrep/semgrep-rules")
    # The default front end spends over a minute on validating rules, which would flatter us.
    quiet = ["--experimental", "--metrics=off", "--disable-version-check", "--quiet", "--json"]
    return [*NO_NETWORK, program, "scan", *quiet, *(f"--config={path}" for path in outermost)]


def commands(args: argparse.Namespace, server: Server) -> dict[str, Command]:
    chosen = {"ours": review_command(args.binary, server.folder)}
    if "parse" in args.rows:
        chosen["parse"] = [args.parse_only, server.folder]
    if "agent-shield" in args.rows and server.language != "go":
        chosen["agent-shield"] = [
            *NO_NETWORK,
            args.agent_shield,
            "scan",
            server.folder,
            "--format",
            "json",
        ]
    if "semgrep" in args.rows:
        semgrep = semgrep_command(args.semgrep, args.semgrep_rules, server.language)
        chosen["semgrep"] = [*semgrep, server.folder]
    return chosen


def measure_server(args: argparse.Namespace, server: Server) -> None:
    """The programs take turns, so that a change in the machine's load falls on all of them."""
    chosen = commands(args, server)
    runs: dict[str, list[Cost]] = {program: [] for program in chosen}
    for turn in range(args.runs):
        for program, command in chosen.items():
            # Semgrep takes long enough for one run to be steady.
            if program in server.stopped or (program == "semgrep" and turn > 0):
                continue
            timeout = args.peer_timeout if program in PEERS else TIMEOUT
            cost = measure(command, timeout)
            runs[program].append(cost)
            if program in PEERS and cost.code < 0 and cost.wall >= timeout:
                server.stopped.add(program)
    cells = []
    for program, costs in runs.items():
        cost = typical(costs)
        if program in server.stopped:
            server.costs[program] = cost
            cells.append(f"{program} stopped after {args.peer_timeout:g} s")
        elif cost.code in REPORTED[program]:
            server.costs[program] = cost
            cells.append(f"{program} {cost.wall:.3f} s, {cost.cpu:.3f} CPU, {cost.peak_mb:.0f} MB")
        elif program not in PEERS:
            sys.exit(f"{chosen[program][0]} ended with {cost.code} on {server.name}")
        else:
            cells.append(f"{program} gave no report (exit {cost.code})")
    print(f"{server.name}: {'; '.join(cells)}", flush=True)


def against_parsing(measured: list[Server]) -> Result:
    ours, parse = (sum(it.costs[name].cpu for it in measured) for name in ("ours", "parse"))
    figure = f"{ours / parse:.2f}x ({ours:.2f} s against {parse:.2f} s)"
    return Result("CPU time against only parsing", figure, "at most 3x", ours <= 3 * parse)


def slowest(measured: list[Server]) -> Result:
    server = max(measured, key=lambda it: it.costs["ours"].cpu)
    ours, parse = server.costs["ours"], server.costs["parse"]
    return Result(
        f"The slowest server ({server.name}) against its own parsing",
        f"{ours.cpu / parse.cpu:.1f}x ({ours.cpu:.2f} s), {ours.peak_mb:.0f} MB",
        "at most 6x, under 300 MB",
        ours.cpu <= 6 * parse.cpu and ours.peak_mb < 300,
    )


def lead(shared: list[Server], peer: str) -> tuple[float, str]:
    """How many times faster we are, as a number and in words."""
    if not shared:
        return 0, "it reported on no server"
    ours, theirs = (sum(it.costs[name].wall for it in shared) for name in ("ours", peer))
    return theirs / ours, f"{theirs / ours:.1f}x faster ({ours:.2f} s against {theirs:.2f} s)"


def against_peer(measured: list[Server], peer: str, factor: int) -> Result:
    """A server on which the peer failed counts for neither side.

    One on which it was stopped counts with the time it had taken, which can only understate our
    lead. As that one server may make up most of the lead, the rest are given alone too.
    """
    shared = [server for server in measured if peer in server.costs]
    finished = [server for server in shared if peer not in server.stopped]
    ratio, figure = lead(shared, peer)
    if stopped := len(shared) - len(finished):
        figure = f"at least {figure}; without the {stopped} stopped, {lead(finished, peer)[1]}"
    title = f"Wall time against {peer}, {len(shared)} servers"
    return Result(title, figure, f"at least {factor}x", ratio >= factor)


def peak_memory(measured: list[Server]) -> Result:
    largest = max(measured, key=lambda server: server.costs["ours"].peak_mb)
    peak = largest.costs["ours"].peak_mb
    return Result("Peak memory", f"{peak:.0f} MB ({largest.name})", "under 300 MB", peak < 300)


def budget(binary: Path, measured: list[Server]) -> Iterator[Result]:
    """For each account of the budget, the most that any server spends."""
    most: dict[str, tuple[float, str]] = {}
    for server in measured:
        said = subprocess.run(
            review_command(binary, server.folder),
            env={**os.environ, "MCP_REVIEW_SPENDING": "1"},
            capture_output=True,
            text=True,
            check=False,
        ).stderr
        for account, spent, limit in re.findall(r"^(.+): (\d+) of (\d+)$", said, re.MULTILINE):
            most[account] = max(most.get(account, (0, "")), (int(spent) / int(limit), server.name))
    for account, (share, name) in most.items():
        yield Result(
            f"Budget: {account}", f"{share:.1%} ({name})", "at most a third", share <= 1 / 3
        )


def review_synthetic(binary: Path, files: synthetic.Files, runs: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        folder = synthetic.write(Path(scratch, "server"), files)
        command = review_command(binary, folder / "tools.json" if "tools.json" in files else folder)
        command = [*command, "--fail-on-candidates"]
        cost = typical([measure(command, TIMEOUT) for _ in range(runs)])
    if cost.code != 1:
        sys.exit(f"the flaw in a generated server was not reported (exit {cost.code})")
    return cost


def one_file(binary: Path) -> Iterator[Result]:
    version = typical([measure([binary, "--version"], TIMEOUT) for _ in range(START_UP_RUNS)]).wall
    for language, dialect in synthetic.DIALECTS.items():
        wall = review_synthetic(binary, dialect.with_tools(2), START_UP_RUNS).wall
        yield Result(
            f"A one-file server, {language}",
            f"{wall * 1000:.1f} ms (`--version`: {version * 1000:.1f} ms)",
            "at most 3x `--version`, or 20 ms",
            wall <= max(3 * version, 0.020),
        )


def scaling(binary: Path, runs: int) -> Iterator[Result]:
    cases = [("entries of a saved list", synthetic.saved_list, BASE_ENTRIES)]
    for language, dialect in synthetic.DIALECTS.items():
        cases += [
            (f"files, {language}", dialect.with_modules, BASE_FILES),
            (f"tools, {language}", dialect.with_tools, BASE_TOOLS),
            (f"findings, {language}", dialect.with_findings, BASE_FINDINGS),
            (f"dependencies, {language}", dialect.with_dependencies, BASE_DEPENDENCIES),
        ]
    for unit, make, base in cases:
        small, large = (review_synthetic(binary, make(n), runs) for n in (base, 10 * base))
        time, memory = large.wall / small.wall, large.peak_mb / small.peak_mb
        yield Result(
            f"{base} to {10 * base} {unit}",
            f"{time:.1f}x the time ({large.wall:.2f} s), {memory:.1f}x the memory",
            "at most 12x",
            max(time, memory) <= 12,
        )


def bundle(binary: Path, target: str, runs: int) -> Result:
    # A package is downloaded, but nothing is looked up.
    network = "--offline" if Path(target).exists() else "--no-lookups"
    command: Command = [binary, target, network, "--format", "json"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "report.json")
        cost = typical([measure(command, TIMEOUT, output) for _ in range(runs)])
        if cost.code not in REPORTED["ours"]:
            sys.exit(f"{binary} ended with {cost.code} on {target}")
        report = json.loads(output.read_bytes())
    tools = [item for item in report["surface"] if item["kind"] == "tool"]
    traced = sum(tool["handler"] is not None for tool in tools)
    blocking = sum(gap["blocking"] for gap in report["gaps"])
    return Result(
        f"The bundle {target}",
        f"{len(tools)} tools, {traced} traced, {blocking} gaps that block, "
        f"{cost.wall:.1f} s, {cost.peak_mb:.0f} MB",
        "tools listed and traced, no gap that blocks, 10 s and 1 GB",
        0 < traced == len(tools) and not blocking and cost.wall <= 10 and cost.peak_mb <= 1024,
    )


def history(binary: Path, server: Server, runs: int) -> Iterator[Result]:
    """Against a review of the latest version, which is read from git in the same way."""
    if server.clone is None:
        return
    if len(git(server.clone, "rev-list", "--no-walk", "--tags").split()) < VERSIONS:
        return
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "report.json")
        command: Command = [
            binary,
            "history",
            server.clone,
            f"--last={VERSIONS}",
            "--offline",
            "-f",
            "json",
        ]
        every = measure(command, TIMEOUT, output)
        if every.code not in REPORTED["ours"]:
            sys.exit(f"`history` ended with {every.code} on {server.name}")
        latest = json.loads(output.read_bytes())["target"]["commit"]
    command = review_command(binary, Path(f"{server.clone}@{latest}"))
    one = typical([measure(command, TIMEOUT) for _ in range(runs)])
    yield Result(
        f"`history` over {VERSIONS} versions, {server.name}",
        f"{every.cpu / one.cpu:.1f}x the CPU time ({every.cpu:.1f} s against {one.cpu:.2f} s)",
        "at most 10x",
        every.cpu <= 10 * one.cpu,
    )


def results(args: argparse.Namespace) -> Iterator[Result]:
    chosen: list[Server] = []
    if set(args.rows) & {*SERVER_ROWS, "history"}:
        chosen = list(servers(args)) or sys.exit(f"no server matches `{args.only}`")
    if set(args.rows) & set(SERVER_ROWS) - {"budget"}:
        for server in chosen:
            measure_server(args, server)
    if "parse" in args.rows:
        yield against_parsing(chosen)
        yield slowest(chosen)
    for peer, factor in PEERS.items():
        if peer in args.rows:
            yield against_peer(chosen, peer, factor)
    if "one-file" in args.rows:
        yield from one_file(args.binary)
    if "memory" in args.rows:
        yield peak_memory(chosen)
    if "budget" in args.rows:
        yield from budget(args.binary, chosen)
    if "scaling" in args.rows:
        yield from scaling(args.binary, args.runs)
    if "bundles" in args.rows:
        yield from (bundle(args.binary, target, args.runs) for target in args.bundles)
    if "history" in args.rows:
        for server in chosen:
            yield from history(args.binary, server, args.runs)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    release = Path("target/release")
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="by default, all that can be run")
    parser.add_argument("--binary", type=Path, default=release / "mcp-review")
    parser.add_argument("--parse-only", type=Path, default=release / "examples/parse_only")
    parser.add_argument("--semgrep", type=Path, help="the `semgrep` program")
    parser.add_argument("--semgrep-rules", type=Path, help="a checkout of semgrep/semgrep-rules")
    parser.add_argument("--agent-shield", type=Path, help="the `agentshield` program")
    parser.add_argument(
        "--peer-timeout",
        type=float,
        default=TIMEOUT,
        metavar="SECONDS",
        help="after which a peer is stopped, and counted as having taken that long",
    )
    parser.add_argument(
        "--bundles",
        nargs="+",
        default=[],
        metavar="TARGET",
        help="servers that ship as minified bundles: folders, archives or `npm:` packages",
    )
    parser.add_argument("--runs", type=int, default=3, help="of each command; the median counts")
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent / "cases")
    parser.add_argument("--clones", type=Path, default=Path("clones"))
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/mcp-review-bench")
    parser.add_argument("--only", default="", help="part of a server's repository or folder")
    args = parser.parse_args()
    needs = {
        "parse": ["parse_only"],
        "semgrep": ["semgrep", "semgrep_rules"],
        "agent-shield": ["agent_shield"],
    }
    if args.rows is None:
        args.rows = [row for row in ROWS if all(getattr(args, it) for it in needs.get(row, []))]
    if args.rows == ["bundles"] and not args.bundles:
        parser.error("--bundles is missing; see bench/README.md")
    for name in ["binary", *(name for row in args.rows for name in needs.get(row, []))]:
        path = getattr(args, name)
        if path is None or not path.exists():
            parser.error(f"--{name.replace('_', '-')} is missing; see bench/README.md")
        setattr(args, name, path.absolute())
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.peer_timeout <= 0:
        parser.error("--peer-timeout must be above 0")
    return args


def main() -> None:
    table = list(results(arguments()))
    print(f"\n{platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Figure | Bar | Met |\n|---|---|---|---|")
    for row in table:
        print(f"| {row.measure} | {row.figure} | {row.bar} | {'yes' if row.met else 'no'} |")
    sys.exit(0 if all(row.met for row in table) else 1)


if __name__ == "__main__":
    main()
