//! Runs the steps of `action.yml` as a runner would.
#![cfg(unix)]

use std::collections::BTreeMap;

use assert_cmd::Command;

use crate::common::project_path;
use crate::project::{POISONED, Project, Run};

/// `given` holds the values of expressions; inputs that it lacks take their defaults.
fn run_action(project: &Project, given: &[(&str, &str)]) -> Run {
    let action = std::fs::read_to_string(project_path("action.yml")).expect("action.yml");
    let (inputs, steps) = action.split_once("  steps:\n").expect("steps");
    let mut values = BTreeMap::new();
    let mut input = "";
    for line in inputs.lines() {
        match line.strip_prefix("    default: ") {
            Some(value) => drop(values.insert(format!("inputs.{input}"), value.replace('"', ""))),
            None if line.ends_with(':') => input = line.trim().trim_end_matches(':'),
            None => {}
        }
    }
    let fixed = [("inputs.binary", env!("CARGO_BIN_EXE_mcp-review")), ("inputs.offline", "true")];
    values
        .extend(fixed.iter().chain(given).map(|(key, value)| (key.to_string(), value.to_string())));

    project.write("runner/summary", "");
    let mut last = None;
    for step in steps.split("    - id: ").skip(1) {
        project.write("runner/output", "");
        let mut bash = Command::new("bash");
        bash.current_dir(project.path()).env("GITHUB_ACTION_PATH", project_path(""));
        bash.env("RUNNER_TEMP", project.path().join("runner"));
        bash.env("GITHUB_OUTPUT", "runner/output").env("GITHUB_STEP_SUMMARY", "runner/summary");
        for (key, value) in step.lines().filter_map(|line| line.trim().split_once(": ")) {
            if key == "run" {
                assert!(!value.contains("${{"), "an expression in a command");
                bash.args(["-c", value]);
            } else if let Some(expression) = value.strip_prefix("${{ ") {
                bash.env(key, values.get(expression.trim_end_matches(" }}")).map_or("", |it| it));
            }
        }
        last = Some(Run::of(&mut bash));
        let id = step.lines().next().unwrap_or_default();
        for (key, value) in
            project.read("runner/output").lines().filter_map(|it| it.split_once('='))
        {
            values.insert(format!("steps.{id}.outputs.{key}"), value.into());
        }
    }
    last.expect("a step")
}

#[test]
fn a_public_repository_gets_counts_and_a_private_one_details() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED);
    for (private, details) in [("false", false), ("", false), ("true", true)] {
        let given = [("inputs.target", "tools.json"), ("github.event.repository.private", private)];
        let run = run_action(&project, &given);
        assert_eq!(run.code, 1, "{}", run.stderr);
        assert_eq!(run.stdout.contains("::error file=tools.json"), details, "{}", run.stdout);
        let summary = project.read("runner/summary");
        assert!(summary.contains("1 critical"), "{summary}");
        assert_eq!(summary.contains("tool-poisoning"), details, "{summary}");
        let outputs = project.read("runner/output");
        let sarif = outputs.lines().find_map(|line| line.strip_prefix("sarif-file=")).unwrap();
        assert!(outputs.contains("exit-code=1") && project.read(sarif).contains("tool-poisoning"));
    }
}

#[test]
fn inputs_are_data() {
    let project = Project::new();
    let name = "-a b;$(touch marker).json";
    project.tool_list(name, POISONED);
    let run = run_action(&project, &[("inputs.target", name), ("inputs.fail-on", "never")]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    assert_eq!(run_action(&project, &[("inputs.since", "$(touch marker)")]).code, 2);
    assert_eq!(run_action(&project, &[("inputs.trust-target", "yes")]).code, 2);
    assert!(!project.path().join("marker").exists());
}
