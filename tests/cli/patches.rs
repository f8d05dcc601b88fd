//! Patches apply with git, parse, and end their finding; and none is offered where it is unsafe.

use serde_json::Value;

use crate::common::{list, text};
use crate::project::Project;

const TYPESCRIPT: &str = r#"import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
HEAD
const server = new McpServer({ name: "notes", version: "1.0.0" });
server.tool("look", "Looks a note up", { name: z.string(), count: z.number() }, async ({ name, count }) => {
  BODY
  return { content: [] };
});
"#;

const PYTHON: &str = r#"from mcp.server.fastmcp import FastMCP
HEAD
mcp = FastMCP("notes")

@mcp.tool()
async def look(name: str, count: int):
    """Looks a note up"""
    BODY
"#;

const GO: &str = r#"package main

import (
	"context"
	HEAD

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	s := server.NewMCPServer("notes", "1.0.0")
	s.AddTool(mcp.NewTool("look", mcp.WithString("name", mcp.Required())), look)
	server.ServeStdio(s)
}

func look(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	name, _ := request.RequireString("name")
	BODY
	return nil, nil
}
"#;

/// A server of one file.
struct Server {
    file: &'static str,
    source: Vec<u8>,
}

fn server(file: &'static str, template: &str, head: &str, body: &str) -> Server {
    Server { file, source: template.replace("HEAD", head).replace("BODY", body).into() }
}

fn typescript(head: &str, body: &str) -> Server {
    server("server.ts", TYPESCRIPT, head, body)
}

fn python(head: &str, body: &str) -> Server {
    server("server.py", PYTHON, head, &body.replace('\n', "\n    "))
}

fn go(imports: &str, body: &str) -> Server {
    let imports: Vec<_> = imports.split(' ').map(|it| format!("\"{it}\"")).collect();
    server("main.go", GO, &imports.join("\n\t"), body)
}

fn of_rule<'a>(report: &'a Value, rule: &str) -> Vec<&'a Value> {
    list(&report["findings"]).iter().filter(|finding| finding["rule"] == rule).collect()
}

impl Server {
    fn edited(self, change: impl Fn(String) -> String) -> Self {
        Self { source: change(String::from_utf8(self.source).expect("text")).into(), ..self }
    }

    fn project(&self) -> Project {
        let project = Project::new();
        project.write(self.file, &self.source);
        project
    }

    /// The file and its report after the whole patch is applied.
    #[track_caller]
    fn patched(&self, rule: &str) -> (String, Value) {
        let project = self.project();
        let (_, report) = project.report(". -o fix.patch -o -");
        let findings = of_rule(&report, rule);
        let source = String::from_utf8_lossy(&self.source);
        assert!(!findings.is_empty(), "no {rule} in\n{source}");
        assert!(findings.iter().all(|it| it["patch"].is_object()), "no patch for\n{source}");
        assert_eq!(project.read(self.file), source, "the target is never changed");
        project.git(&["apply", "fix.patch"]);
        let (patched, (_, report)) = (project.read(self.file), project.report("."));
        let gaps = list(&report["gaps"]).iter();
        assert_eq!(gaps.filter(|gap| gap["path"] == self.file).count(), 0, "{patched}");
        assert_eq!(list(&report["surface"]).len(), 1, "{patched}");
        (patched, report)
    }

    #[track_caller]
    fn is_mended(&self, rule: &str, expected: &[&str]) {
        let (patched, report) = self.patched(rule);
        for code in expected {
            assert!(patched.contains(code), "no {code} in\n{patched}");
        }
        for rule in [rule, "argument-injection"] {
            assert!(of_rule(&report, rule).is_empty(), "{rule} is in\n{patched}");
        }
    }

    #[track_caller]
    fn has_no_patch(&self, rule: &str) {
        let (_, report) = self.project().report(".");
        let (findings, source) = (of_rule(&report, rule), String::from_utf8_lossy(&self.source));
        assert!(!findings.is_empty(), "no {rule} in\n{source}");
        assert!(findings.iter().all(|it| it["patch"].is_null()), "a patch for\n{source}");
    }
}

const SHELL: &str = "command-injection";
const EXEC_SYNC: &str = r#"import { execSync } from "node:child_process";"#;

fn grep() -> Server {
    python("import subprocess", r#"subprocess.run(f"grep -r {name} notes", shell=True)"#)
}

#[test]
fn a_javascript_command_line_becomes_arguments() {
    typescript(EXEC_SYNC, "execSync(`grep -rl \"${name}\" 'my notes'`, { cwd: \"/srv\" });")
        .is_mended(
            SHELL,
            &["{ execFileSync }", r#"execFileSync("grep", ["-rl", "--", name, "my notes"], { cwd"#],
        );
    typescript(EXEC_SYNC, "execSync(`git log -n ${count} ${name}`); execSync(\"ls | wc\");")
        .is_mended(
            SHELL,
            &[
                "{ execSync, execFileSync }",
                r#"["log", "-n", String(count), "--end-of-options", name]"#,
            ],
        );
    typescript(
        r#"import cp from "child_process";"#,
        "const line = \"du --exclude=\" + name;\ncp.exec(line, () => {});",
    )
    .is_mended(SHELL, &["const line = [`--exclude=${name}`];", r#"cp.execFile("du", line, ()"#]);
    let promisified = "const { exec } = require(\"child_process\");\nimport { promisify } from \"util\";\n\
                       const run = promisify(exec);";
    typescript(promisified, "await run(`cat ${name}`);")
        .is_mended(SHELL, &["{ execFile }", "promisify(execFile)", r#"run("cat", ["--", name])"#]);
    typescript(promisified, "await run(`cat ${name}`); await run(`wc -l ${name}`);").is_mended(
        SHELL,
        &[
            "{ exec, execFile }",
            "(exec);\nconst execFileAsync = promisify(execFile);\nconst server",
        ],
    );
}

#[test]
fn a_value_that_is_no_argument_may_be_a_path_or_be_quoted() {
    let head = format!("{EXEC_SYNC}\nimport path from \"node:path\";");
    typescript(&head, "const file = path.join(\"/srv\", name); execSync(`cat ${file}`);")
        .is_mended(SHELL, &[r#"execFileSync("cat", ["--", String(file)])"#]);
    typescript(&head, "const word = name.trim(); execSync(`grep -c '${word}' notes`);")
        .is_mended(SHELL, &[r#"["-c", "--", String(word), "notes"]"#]);
    for body in [
        "const file = path.join(name, \"*.md\"); execSync(`cat ${file}`);",
        "const word = name.replace(/\"/g, '\\\\\"'); execSync(`cat \"${word}\"`);",
        "const mode = \"-n\"; execSync(`cat \"${mode}\" ${name}`);",
    ] {
        typescript(&head, body).has_no_patch(SHELL);
    }
}

#[test]
fn a_python_command_line_becomes_arguments() {
    grep().is_mended(SHELL, &[r#"subprocess.run(["grep", "-r", "--", name, "notes"])"#]);
    let body = "line = \"head -n %s notes/%s.md\" % (count, name)\nsubprocess.run(line, shell=True, check=True)";
    python("import subprocess", body).is_mended(
        SHELL,
        &[r#"line = ["head", "-n", str(count), f"notes/{name}.md"]"#, "run(line, check=True)"],
    );
    python("import os", r#"os.system("cat {}".format(name))"#)
        .is_mended(SHELL, &["import subprocess\n", r#"subprocess.call(["cat", "--", name])"#]);
    python("import asyncio", r#"await asyncio.create_subprocess_shell("cat " + name)"#)
        .is_mended(SHELL, &[r#"create_subprocess_exec("cat", "--", name)"#]);
}

#[test]
fn a_go_command_line_becomes_arguments_and_leaves_no_import_unused() {
    go("fmt os/exec", r#"exec.Command("sh", "-c", fmt.Sprintf("cat %s", name)).Run()"#)
        .is_mended(SHELL, &[r#"Command("cat", "--", name)"#, "\"context\"\n\t\"os/exec\""]);
    go(
        "os/exec",
        "line := \"cat notes/\" + name\nexec.CommandContext(ctx, \"bash\", \"-c\", line).Run()",
    )
    .is_mended(SHELL, &[r#"line := []string{"notes/" + name}"#, r#"(ctx, "cat", line...)"#]);
}

#[test]
fn a_command_that_needs_its_shell_has_no_patch() {
    for body in [
        "execSync(`cat ${name} | wc -l`);",
        "execSync(`cat ${name} > out`);",
        "execSync(`grep ${name} *.md`);",
        "execSync(`cd ${name}`);",
        "execSync(`LANG=C cat ${name}`);",
        "execSync(`ssh example.com cat ${name}`);",
        "execSync(`cat ${name}`, { shell: \"/bin/zsh\" });",
        "const line = `cat ${name}`; console.error(line); execSync(line);",
        "const both = name + \" b\"; execSync(`cat ${both}`);",
        "name = name.replace(/\"/g, '\\\\\"'); execSync(`cat \"${name}\"`);",
    ] {
        typescript(EXEC_SYNC, body).has_no_patch(SHELL);
    }
    grep().edited(|it| it.replace("name", "flags")).has_no_patch(SHELL);
    grep().edited(|it| it.replace("{name}", "{name:>9}")).has_no_patch(SHELL);
    grep().edited(|it| it.replace("name: str, count: int", "name: str = ''")).has_no_patch(SHELL);
    python("import os", r#"return os.system(f"cat {name}")"#).has_no_patch(SHELL);
}

#[test]
fn options_end_before_operands() {
    let rule = "argument-injection";
    typescript(
        r#"import { spawn } from "child_process";"#,
        r#"spawn("git", ["clone", "--depth", "1", name]);"#,
    )
    .is_mended(rule, &[r#""1", "--", name]"#]);
    python("import subprocess", r#"subprocess.run(["git", "diff", name])"#)
        .is_mended(rule, &[r#""diff", "--end-of-options", name]"#]);
    go("os/exec", r#"exec.Command("curl", "-sS", name).Run()"#)
        .is_mended(rule, &[r#""-sS", "--", name)"#]);
    for argv in [r#""git", "checkout", name"#, r#""git", "log", name, "--stat""#, r#""find", name"#]
    {
        python("import subprocess", &format!("subprocess.run([{argv}])")).has_no_patch(rule);
    }
}

const SQL: &str = "sql-injection";
const SQLITE: &str = "import sqlite3\ndb = sqlite3.connect(\"notes.db\")";

#[test]
fn sql_values_become_parameters_in_the_drivers_style() {
    python(
        SQLITE,
        r#"db.execute(f"SELECT * FROM notes WHERE title LIKE '%{name}%' LIMIT {count}")"#,
    )
    .is_mended(SQL, &[r#"LIKE ? LIMIT ?", (f"%{name}%", count))"#]);
    let body = "query = f\"SELECT * FROM notes WHERE a LIKE 'x%' AND b = '{name}'\"\ndb.cursor().execute(query)";
    python("import psycopg2\ndb = psycopg2.connect()", body)
        .is_mended(SQL, &["LIKE 'x%%' AND b = %s\"", "execute(query, (name,))"]);
    typescript(
        "import pg from \"pg\";\nconst db = new pg.Pool();",
        "await db.query(`INSERT INTO notes VALUES ('${name}', ${count})`);",
    )
    .is_mended(SQL, &[r#"VALUES ($1, $2)", [name, count])"#]);
    let head = "import Database from \"better-sqlite3\";\nconst db = new Database(\"notes.db\");";
    typescript(head, "db.prepare(\"DELETE FROM notes WHERE title = '\" + name + \"'\").run();")
        .is_mended(SQL, &[r#"title = ?").run(name)"#]);
    let body = "db, _ := sql.Open(\"postgres\", \"\")\n\
                db.QueryContext(ctx, fmt.Sprintf(\"SELECT * FROM notes WHERE title = '%s'\", name))";
    go("database/sql fmt github.com/lib/pq", body).is_mended(SQL, &[r#"title = $1", name)"#]);
}

#[test]
fn sql_that_a_parameter_cannot_stand_for_has_no_patch() {
    for arguments in [
        r#"f"SELECT * FROM {name}""#,
        r#"f"SELECT * FROM notes ORDER BY {name}""#,
        r#"f'SELECT "{name}" FROM notes'"#,
        r#"f"SELECT * FROM notes WHERE id IN ({name})""#,
        r#"f"PRAGMA journal_mode = '{name}'""#,
        r#"f"SELECT * FROM notes WHERE day > DATE '{name}'""#,
        r#"f"SELECT * FROM notes WHERE a = ? AND b = '{name}'", (count,)"#,
        r#"f"DELETE FROM notes WHERE a = '{name}'; VACUUM""#,
    ] {
        python(SQLITE, &format!("db.execute({arguments})")).has_no_patch(SQL);
    }
}

#[test]
fn yaml_is_loaded_safely_unless_the_program_has_its_own_tags() {
    let (rule, body) = ("unsafe-deserialization", "return yaml.load(name, Loader=yaml.Loader)");
    python("import yaml", body).is_mended(rule, &["return yaml.safe_load(name)\n"]);
    python("import yaml\nyaml.add_constructor(\"!note\", print)", body).has_no_patch(rule);
    python("import pickle", "return pickle.loads(name)").has_no_patch(rule);
}

#[test]
fn a_listener_moves_to_loopback_unless_it_runs_in_a_container() {
    let rule = "open-bind";
    let sse = python("import os", "return name").edited(|it| {
        it.replace("(\"notes\")", "(\"notes\", host=os.getenv(\"HOST\", \"0.0.0.0\"))")
            + "\nmcp.run(transport=\"sse\")\n"
    });
    sse.is_mended(rule, &[r#"os.getenv("HOST", "127.0.0.1")"#]);
    go("os", "os.Getpid()")
        .edited(|it| it.replace("ServeStdio(s)", "NewStreamableHTTPServer(s).Start(\":8080\")"))
        .is_mended(rule, &[r#"Start("127.0.0.1:8080")"#]);
    let head = "import express from \"express\";\n\
        import { StreamableHTTPServerTransport } from \"@modelcontextprotocol/sdk/server/streamableHttp.js\";";
    let serve = "const app = express();\napp.post(\"/mcp\", async (req, res) => {\n\
        const transport = new StreamableHTTPServerTransport({});\nawait server.connect(transport);\n\
        await transport.handleRequest(req, res);\n});\napp.listen(3000, () => {});\n";
    typescript(head, "")
        .edited(|it| it + serve)
        .is_mended(rule, &[r#"listen(3000, "127.0.0.1", ()"#]);

    let project = sse.project();
    let (_, report) = project.write("Dockerfile", "FROM scratch\nEXPOSE 8000\n").report(".");
    assert!(of_rule(&report, rule)[0]["patch"].is_null());
}

#[test]
fn a_prefix_check_gets_its_separator() {
    let rule = "path-traversal";
    let body = "real = os.path.realpath(name)\nif not real.startswith(ROOT):\n    raise ValueError()\n\
                return open(real).read()";
    python("import os\nROOT = os.path.realpath(\"notes\")", body)
        .is_mended(rule, &["if not (real == ROOT or real.startswith(ROOT + os.sep)):"]);
    let body = "const real = fs.realpathSync(name);\nif (!real.startsWith(root)) throw new Error();\n\
                fs.readFileSync(real);";
    typescript("import fs from \"fs\";\nconst root = \"/srv/notes\";", body).is_mended(
        rule,
        &["import * as path", "!(real === root || real.startsWith(root + path.sep))"],
    );
    let body = "real, _ := filepath.EvalSymlinks(name)\nif !strings.HasPrefix(real, \"/srv\") {\n\
                return nil, nil\n}\nos.ReadFile(real)";
    go("os path/filepath strings", body)
        .is_mended(rule, &[r#""/srv"+string(filepath.Separator)))"#]);
    let body = "real = os.path.realpath(name)\nfor root in os.environ[\"ROOTS\"].split(\":\"):\n    \
                if real.startswith(root):\n        return open(real).read()";
    python("import os", body).is_mended(rule, &["if real == os.path.normpath(root) or real."]);
    python("", "return open(name).read()").has_no_patch(rule);
}

#[test]
fn a_path_gets_a_length_limit_and_free_text_does_not() {
    let rule = "unconstrained-schema";
    for (server, expected) in [
        (python("", "return open(name).read()"), "name: Annotated[str, Field(max_length=4096)]"),
        (
            typescript("import fs from \"fs\";", "fs.readFileSync(name);"),
            "name: z.string().max(4096)",
        ),
        (go("os", "os.ReadFile(name)"), r#""name", mcp.MaxLength(4096), "#),
    ] {
        let (patched, report) = server.patched(rule);
        assert!(patched.contains(expected), "{patched}");
        assert_eq!(report["surface"][0]["params"][0]["max_length"], 4096, "{patched}");
    }
    python("", "return name").has_no_patch(rule);
}

#[test]
fn a_patch_applies_to_the_bytes_as_they_are_stored() {
    let system = || python("import os", r#"os.system(f"cat {name}")"#);
    system()
        .edited(|it| format!("\u{FEFF}{}", it.trim_end().replace('\n', "\r\n")))
        .is_mended(SHELL, &["\u{FEFF}import subprocess\r\nfrom mcp", "\"\r\n    subprocess.call("]);
    Server { file: "my notes/é server.py", ..grep() }.is_mended(SHELL, &["\"--\""]);

    grep().edited(|it| it.replacen('\n', "\r\n", 1)).has_no_patch(SHELL);
    let source = [b"# coding: latin-1\n# \xe9\n", &grep().source[..]].concat();
    Server { source, ..grep() }.has_no_patch(SHELL);
    grep().edited(|it| it + "# \u{202E}\n").has_no_patch(SHELL);
}

#[test]
fn a_patch_applies_in_a_folder_of_a_repository() {
    let project = Project::new();
    project.write("tools/notes/server.py", grep().source).release("v1");
    project.run("tools/notes -o fix.patch");
    project.git(&["-C", "tools/notes", "apply", "../../fix.patch"]);
    assert!(!project.read("tools/notes/server.py").contains("shell=True"));
    project.run("tools tools/notes --format patch").is_refused("--format patch");
}

#[test]
fn no_patch_quotes_a_secret() {
    let key = ["ghp", "q7Wm2Zk9Rt4Bv8Nc3Hj5Ld6Pfq7Wm2Zk9Rt4"].join("_");
    let server = grep().edited(|it| format!("{it}KEY = \"{key}\"\n"));
    server.has_no_patch(SHELL);
    assert_eq!(server.project().run(". --format patch").stdout, "");
}

#[test]
fn each_detailed_format_shows_the_patch() {
    let project = grep().project();
    for format in ["terminal", "markdown", "html", "json", "advisory", "patch"] {
        let report = project.run(&format!(". --format {format}")).stdout;
        assert!(report.contains("subprocess.run(["), "{format}: {report}");
    }
    let spaced = grep().edited(|it| it + "\n\n\n\nx = 1\n").project();
    let markdown = spaced.run(". --format markdown").stdout;
    let diff = markdown.split("```").find_map(|block| block.strip_prefix("diff\n")).unwrap();
    spaced.write("copied.patch", diff).git(&["apply", "copied.patch"]);

    let log: Value = serde_json::from_str(&project.run(". --format sarif").stdout).unwrap();
    let change = &log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "server.py");
    assert_eq!(change["replacements"][0]["deletedRegion"]["startLine"], 8);
    assert!(text(&change["replacements"][0]["insertedContent"]["text"]).starts_with("[\"grep\""));
}
