//! Findings with one cause are told once, with their places.

use serde_json::{Value, json};

use crate::common::{list, mcp_review, project_path, text, try_report};

const TARGET: &str = "tests/fixtures/flows/one_cause.py";
const MISSING: &str = "No check keeps paths inside a folder";

fn rendered(format: &str) -> String {
    let mut command = mcp_review();
    command.arg(project_path(TARGET)).args(["--offline", "--format", format]);
    String::from_utf8_lossy(&command.output().expect("the binary runs").stdout).into_owned()
}

fn path_findings(report: &Value) -> Vec<&Value> {
    list(&report["findings"]).iter().filter(|it| it["rule"] == "path-traversal").collect()
}

fn report_with(option: &str, name: &str, content: &str) -> Value {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::write(folder.path().join(name), content).expect("it is written");
    let mut command = mcp_review();
    command.arg(project_path(TARGET)).args(["--offline", "--format", "json", option]);
    serde_json::from_slice(
        &command.arg(folder.path().join(name)).output().expect("the binary runs").stdout,
    )
    .expect("a report")
}

#[test]
fn sarif_has_one_result_for_each_cause() {
    let log: Value = serde_json::from_str(&rendered("sarif")).unwrap();
    let results = list(&log["runs"][0]["results"]).iter();
    let paths = results.filter(|it| it["ruleId"] == "path-traversal");
    let counts =
        paths.map(|it| (list(&it["relatedLocations"]).len(), list(&it["codeFlows"]).len()));
    assert_eq!(counts.collect::<Vec<_>>(), [(4, 5), (1, 2)]);
}

#[test]
fn a_baseline_knows_the_places_that_it_lists_and_no_other() {
    let mut report = try_report(&project_path(TARGET)).unwrap();
    assert!(path_findings(&report_with("--baseline", "b.json", &report.to_string())).is_empty());
    report["findings"][1]["places"].as_array_mut().unwrap().pop();
    let later = report_with("--baseline", "b.json", &report.to_string());
    assert_eq!(path_findings(&later).len(), 1);
    assert!(path_findings(&later)[0]["places"].is_null());
}

#[test]
fn the_fingerprint_of_a_cause_accepts_it_whole_and_that_of_a_place_accepts_the_place() {
    let report = try_report(&project_path(TARGET)).unwrap();
    let open_places = |finding: &Value| {
        let config = format!(
            "version = 1\n[[accept]]\nfingerprint = {}\nreason = \"ours\"",
            finding["fingerprint"]
        );
        let report = report_with("--config", "c.toml", &config);
        assert!(!report["notes"].to_string().contains("matches no finding"));
        path_findings(&report).iter().map(|it| list(&it["places"]).len()).collect::<Vec<_>>()
    };
    assert_eq!(open_places(&report["findings"][0]), [2]);
    assert_eq!(open_places(&report["findings"][0]["places"][0]), [4, 2]);
}

#[test]
fn a_server_in_two_bundles_is_one_server() {
    let target = project_path("tests/fixtures/flows/one_server_in_two_bundles");
    let report = try_report(&target).unwrap();
    assert_eq!((list(&report["servers"]).len(), list(&report["surface"]).len()), (1, 2));
}

#[test]
fn json_has_one_finding_for_each_cause() {
    let report = try_report(&project_path(TARGET)).unwrap();
    let causes = path_findings(&report).into_iter();
    let causes: Vec<_> = causes.map(|it| (text(&it["cause"]), list(&it["places"]).len())).collect();
    let faulty = "The check at `one_cause.py:25` does not keep paths inside a folder";
    assert_eq!(causes, [(MISSING, 5), (faulty, 2)]);
    assert_eq!(report["gate"]["failing"], json!(["MCP-001", "MCP-006"]));
    let condition = text(&report["verdict"]["conditions"][0]);
    assert!(condition.ends_with("(MCP-001, MCP-006)."), "{condition}");
}

#[test]
fn readers_see_each_cause_once_with_all_its_places() {
    let headings = [
        ("terminal", "path-traversal (Confirmed)"),
        ("markdown", "**High, Confirmed** · `path-traversal`"),
        ("html", "· path-traversal ·"),
        ("advisory", "### Boundary crossed"),
    ];
    for (format, heading) in headings {
        let report = rendered(format);
        assert_eq!(report.matches(heading).count(), 2, "{report}");
        assert!(report.contains(MISSING) && report.contains("5 places"), "{report}");
        let is_listed = |number| report.contains(&format!("(MCP-00{number})"));
        assert!(format == "terminal" || (1..=7).all(is_listed), "{report}");
    }
}

#[test]
fn a_hole_that_several_rules_see_is_one_finding() {
    let report = try_report(&project_path("tests/fixtures/flows/one_hole.py")).unwrap();
    let serious = list(&report["findings"]).iter().filter(|it| it["places"].is_array());
    let rules: Vec<Vec<_>> = serious
        .map(|it| list(&it["places"]).iter().map(|it| text(&it["rule"])).collect())
        .collect();
    let expected =
        [["command-injection", "code-injection"], ["command-injection", "path-traversal"]];
    assert_eq!(rules, expected);
    assert_eq!(list(&report["gate"]["failing"]).len(), 2);
}

#[test]
fn many_injections_of_one_kind_are_one_finding() {
    let report = try_report(&project_path("tests/fixtures/flows/one_habit.py")).unwrap();
    let first = &report["findings"][0];
    assert_eq!(first["title"], "No check keeps input from being run by a shell");
    assert_eq!(first["tools"], json!(["boot", "erase", "stop"]));
    assert_eq!(report["gate"]["failing"], json!(["MCP-001"]));
}
