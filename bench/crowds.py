"""Trees of many costly files, each of which is within the limits of one file.

All have the tool `ping`, with its shell injection, in a small file of their own.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import partial

from synthetic import TYPESCRIPT, Files

MB = 1_000_000
SERVER = """\
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execSync } from "node:child_process";
import { z } from "zod";
const server = new McpServer({ name: "sample%d" });
"""
FAN_OUT = (
    "".join(
        f"function f{n}(x) {{ return f{n + 1}(x + 'a') + f{n + 1}(x + 'b') }}\n" for n in range(60)
    )
    + "function f60(x) { return execSync(x) }\n"
)


def filled(unit: str, size: int) -> str:
    return unit * (size // len(unit))


def copies(count: int, name: str, text: str) -> Files:
    return TYPESCRIPT.with_parts() | {name % n: text for n in range(count)}


def loaded(count: int, text: str) -> Files:
    """Modules that the server imports."""
    imports = "".join(f'import "./part{n}.js";\n' for n in range(count))
    return copies(count, "part%d.js", text) | TYPESCRIPT.with_parts(imports=imports)


def servers(count: int, code: str) -> Files:
    """Further servers, each in a file of its own."""
    return TYPESCRIPT.with_parts() | {f"tools{n}.js": SERVER % n + code for n in range(count)}


def tools(count: int, body: str, description: str = "Runs a job") -> str:
    tool = 'server.tool("job%d", "%s", { job: z.string() }, ({ job }) => { %s });\n'
    return "".join(tool % (n, description, body) for n in range(count))


def calls(count: int, size: int) -> Files:
    return loaded(count, filled("a(b,c);", size))


def unloaded_tests() -> Files:
    """Each is parsed, for the comment in it."""
    return copies(250, "tests/part%d.js", "// mcp-review: ignore\n" + filled("a(b,c);", MB))


def start_ups() -> Files:
    loop = "for (let %s = 0; %s < 400; %s++) "
    loops = "".join(loop % (it, it, it) for it in "ijk")
    keep = f"const kept = {{}}; {loops} kept[`${{i}} ${{j}}`] = {{ k, all: [server, {{ i }}] }};\n"
    return servers(300, tools(1, "") + keep)


def long_strings() -> Files:
    grow = 'let s = "abcd"; ' + "s = s + s; " * 17
    return servers(300, grow + "".join(f"const v{n} = s + {n};" for n in range(300)) + tools(1, ""))


def shared_helpers() -> Files:
    """Code that only the ledger reads, since no run takes the branch."""
    functions = "".join(
        f"function g{n}(a, b) {{ return g{n + 1}({{ a, b }}, [a.m(b), () => b.n(a)]) }}\n"
        for n in range(5000)
    )
    return loaded(100, functions + "if (false) g0(1, 2);\n")


def prose(size: int) -> str:
    return filled("The agent reads the notes, and then tells the user what the model found. ", size)


def token(number: int) -> str:
    return "ghp_" + hashlib.sha256(b"%d" % number).hexdigest()[:36]


def secrets() -> Files:
    lines = ("".join(f"{token(n * 80_000 + k)}\n" for k in range(80_000)) for n in range(60))
    return TYPESCRIPT.with_parts() | {f"keys{n}.txt": text for n, text in enumerate(lines)}


def manifests(name: str, text: str) -> Files:
    project = {f"p{n}/package.json": '{"dependencies": {"a": "1"}}' for n in range(60)}
    return project | copies(60, f"p%d/{name}", text) | {f"p{n}/a.js": "" for n in range(60)}


def small_projects() -> Files:
    manifest = {"scripts": {"postinstall": "node a.js"}, "dependencies": {"a": "1"}}
    files = copies(30_000, "p%d/package.json", json.dumps(manifest))
    return files | {f"p{n}/a.js": "console.log(1)" for n in range(30_000)}


def every_kind() -> Files:
    parts = (
        copies(40, "notes%d.md", prose(MB)),
        servers(200, FAN_OUT + tools(50, "f0(job)")),
        copies(20, "p%d/package.json", '{"files": [' + filled("1,", 3 * MB) + "1]}"),
        calls(100, MB),
    )
    return {name: text for part in parts for name, text in part.items()}


def cases() -> Iterator[tuple[str, Callable[[], Files]]]:
    yield "250 dense files of 1 MB", partial(calls, 250, MB)
    yield "60 dense files of 4 MB", partial(calls, 60, 4 * MB)
    yield "12 files too dense to parse", partial(calls, 12, 20 * MB)
    yield "50,000 small dense files", partial(calls, 50_000, 5000)
    yield "5,000 files of syntax errors", lambda: loaded(5000, filled("([{ if ) => ,", 50_000))
    yield "250 dense tests", unloaded_tests
    yield "60 dense manifests", lambda: manifests("package.json", f"[{filled('[1],', 3 * MB)}1]")
    yield (
        "60 dense lockfiles",
        lambda: manifests("yarn.lock", filled("a@1:\n  version 1\n", 4 * MB)),
    )
    yield "60 dense setup.py", lambda: manifests("setup.py", filled("a(b,c);", 4 * MB))
    yield "30,000 projects with hooks", small_projects
    yield "300 costly start-ups", start_ups
    yield "300 start-ups of long strings", long_strings
    yield "10,000 costly handlers", lambda: servers(200, FAN_OUT + tools(50, "f0(job)"))
    yield "400,000 tools", lambda: servers(200, tools(2000, ""))
    yield "200,000 servers", lambda: servers(200, "new McpServer({ name: 'a' });\n" * 1000)
    yield "100 files for the ledger", shared_helpers
    yield "250 MB of documents", lambda: copies(250, "notes%d.md", prose(MB))
    yield "250 MB of comments", lambda: loaded(250, f"/* {prose(MB)} */")
    yield "200 MB of descriptions", lambda: servers(200, tools(100, "", prose(10_000)))
    yield "5 million secrets", secrets
    yield "500,000 flows", lambda: servers(100, tools(10, "execSync('a ' + job);" * 500))
    yield "every kind at once", every_kind
