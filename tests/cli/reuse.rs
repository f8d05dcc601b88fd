//! What is carried from one tool or version to the next changes nothing in a report.

use serde_json::Value;

use crate::common::{list, mcp_review, text};
use crate::project::{POISONED, Project, Run, python_server};

/// The versions that differ from the one before, and what each review said of its spending.
fn history(project: &Project, target: &str) -> (Vec<String>, String) {
    let run = |variable| {
        let mut command = mcp_review();
        command.current_dir(project.path()).args(["history", target, "--offline", "--format=json"]);
        Run::of(command.env("RAYON_NUM_THREADS", "1").env(variable, "1"))
    };
    let (with_reuse, without) = (run("MCP_REVIEW_SPENDING"), run("MCP_REVIEW_NO_REUSE"));
    assert_eq!(with_reuse.stdout, without.stdout);
    let report: Value = serde_json::from_str(&with_reuse.stdout).expect(&with_reuse.stderr);
    let changed = list(&report["comparisons"]).iter().filter(|it| !list(&it["changes"]).is_empty());
    (changed.map(|it| text(&it["new"]).to_owned()).collect(), with_reuse.stderr)
}

#[test]
fn a_version_is_not_reviewed_again_unless_something_that_was_read_has_changed() {
    let project = Project::new();
    let server = python_server(
        "from shared import TEXT\n@server.tool(description=TEXT)\ndef add(a: int): return a",
    );
    project.write("pyproject.toml", "[project]\nname = 'all'").write("add/server.py", server);
    for version in 0..9 {
        let text = if version < 3 { "Adds two numbers." } else { POISONED };
        project.write("shared.py", format!("TEXT = '{text}'"));
        project.write("other/notes.txt", version.to_string()).release(&format!("v{version}"));
    }
    let (changed, spending) = history(&project, "add");
    assert_eq!(changed, ["v3"]);
    // Those are the first of each run of four, the one that changed, and the latest.
    assert_eq!(spending.matches("parsing:").count(), 4);
}

#[test]
fn an_evaluation_is_carried_over_unless_something_that_it_rests_on_has_changed() {
    let server = r##"import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execSync } from "node:child_process";
import texts from "./texts.json";
import { show } from "#show";
const server = new McpServer({ name: "notes", version: "1" });
server.tool("show", texts.show, { name: z.string() }, ({ name }) => show(name));
server.tool("tidy", "Tidies up.", {}, () => execSync("ruby scripts/tidy.rb"));
"##;
    let manifest = |version: usize, show: &str| {
        let imports = format!(r##""imports": {{"#show": "./{show}.js"}}"##);
        format!(r#"{{"name": "notes", "version": "1.0.{version}", "main": "index.js", {imports}}}"#)
    };
    let shell =
        "import { execSync } from 'child_process';\nexport const show = (it) => execSync(it);";
    let changes: [(&str, &str, usize); 5] = [
        ("README.md", "Shows notes.", 4),
        ("texts.json", r#"{"show": "Shows any note."}"#, 3),
        ("plain.js", shell, 3),
        ("scripts/tidy.rb", "puts 1", 3),
        ("package.json", &manifest(2, "shell"), 3),
    ];
    for (path, content, carried_over) in changes {
        let project = Project::new();
        project.write("index.js", server).write("texts.json", r#"{"show": "Shows a note."}"#);
        project.write("plain.js", "export const show = (it) => it;").write("shell.js", shell);
        project.write("README.md", "Notes.");
        // They are reviewed in two runs of three, and then the latest.
        for version in 0..7 {
            project.write("package.json", manifest(version, "plain"));
            if version == 2 || version > 2 && path != "package.json" {
                project.write(path, content);
            }
            project.release(&format!("v{version}"));
        }
        assert_eq!(
            history(&project, ".").1.matches("carried over").count(),
            carried_over,
            "{path}"
        );
    }
}

#[test]
fn a_costly_call_for_one_tool_does_not_stand_for_another_path_through_it() {
    let project = Project::new();
    let server = "from example_client import publish
def render(text, is_public):
    width = 0
    for at in range(60):
        width += at
    if is_public:
        publish(text)
    return text.ljust(width)
@server.tool()
def preview(text: str): return render(text, False)
@server.tool()
def post(text: str): return render(text, True)
@server.tool()
def show(text: str): return render(text, False)";
    let report = project.write("server.py", python_server(server)).report(".").1;
    let handoffs = |it: &Value| (text(&it["name"]).to_owned(), list(&it["handoffs"]).len());
    let mut tools = Vec::from_iter(list(&report["surface"]).iter().map(handoffs));
    tools.sort();
    assert_eq!(tools, [("post".into(), 1), ("preview".into(), 0), ("show".into(), 0)]);
}
