//! What must hold of any server, tried on ones that are generated from fixed seeds.

use std::collections::BTreeSet;

use crate::common::{list, mcp_review, project_path, text};
use crate::project::{Project, Run};

const SEEDS: std::ops::Range<u64> = 0..4;
const TOOLS: usize = 12;

/// In its snippets, `$v` is the input, `$n` the tool's number, `$f` a helper, `~` a place for
/// spaces, and `¬` one where the line may be broken too.
struct Dialect {
    file: &'static str,
    comment: &'static str,
    /// Around `$helpers` and `$tools`.
    server: &'static str,
    /// Around `$body`.
    tool: &'static str,
    helper: &'static str,
    call: &'static str,
    steps: &'static [&'static str],
    sinks: &'static [&'static str],
}

const DIALECTS: [Dialect; 3] = [
    Dialect {
        file: "server.ts",
        comment: "//",
        server: "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n\
            import cp from 'node:child_process';\nimport fs from 'node:fs';\n\
            import path from 'node:path';\nimport { z } from 'zod';\n\
            const server~=¬new McpServer({¬name: 'notes' });\n$helpers$tools",
        tool: "server¬.tool(¬'t$n',¬'Looks up a note',¬{ q: z.string() },¬({ q: $v })~=>¬{\n$body});\n",
        helper: "function $f(¬$v: string)¬{\n$body}\n",
        call: "$f(¬$v);",
        steps: &[
            "$v~=¬$v¬.trim();",
            "$v = `a/${¬$v}`;",
            "$v = path.basename(¬$v);",
            "if (!$v)¬throw new Error('empty');",
            "if (¬!/^[a-z]+$/.test($v)) throw new Error('odd');",
            "if ($v.includes(';')) throw new Error('odd');",
            "if (!['a',¬'b'].includes($v)) throw new Error('odd');",
        ],
        sinks: &[
            "cp.execSync(¬'ls '~+¬$v);",
            "cp.execFileSync('git',¬['log', $v]);",
            "fs.readFileSync(path.join('/notes',¬$v));",
            "fetch(¬$v);",
            "eval(¬$v);",
        ],
    },
    Dialect {
        file: "server.py",
        comment: "#",
        server: "import os, re, shlex, subprocess, requests\n\
            from mcp.server.fastmcp import FastMCP\nserver~=~FastMCP(¬'notes')\n$helpers$tools",
        tool: "@server.tool(¬)\ndef t$n(¬q: str):\n\t'Looks up a note'\n\t$v = q\n$body",
        helper: "def $f(¬$v):\n$body",
        call: "$f(¬$v)",
        steps: &[
            "$v~=~$v.strip(¬)",
            "$v = f'a/{$v}'",
            "$v = os.path.basename(¬$v)",
            "$v = shlex.quote(¬$v)",
            "if not $v:~raise ValueError('empty')",
            "if not re.fullmatch(¬'[a-z]+',¬$v): raise ValueError('odd')",
            "if ';' in $v: raise ValueError('odd')",
            "if $v not in ('a',¬'b'): raise ValueError('odd')",
        ],
        sinks: &[
            "os.system(¬'ls '~+¬$v)",
            "subprocess.run(['git',¬'log', $v])",
            "open(os.path.join('/notes',¬$v))",
            "requests.get(¬$v)",
            "eval(¬$v)",
        ],
    },
    Dialect {
        file: "main.go",
        comment: "//",
        server: "package main\nimport (¬\"context\"; \"net/http\"; \"os\"; \"os/exec\")\n\
            import (\"path/filepath\"; \"regexp\"; \"strings\")\n\
            import \"github.com/mark3labs/mcp-go/mcp\"\nimport \"github.com/mark3labs/mcp-go/server\"\n\
            $helpersfunc main() {\ns~:=¬server.NewMCPServer(\"notes\",¬\"1\")\n$tools}\n",
        tool: "s.AddTool(¬mcp.NewTool(\"t$n\", mcp.WithString(\"q\")),¬\
            func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {\n\
            $v := r.¬GetString(\"q\", \"\")\n$bodyreturn nil, nil\n})\n",
        helper: "func $f(¬$v string) {\n$body}\n",
        call: "$f(¬$v)",
        steps: &[
            "$v~=¬strings.TrimSpace($v)",
            "$v = \"a/\" +¬$v",
            "$v = filepath.Base(¬$v)",
            "if $v == \"\" {¬panic(\"empty\") }",
            "if !regexp.MustCompile(`^[a-z]+$`).¬MatchString($v) { panic(\"odd\") }",
            "if strings.Contains($v,¬\";\") { panic(\"odd\") }",
        ],
        sinks: &[
            "exec.Command(\"sh\",¬\"-c\", \"ls \"~+~$v).Run()",
            "exec.Command(\"git\", \"log\",¬$v).¬Run()",
            "os.ReadFile(filepath.Join(\"/notes\",¬$v))",
            "http.Get(¬$v)",
        ],
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Rename,
    Reformat,
    ExtractHelpers,
}

/// A linear congruential generator, so that a seed means the same everywhere and for ever.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.below(options.len())]
    }
}

/// The seed alone decides what the server does, and `change` only how that is written.
fn generate(dialect: &Dialect, seed: u64, change: Option<Change>) -> String {
    const NAMES: [&str; 6] = ["safe", "validated", "sanitize", "_", "größe", "escapeShell"];
    let (mut meaning, mut form) = (Random(seed), Random(!seed));
    let (mut helpers, mut tools) = (String::new(), String::new());
    for tool in 0..TOOLS {
        let mut lines: Vec<String> =
            (0..meaning.below(4)).map(|_| meaning.pick(dialect.steps).into()).collect();
        lines.push(meaning.pick(dialect.sinks).into());
        let name = if change == Some(Change::Rename) { form.pick(&NAMES) } else { "value" };
        let fill = |template: &str, lines: &[String]| {
            let body: String = lines.iter().map(|line| format!("\t{line}\n")).collect();
            let code = template.replace("$body", &body).replace("$v", &format!("{name}{tool}"));
            code.replace("$n", &tool.to_string())
        };
        for depth in (0..2).filter(|_| change == Some(Change::ExtractHelpers)) {
            let helper = format!("{}_{tool}_{depth}", form.pick(&NAMES));
            let moved = lines.split_off(form.below(lines.len()));
            helpers += &fill(&dialect.helper.replace("$f", &helper), &moved);
            lines.push(dialect.call.replace("$f", &helper));
        }
        tools += &fill(dialect.tool, &lines);
    }
    let code = dialect.server.replace("$helpers", &helpers).replace("$tools", &tools);
    lay_out(&code, dialect.comment, (change == Some(Change::Reformat)).then_some(form))
}

fn lay_out(code: &str, comment: &str, form: Option<Random>) -> String {
    let Some(mut form) = form else { return code.replace(['~', '¬'], " ") };
    let (indent, remark) = (form.pick(&["\t", " ", "      "]), format!(" {comment} it's (\n"));
    let spell = |c: char| match c {
        '~' => form.pick(&["", "  ", "\t"]).to_owned(),
        '¬' => form.pick(&["", " ", "\n", "\n\n        ", &remark]).to_owned(),
        '\n' => form.pick(&["\n", "\n\n", "  \n", &remark]).to_owned(),
        '\t' => indent.to_owned(),
        c => c.to_string(),
    };
    code.chars().map(spell).collect()
}

/// Each finding of each tool, and each gap, without its place.
fn judgements(dialect: &Dialect, code: &str) -> BTreeSet<String> {
    let report = Project::new().write(dialect.file, code).report(".").1;
    assert_eq!(list(&report["surface"]).len(), TOOLS, "{code}");
    let findings = list(&report["findings"]).iter().flat_map(|it| {
        let judgement = ["rule", "status", "severity"].map(|key| text(&it[key])).join(" ");
        list(&it["tools"]).iter().map(move |tool| format!("{}: {judgement}", text(tool)))
    });
    findings.chain(list(&report["gaps"]).iter().map(|it| text(&it["reason"]).into())).collect()
}

fn leaves_findings_unchanged(change: Change) {
    for (dialect, seed) in DIALECTS.iter().flat_map(|it| SEEDS.map(move |seed| (it, seed))) {
        let changed = generate(dialect, seed, Some(change));
        let before = judgements(dialect, &generate(dialect, seed, None));
        assert!(before.iter().any(|it| it.contains("confirmed high") || it.contains("critical")));
        let after = judgements(dialect, &changed);
        let difference: Vec<_> = before.symmetric_difference(&after).collect();
        assert!(difference.is_empty(), "seed {seed}: {difference:#?}\n{changed}");
    }
}

#[test]
fn renaming_leaves_findings_unchanged() {
    leaves_findings_unchanged(Change::Rename);
}

#[test]
fn reformatting_leaves_findings_unchanged() {
    leaves_findings_unchanged(Change::Reformat);
}

#[test]
fn extracting_helpers_leaves_findings_unchanged() {
    leaves_findings_unchanged(Change::ExtractHelpers);
}

#[test]
fn one_thread_and_several_give_the_same_bytes() {
    let project = Project::new();
    for (dialect, seed) in DIALECTS.iter().flat_map(|it| SEEDS.map(move |seed| (it, seed))) {
        let code = generate(dialect, seed, Some(Change::ExtractHelpers));
        project.write(&format!("s{seed}/{}", dialect.file), code);
    }
    for target in [project.path().to_owned(), project_path("tests/fixtures/surface")] {
        let [one, several] = ["1", "5"].map(|threads| {
            let mut command = mcp_review();
            command.env("RAYON_NUM_THREADS", threads).arg(&target);
            Run::of(command.args(["--offline", "--format", "json"])).stdout
        });
        assert!(one.contains("\"kind\": \"tool\"") && one == several, "{}", target.display());
    }
}
