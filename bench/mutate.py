#!/usr/bin/env python3
"""Plants shell injections in copies of the `surface` servers, and counts them. See README.md."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from compare import Build
from places import BLOCKS, FUNCTIONS, Place, Server, text
from score import Row, add_case_options

ADDED_HELPERS = (1, 3)
LEAST_FOUND = 0.98


@dataclass(frozen=True)
class Spelling:
    imports: str
    shell: str
    helper: str
    end: str


SCRIPT = Spelling(
    'import { execSync as mutantShell } from "node:child_process";',
    "mutantShell({command})",
    "function {name}(value) {{ {body}; }}",
    ";",
)
SPELLINGS = {
    ".ts": SCRIPT,
    ".js": SCRIPT,
    ".mjs": SCRIPT,
    ".py": Spelling(
        "import os as mutant_os", "mutant_os.system({command})", "def {name}(value): {body}", ""
    ),
    ".go": Spelling(
        'import mutantexec "os/exec"',
        'mutantexec.Command("sh", "-c", {command}).Run()',
        "func {name}(value string) {{ {body} }}",
        "",
    ),
}


@dataclass(frozen=True)
class Mutant:
    tool: str
    depth: str
    path: Path
    # A word that only its shell call holds.
    mark: str


class Mutation:
    """The edits that plant all of one server's mutants."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.mutants: list[Mutant] = []
        self.calls: dict[Place, list[str]] = {}
        self.helpers: dict[Path, list[str]] = {}
        # Tools that lead to one place share its shell call.
        self.marks: dict[tuple[Place, int], str] = {}
        for tool in server.tools:
            for at, place in enumerate(server.places(tool)):
                for added in (0,) if at else (0, *ADDED_HELPERS):
                    depth = f"own_helper_{at}" if at else f"added_helpers_{added}"
                    mark = self.plant(place, added)
                    depth = "handler" if not at and not added else depth
                    self.mutants.append(Mutant(tool["name"], depth, place.path, mark))

    def plant(self, place: Place, added: int) -> str:
        if (place, added) not in self.marks:
            mark = self.marks[place, added] = f"mutant{len(self.marks)}x"
            spelling = SPELLINGS[place.path.suffix]
            value = "value" if added else place.expression
            call = spelling.shell.format(command=f'"grep {mark} " + {value}')
            helpers = self.helpers.setdefault(place.path, [])
            for level in reversed(range(added)):
                name = f"{mark}_{level}"
                helpers.append(spelling.helper.format(name=name, body=call))
                call = f"{name}({'value' if level else place.expression})"
            self.calls.setdefault(place, []).append(call)
        return self.marks[place, added]

    def mutated(self, path: Path) -> bytes:
        source, spelling = path.read_bytes(), SPELLINGS[path.suffix]
        imports, helpers = spelling.imports, "\n".join(self.helpers[path])
        top = self.server.trees[path].named_children
        if path.suffix == ".py":
            code = (it for it in top if it.type not in ("comment", "future_import_statement"))
            start = next(it for it in code if not text(it).startswith(('"', "'"))).start_byte
            edits = [(start, f"{imports}\n{helpers}\n")]
        else:
            clause = next((it.end_byte for it in top if it.type == "package_clause"), len(source))
            edits = [(clause, f"\n{imports}\n"), (len(source), f"\n{helpers}\n")]
        for place, calls in self.calls.items():
            if place.path == path:
                edits += insertions(source, place, calls, spelling.end)
        for at, addition in sorted(edits, reverse=True):
            source = source[:at] + addition.encode() + source[at:]
        return source


def insertions(source: bytes, place: Place, calls: list[str], end: str) -> list[tuple[int, str]]:
    """Each call gets a line of its own, by which its finding is known."""
    node = place.statement
    if node.parent and node.parent.type in FUNCTIONS and node.type not in BLOCKS:
        return [
            (node.start_byte, "(\n" + "".join(f"{it},\n" for it in calls)),
            (node.end_byte, ")"),
        ]
    before = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte].decode()
    indent = before if before.isspace() else ""
    if place.is_after:
        return [(node.end_byte, end + "".join(f"\n{indent}{it}{end}" for it in calls))]
    return [(node.start_byte, "".join(f"{it}{end}\n{indent}" for it in calls))]


def outcome(mutant: Mutant, line: int, path: str, report: Row) -> str:
    if any(
        finding["rule"] == "command-injection"
        and (finding["location"]["path"], finding["location"]["line"]) == (path, line)
        and mutant.tool in finding["tools"]
        for cause in report["findings"]
        for finding in cause.get("places", [cause])
    ):
        return "found"
    is_said = any(mutant.tool in gap.get("tools", []) for gap in report.get("gaps", [])) or any(
        item["name"] == mutant.tool and item.get("handoffs") for item in report["surface"]
    )
    return "said" if is_said else "silent"


def try_server(build: Build, case: Row, keep: Path | None) -> Counter[str]:
    bench = build.bench
    tree = bench.folder_of(case | {"subdir": ""}, case["commit"])
    server = Server(tree / case["subdir"], build.report(case, case["commit"]))
    mutation = Mutation(server)
    total = Counter(tools=len(server.tools), tools_mutated=len({m.tool for m in mutation.mutants}))
    if not mutation.mutants:
        return total
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch:
        copy = Path(keep or scratch, f"{case['commit']}+{case['subdir'].replace('/', '+')}")
        shutil.copytree(tree, copy, symlinks=True, copy_function=os.link)
        sources = {path: mutation.mutated(path) for path in mutation.helpers}
        for path, source in sources.items():
            target = copy / path.resolve().relative_to(tree.resolve())
            # It is a hard link to the cached file, which must stay as it is.
            target.unlink()
            target.write_bytes(source)
        report = bench.review(copy / case["subdir"])
    for mutant in mutation.mutants:
        source = sources[mutant.path]
        line = source.count(b"\n", 0, source.index(f"grep {mutant.mark} ".encode())) + 1
        shown = mutant.path.relative_to(server.root).as_posix()
        result = outcome(mutant, line, shown, report)
        total.update(["mutants", result, mutant.depth])
        total[f"{mutant.depth}_found"] += result == "found"
        if result != "found":
            print(f"  {result:6} {mutant.tool} {mutant.depth} {shown}:{line}")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/mcp-review"))
    parser.add_argument("--keep", type=Path, help="leave the copies in this new folder, to read")
    add_case_options(parser)
    args = parser.parse_args()
    build = Build.of(args.binary, args)
    total = Counter(mutants=0, found=0, said=0, silent=0)
    for case in build.bench.rows("surface"):
        own = try_server(build, case, args.keep)
        total.update(own)
        print(
            f"{own['found']:4}/{own['mutants']:<4} said: {own['said']:<3}"
            f" silent: {own['silent']:<3}"
            f" tools: {own['tools_mutated']:3}/{own['tools']:<3} {case['repo']} {case['subdir']}",
            flush=True,
        )
    print(json.dumps(total))
    is_met = total["found"] >= LEAST_FOUND * total["mutants"] > 0 and not total["silent"]
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
