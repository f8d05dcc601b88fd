//! What is not new does not fail, and what is new does.

use crate::common::{list, project_path, text};
use crate::project::{OPEN_PING, POISONED, Project, SAFE_PING, python_server};

const TOOLS: &str = "PROGRAM = 'ping'\n\n@server.tool()\ndef probe(host: str, note: str):\n    \"\"\"Checks a machine.\"\"\"\n    os.system(f'{PROGRAM} {host}')\n";

/// The exit codes of `--since` and of `--baseline` after these replacements.
fn gates_after(old: &str, edits: &[(&str, &str)]) -> (i32, i32) {
    let project = Project::new();
    project.write("net/server.py", python_server(old)).run("net -o base.json");
    project.release("v1");
    let new = edits.iter().fold(old.to_owned(), |text, (from, to)| text.replace(from, to));
    project.write("net/server.py", python_server(&new));
    (project.run("net --since v1").code, project.run("net --baseline base.json").code)
}

#[test]
fn a_renaming_reopens_nothing() {
    let (parameter, constant, tool) =
        (("host", "machine"), ("PROGRAM", "BINARY"), ("probe", "check"));
    for edits in [
        &[parameter][..],
        &[constant],
        &[tool],
        &[parameter, constant, tool, ("Checks", "Tries")],
        &[("} {", "} -c 1 {")],
    ] {
        assert_eq!(gates_after(TOOLS, edits), (0, 0), "{edits:?}");
    }
    let poisoned = TOOLS.replace("Checks a machine.", POISONED);
    assert_eq!(gates_after(&poisoned, &[tool]), (0, 0));
    assert_eq!(gates_after(&poisoned, &[("id_rsa", "config")]), (1, 1));
}

#[test]
fn narrowing_a_flaw_to_one_program_is_not_new() {
    let any_program = TOOLS.replace("{PROGRAM}", "{note}");
    assert_eq!(gates_after(&any_program, &[("{note}", "ping")]), (0, 0));
    assert_eq!(gates_after(TOOLS, &[("{PROGRAM}", "{note}")]), (1, 1));
}

#[test]
fn another_sink_input_or_program_is_new() {
    for edit in [
        ("{host}')", "{host}')\n    os.system('ping ' + host)"),
        ("{host}'", "{note}'"),
        ("{PROGRAM}", "rm"),
    ] {
        assert_eq!(gates_after(TOOLS, &[edit]), (1, 1), "{edit:?}");
    }
}

#[test]
fn a_baseline_of_the_first_release_survives_a_renaming() {
    let project = Project::new();
    let frozen = |name| std::fs::read_to_string(project_path("tests/frozen").join(name)).unwrap();
    project.write("base.json", frozen("baseline-v1.json"));
    project.write(
        "server.py",
        frozen("server.py").replace("def ping", "def probe").replace("host", "machine"),
    );
    assert_eq!(
        (project.run("server.py").code, project.run("server.py --baseline base.json").code),
        (1, 0)
    );
}

#[test]
fn a_moved_server_is_compared_with_its_old_place() {
    let project = Project::new();
    project.write("net/server.py", python_server(TOOLS)).release("v1");
    project.write("servers/.keep", "").git(&["mv", "net", "servers/network"]);
    assert_eq!(project.run("servers/network --since v1").code, 0);
    project.git(&["mv", "servers/network/server.py", "servers/main.py"]);
    assert_eq!(project.run("servers/main.py --since v1").code, 0);
    // A copy is a new server.
    project
        .write("net/server.py", python_server(TOOLS))
        .write("copy/server.py", python_server(TOOLS));
    assert_eq!(project.run("copy --since v1").code, 1);
}

#[test]
fn since_starts_at_the_merge_base_and_takes_several_targets() {
    let project = Project::new();
    project
        .write("a/server.py", python_server(OPEN_PING))
        .write("b/server.py", python_server(SAFE_PING))
        .release("v1");
    project.write("a/server.py", python_server(SAFE_PING)).release("mended");
    project.git(&["checkout", "--quiet", "-b", "branch", "v1"]);
    let run = project.run("a b --since mended");
    assert!(run.code == 0 && run.stdout.starts_with("Gate passed"), "{}{}", run.stdout, run.stderr);
    let (code, report) =
        project.write("b/server.py", python_server(OPEN_PING)).report("a b --since mended");
    let gates: Vec<_> = list(&report["comparison"]).iter().map(|row| text(&row["gate"])).collect();
    assert_eq!((code, gates), (1, vec!["passed", "failed"]));
}

#[test]
fn a_sink_that_could_not_be_seen_before_is_not_introduced() {
    let tool = |call: &str| {
        python_server(&format!(
            "class Runner:\n    def launch(self, host):\n        os.system(f'ping {{host}}')\n\n@server.tool()\ndef probe(host: str):\n    {call}"
        ))
    };
    for (old, code, fate) in
        [("Runner().launch(host) ?? ?", 0, "newly-seen"), ("return host", 1, "introduced")]
    {
        let project = Project::new();
        project
            .write("old/server.py", tool(old))
            .write("new/server.py", tool("Runner().launch(host)"));
        let (exit, report) = project.report("diff old new");
        assert_eq!(
            (exit, text(&report["comparisons"][0]["findings"][0]["fate"])),
            (code, fate),
            "{old}"
        );
    }
}
