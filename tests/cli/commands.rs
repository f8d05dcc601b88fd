//! Flags, destinations, exit codes and the commands that only print.

use crate::common::mcp_review;
use crate::project::{HONEST, POISONED, Project, Run};

#[test]
fn exit_codes_follow_the_gate() {
    let project = Project::new();
    project.tool_list("honest.json", HONEST).tool_list("poisoned.json", POISONED);
    project.write("empty/notes.txt", "");
    for (line, code) in [
        ("honest.json", 0),
        ("poisoned.json", 1),
        ("poisoned.json --fail-on never", 0),
        ("absent", 2),
        ("honest.json --fail-on sometimes", 2),
        ("empty", 3),
        ("empty --allow-incomplete --fail-on never", 3),
        ("surface empty", 3),
        ("pin empty", 3),
    ] {
        assert_eq!(project.run(line).code, code, "{line}");
    }
}

#[test]
fn one_run_writes_several_formats() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED);
    let run =
        project.run("tools.json -o a.md -o a.sarif -o a.html -o a.txt -o json=a.out -o summary=-");
    assert!(project.read("a.md").ends_with("**Decision: do not adopt**\n"));
    assert!(project.read("a.sarif").contains("\"version\": \"2.1.0\""));
    assert!(project.read("a.html").starts_with("<!doctype html>"));
    assert!(project.read("a.txt").ends_with("\nDecision: do not adopt\n"));
    assert!(project.read("a.out").contains("\"schema_version\": 1"));
    assert!(run.stdout.contains("1 critical") && !run.stdout.contains("poison"), "{}", run.stdout);
    project.run("tools.json -o a.xyz").is_refused("cannot tell a format");
    project.run("tools.json -o absent/a.md").is_refused("cannot write");
}

#[test]
fn colour_is_written_only_on_request() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED);
    let mut forced = mcp_review();
    forced.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").current_dir(project.path());
    assert!(Run::of(forced.args(["tools.json", "--offline"])).stdout.contains('\u{1b}'));
    assert!(!project.run("tools.json").stdout.contains('\u{1b}'));
}

#[test]
fn a_template_replaces_the_markdown_report() {
    let project = Project::new();
    project
        .tool_list("tools.json", HONEST)
        .write("own.j2", "{{ surface[0].name }}!")
        .write("bad.j2", "{% if");
    assert_eq!(project.run("tools.json --template own.j2").stdout, "add!");
    project.run("tools.json --template bad.j2").is_refused("syntax error");
}

#[test]
fn the_printing_commands_print() {
    for (line, expected) in [
        ("rules", "command-injection"),
        ("rules --format json", "\"id\": \"ssrf\""),
        ("explain ssrf", "CWE-918"),
        ("completions zsh", "--fail-on-candidates"),
        ("man", ".TH mcp-review"),
    ] {
        let run = Run::of(mcp_review().args(line.split(' ')));
        assert!(run.code == 0 && run.stdout.contains(expected), "{line}: {}", run.stdout);
    }
    Run::of(mcp_review().args(["explain", "srf"])).is_refused("no rule `srf`");
    let table = Project::new().tool_list("tools.json", HONEST).run("surface tools.json -v").stdout;
    assert!(
        table.contains("  add  ") && table.contains("not reviewed\n") && table.contains(HONEST),
        "{table}"
    );
}
