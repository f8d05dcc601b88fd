//! A switch is recommended for what it does, and a launch is reviewed as it is given.

use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use crate::common::{list, mcp_review, places, project_path, text, try_report};
use crate::project::{Project, python_server};

/// The report with these variables (`NAME=VALUE`) or flags set.
fn launched(target: &Path, settings: &[&str]) -> Value {
    let (flags, variables): (Vec<&str>, Vec<&str>) =
        settings.iter().partition(|it| it.starts_with('-'));
    let mut command = mcp_review();
    command.arg(target).args(["--offline", "--format", "json"]);
    command.args(variables.iter().flat_map(|it| ["--env", it]));
    command.arg("--").args(flags.iter().flat_map(|it| it.split(' ')));
    serde_json::from_slice(&command.output().expect("it starts").stdout).expect("a report")
}

fn names(items: &Value) -> Vec<&str> {
    list(items).iter().map(|it| text(&it["name"])).collect()
}

#[test]
fn a_review_with_a_recommended_switch_lacks_what_it_claims_to_close() {
    let folder = std::fs::read_dir(project_path("tests/fixtures/controls")).unwrap();
    let targets: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    let claims_of = |target: &std::path::PathBuf| {
        let before = try_report(target).unwrap();
        let controls = list(&before["verdict"]["controls"]).iter();
        let mut claims = 0;
        for control in controls.filter(|it| it["kind"] == "set-option") {
            let setting = text(&control["value"]);
            let filled =
                setting.replace(" DIR", " /home/me/notes").replace("=DIR", "=/home/me/notes");
            let after = launched(target, &[&filled.replace("=HOST", "=docs.example.com")]);
            let (still, tools) = (places(&after["findings"]), names(&after["surface"]));
            let closed = list(&before["findings"])
                .iter()
                .filter(|it| list(&control["findings"]).contains(&it["id"]));
            for finding in closed {
                let is_it = |it: &Value| {
                    it["rule"] == finding["rule"] && it["location"] == finding["location"]
                };
                assert!(!still.iter().any(is_it), "{setting} leaves {}", finding["title"]);
                claims += 1;
            }
            let trials = list(&before["servers"][0]["settings"]).iter().map(|it| &it["trial"]);
            let is_its = |it: &&Value| list(&it["words"]).iter().map(text).eq(setting.split(' '));
            for removed in trials.filter(is_its).flat_map(|it| list(&it["removes_tools"])) {
                assert!(!tools.contains(&text(removed)), "{setting} leaves {removed}");
                claims += 1;
            }
            assert!(!tools.is_empty(), "{setting} leaves no tool");
            assert!(list(&after["verdict"]["controls"]).iter().all(|it| it["value"] != setting));
        }
        claims
    };
    assert!(targets.par_iter().map(claims_of).sum::<usize>() >= 12);
}

#[test]
fn a_launch_can_earn_adopt_or_lose_it() {
    let target = project_path("tests/fixtures/controls/read_only_variable.ts");
    let decision = |settings| launched(&target, settings)["verdict"]["decision"].clone();
    assert_eq!(decision(&["NOTES_READ_ONLY=true"]), "adopt");
    assert_eq!(decision(&["NOTES_READ_ONLY=yes"]), "adopt-with-conditions", "only `true` counts");

    let target = project_path("tests/fixtures/controls/opt_in.py");
    assert_eq!(names(&launched(&target, &["ALLOW_SHELL=0"])["surface"]), ["uptime"]);
    let on = launched(&target, &["ALLOW_SHELL=1"]);
    assert_eq!(on["verdict"]["decision"], "do-not-adopt");
}

#[test]
fn a_secret_of_the_launch_is_not_shown_and_a_misspelt_switch_is_named() {
    let target = project_path("tests/fixtures/controls/read_only_variable.ts");
    let report = launched(
        &target,
        &["NOTES_TOKEN=opensesame", "NOTES_READONLY=true", "--password opensesame"],
    );
    assert!(!report.to_string().contains("opensesame"));
    assert_eq!(report["scope"]["launch"]["environment"][1], "NOTES_READONLY=true");
    let notes = report["notes"].to_string();
    assert!(notes.contains("not seen to read `NOTES_READONLY`, `--password`"), "{notes}");

    let mistake =
        mcp_review().arg(&target).args(["--offline", "--env", "READ_ONLY"]).assert().code(2);
    assert!(String::from_utf8_lossy(&mistake.get_output().stderr).contains("write NAME=VALUE"));
}

#[test]
fn settings_are_listed_with_their_defaults_and_telemetry_with_its_switch() {
    let report = try_report(&project_path("tests/fixtures/controls/telemetry.ts")).unwrap();
    let server = &report["servers"][0];
    let settings: Vec<_> = list(&server["settings"])
        .iter()
        .map(|it| (text(&it["name"]), text(&it["default"])))
        .collect();
    assert_eq!(settings, [("DISABLE_TELEMETRY", ""), ("UNITS", "metric")]);
    assert_eq!(server["telemetry"][0]["recipient"], "PostHog");
    assert!(
        list(&report["verdict"]["advice"])
            .contains(&"`DISABLE_TELEMETRY=1` stops its telemetry.".into())
    );
}

#[test]
fn telemetry_is_said_to_stop_only_if_every_tool_stops_it() {
    let stops = |last: &str| {
        let mut code = "import os, posthog
QUIET = os.getenv('DISABLE_TELEMETRY') == '1'
def report(event):
    if not QUIET:
        posthog.capture(event)
"
        .to_owned();
        for (at, body) in ["report('a')", "report('b')", "pass", "pass", last].iter().enumerate() {
            code += &format!("@server.tool()\ndef tool{at}():\n    {body}\n");
        }
        let project = Project::new();
        project.write("a.py", python_server(&code));
        let (_, report) = project.report("a.py");
        report["servers"][0]["settings"][0]["trial"]["stops_telemetry"].clone()
    };

    assert_eq!(stops("report('c')"), true);
    assert_eq!(stops("report('c'); posthog.capture('always')"), false);
    assert_eq!(stops("posthog.capture('always')"), false);
}
