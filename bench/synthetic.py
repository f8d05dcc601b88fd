"""Servers of any size, written for measuring. Each has one tool, `ping`, with a shell injection."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from string import Template

Files = dict[str, str]


@dataclass(frozen=True)
class Dialect:
    """In the templates, `$n` numbers a copy."""

    extension: str
    manifest: Files
    server: Template
    tool: Template
    module: Template
    imports: Template

    def with_parts(self, imports: str = "", tools: str = "") -> Files:
        main = self.server.substitute(imports=imports, tools=tools)
        return {**self.manifest, f"server.{self.extension}": main}

    def with_tools(self, count: int) -> Files:
        return self.with_parts(tools=numbered(self.tool, range(count)))

    def with_modules(self, count: int) -> Files:
        modules = {f"part{n}.{self.extension}": self.module.substitute(n=n) for n in range(count)}
        return self.with_parts(imports=numbered(self.imports, range(count))) | modules


def numbered(template: Template, numbers: Iterable[int]) -> str:
    return "".join(template.substitute(n=n) for n in numbers)


def write(folder: Path, files: Files) -> Path:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


TYPESCRIPT = Dialect(
    "ts",
    {},
    Template("""\
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { z } from "zod";
$imports
const server = new McpServer({ name: "sample" });
$tools
server.tool("ping", "Pings a host", { host: z.string() }, ({ host }) => execSync("ping " + host));
"""),
    Template("""\
server.tool("note$n", "Reads a note of shelf $n", { name: z.string() }, ({ name }) => {
  if (!/^[a-z]+$$/.test(name)) throw new Error("not a name");
  return { content: [{ type: "text", text: readFileSync("shelf$n/" + name, "utf8") }] };
});
"""),
    Template("""\
const labels = { short: "s$n", long: "shelf $n" };
export function label$n(name: string, brief: boolean): string {
  const parts = [brief ? labels.short : labels.long, name.trim()];
  return parts.filter((part) => part.length > 0).join(": ");
}
"""),
    Template('import { label$n } from "./part$n.js";\nlabel$n("first", true);\n'),
)

PYTHON = Dialect(
    "py",
    {},
    Template('''\
import os
import re
from mcp.server.fastmcp import FastMCP
$imports
server = FastMCP("sample")
$tools
@server.tool()
def ping(host: str):
    """Pings a host"""
    return os.system("ping " + host)
'''),
    Template('''\
@server.tool()
def note$n(name: str):
    """Reads a note of shelf $n"""
    if not re.fullmatch("[a-z]+", name):
        raise ValueError("not a name")
    return open("shelf$n/" + name).read()
'''),
    Template("""\
LABELS = {"short": "s$n", "long": "shelf $n"}
def label$n(name: str, brief: bool) -> str:
    parts = [LABELS["short"] if brief else LABELS["long"], name.strip()]
    return ": ".join(part for part in parts if part)
"""),
    Template('from part$n import label$n\nlabel$n("first", True)\n'),
)

GO = Dialect(
    "go",
    {"go.mod": "module example.com/sample\n"},
    Template("""\
package main

import (
    "context"
    "os"
    "os/exec"
    "path/filepath"

    "github.com/mark3labs/mcp-go/mcp"
    "github.com/mark3labs/mcp-go/server"
)

func main() {
    s := server.NewMCPServer("sample", "1")
$imports
$tools
    s.AddTool(mcp.NewTool("ping", mcp.WithDescription("Pings a host"), mcp.WithString("host")),
        func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
            out, err := exec.Command("sh", "-c", "ping "+r.GetString("host", "")).Output()
            return mcp.NewToolResultText(string(out)), err
        })
    server.ServeStdio(s)
}
"""),
    Template("""\
    s.AddTool(mcp.NewTool("note$n", mcp.WithDescription("Reads shelf $n"), mcp.WithString("name")),
        func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
            text, err := os.ReadFile("shelf$n/" + filepath.Base(r.GetString("name", "")))
            return mcp.NewToolResultText(string(text)), err
        })
"""),
    Template("""\
package main

import "strings"

func label$n(name string, brief bool) string {
    if brief {
        return "s$n: " + strings.TrimSpace(name)
    }
    return "shelf $n: " + name
}
"""),
    Template('    label$n("first", true)\n'),
)

DIALECTS = {"typescript": TYPESCRIPT, "python": PYTHON, "go": GO}
