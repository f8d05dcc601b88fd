#!/usr/bin/env python3
"""Checks that targets made to exhaust mcp-review end within its bounds, and hide nothing."""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import crowds
from measure import measure, review_command
from synthetic import DIALECTS, GO, PYTHON, TYPESCRIPT, Dialect, Files, write

MB = 1_000_000


@dataclass(frozen=True)
class Group:
    cases: Callable[[], Iterator[tuple[str, Callable[[], Files]]]]
    seconds: int
    resident_mb: int
    # Its cases are past the budget, and run with the address space capped too.
    is_past_budget: bool = False


def beside(dialect: Dialect, code: str, extension: str = "") -> Files:
    """A server that loads `code` from a file of its own."""
    imports = {"ts": 'import "./load.js";', "py": "import load", "go": ""}[dialect.extension]
    package = "package main\n" if dialect is GO else ""
    name = f"load.{extension or dialect.extension}"
    return dialect.with_parts(imports=imports) | {name: package + code}


def assigning(dialect: Dialect, value: str) -> str:
    return f"{'' if dialect is PYTHON else 'var '}x = {value}\n"


def nesting(dialect: Dialect, before: str, after: str) -> Files:
    return beside(dialect, assigning(dialect, before * 100_000 + "1" + after * 100_000))


def comments(dialect: Dialect) -> Files:
    if dialect is PYTHON:
        return beside(dialect, "def f():\n    a()\n" + "    # note\n" * 200_000 + "    b()\n")
    keyword = "func" if dialect is GO else "function"
    return beside(dialect, f"{keyword} f() {{\na()\n" + "// note\n" * 200_000 + "b()\n}\n")


def dense_list(dialect: Dialect, size: int) -> Files:
    items = "1," * (size // 2)
    return beside(
        dialect, assigning(dialect, f"[]int{{{items}}}" if dialect is GO else f"[{items}]")
    )


def dense_calls(dialect: Dialect, size: int) -> Files:
    calls = "a(b,c);" * (size // 7)
    return beside(dialect, f"func init() {{{calls}}}\n" if dialect is GO else calls)


def bundle(size: int) -> Files:
    unit = (
        "function f%d(e,t){if(!e||typeof t!='string')return null;return e.items.map(n=>n.name+t)}"
    )
    return beside(TYPESCRIPT, "".join(unit % n for n in range(size // (len(unit) + 4))), "js")


def fan_out(dialect: Dialect, at_start: bool) -> Files:
    """Sixty functions that each call the next twice, from a tool and perhaps from start-up."""
    function, last = {
        "ts": (
            "function f%d(x) { return f%d(x + 'a') + f%d(x + 'b') }\n",
            "const f60 = (x) => x\n",
        ),
        "py": ("def f%d(x): return f%d(x + 'a') + f%d(x + 'b')\n", "def f60(x): return x\n"),
        "go": (
            'func f%d(x string) string { return f%d(x+"a") + f%d(x+"b") }\n',
            "func f60(x string) string { return x }\n",
        ),
    }[dialect.extension]
    functions = "".join(function % (n, n + 1, n + 1) for n in range(60)) + last
    tool = dialect.tool.substitute(n=0).replace('"shelf0/" + name', "f0(name)")
    tool = tool.replace("filepath.Base", "f0")
    start = 'f0("")\n' if at_start else ""
    if dialect is GO:
        return dialect.with_parts(start, tool) | {"load.go": "package main\n" + functions}
    return dialect.with_parts(functions + start, tool)


def repeated_registration() -> Files:
    """A Go helper that makes a new tool and then calls itself nine times."""
    tool = GO.tool.substitute(n=0).replace('mcp.NewTool("note0"', "mcp.NewTool(label")
    calls = "".join(f'add("note{n}")\n' for n in range(9))
    helper = f"var add func(string)\nadd = func(label string) {{\n{tool}{calls}}}\n"
    return GO.with_parts(helper + 'add("note")\n')


def import_cycles(dialect: Dialect, count: int, each: int) -> Files:
    """A ring of modules, each of which imports the next few."""
    line = "from m%d import *\n" if dialect is PYTHON else 'export * from "./m%d.js";\n'
    ring = {
        f"m{n}.{dialect.extension}": "".join(line % ((n + k + 1) % count) for k in range(each))
        for n in range(count)
    }
    first = "from m0 import a\na()" if dialect is PYTHON else 'import { a } from "./m0.js"; a();'
    return beside(dialect, first) | ring


def doubling(start: str, step: str) -> Files:
    steps = f"let s = {start}; " + f"s = {step}; " * 50
    return TYPESCRIPT.with_parts(tools=f'server.tool("grow", () => {{ {steps} return s }});')


def dense_file(name: str, start: str, item: str, end: str) -> Files:
    manifest = {"package.json": '{"dependencies": {"a": "1"}}'}
    text = start + item * (20 * MB // len(item)) + end
    return TYPESCRIPT.with_parts() | manifest | {name: text}


def cases() -> Iterator[tuple[str, Callable[[], Files]]]:
    for language, dialect in DIALECTS.items():
        yield f"100,000 nested brackets, {language}", partial(nesting, dialect, "(", ")")
        yield f"100,000 nested calls, {language}", partial(nesting, dialect, "f(", ")")
        yield f"100,000 chained calls, {language}", partial(nesting, dialect, "", " .a()")
        yield f"100,000 unclosed brackets, {language}", partial(nesting, dialect, "([{", "")
        yield f"200,000 comment lines, {language}", partial(comments, dialect)
        for size in (2, 4, 10, 20):
            yield f"{size} MB line of numbers, {language}", partial(dense_list, dialect, size * MB)
            yield f"{size} MB line of calls, {language}", partial(dense_calls, dialect, size * MB)
        yield f"exponential fan-out in a tool, {language}", partial(fan_out, dialect, False)
        yield f"exponential fan-out at start-up, {language}", partial(fan_out, dialect, True)
        if dialect is not GO:
            yield f"a cycle of 5,000 imports, {language}", partial(import_cycles, dialect, 5000, 1)
            yield (
                f"100 modules that import each other, {language}",
                partial(import_cycles, dialect, 100, 99),
            )
    yield "a helper that keeps registering tools", repeated_registration
    yield "a string that keeps doubling", partial(doubling, '"ab"', "s + s")
    yield "a list that keeps doubling", partial(doubling, "[1]", "s.concat(s)")
    yield "20 MB dense package.json", partial(dense_file, "package.json", "[", "1,", "1]")
    yield "20 MB dense pyproject.toml", partial(dense_file, "pyproject.toml", "x = [", "1,", "]")
    yield "20 MB dense yarn.lock", partial(dense_file, "yarn.lock", "", "a:\n", "")
    for size in (10, 20):
        yield f"{size} MB minified bundle", partial(bundle, size * MB)


GROUPS = {"files": Group(cases, 10, 1024), "trees": Group(crowds.cases, 60, 2048, True)}


def generate(group: Group, name: str, folder: Path) -> None:
    write(folder, dict(group.cases())[name]())


def read(output: Path) -> tuple[bool, list[str]]:
    """Whether the flaw is reported, and the reasons of the gaps that block."""
    report = json.loads(output.read_bytes())
    found = any(
        finding["rule"] == "command-injection" and "ping" in finding["tools"]
        for finding in report["findings"]
    )
    return found, [gap["reason"] for gap in report["gaps"] if gap["blocking"]]


def check(binary: Path, group: Group, name: str) -> bool:
    # What is large stays in another process, since a child's peak includes this one's size.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as helper:
        target, output = Path(scratch, "server"), Path(scratch, "report.json")
        helper.submit(generate, group, name, target).result()
        address_mb = group.resident_mb if group.is_past_budget else 0
        cost = measure(review_command(binary, target), group.seconds + 50, output, address_mb)
        found, gaps = helper.submit(read, output).result() if cost.code == 1 else (False, [])
    met = found and cost.wall <= group.seconds and cost.peak_mb <= group.resident_mb
    met = met and (bool(gaps) or not group.is_past_budget)
    spent = sorted({it for gap in gaps for it in re.findall("budget for (.+) ran out", gap)})
    outcome = f"out of {', '.join(spent)}" if spent else "a gap" if gaps else "analysed"
    outcome = outcome if found else f"finding lost (exit {cost.code})"
    cells = [name, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{cost.peak_mb:.0f}", outcome]
    print(f"| {' | '.join(cells)} | {'yes' if met else 'no'} |", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/mcp-review"))
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--only", default="", help="part of a case's name")
    args = parser.parse_args()
    if not args.binary.is_file():
        sys.exit(f"{args.binary} is missing: run `cargo build --release`")
    print("| Case | Wall s | CPU s | MB | Outcome | Met |\n|---|---|---|---|---|---|")
    groups = [GROUPS[name] for name in args.groups]
    chosen = [(group, name) for group in groups for name, _ in group.cases() if args.only in name]
    met = [check(args.binary.absolute(), group, name) for group, name in chosen]
    sys.exit(0 if met and all(met) else 1)


if __name__ == "__main__":
    main()
