//! Findings with one cause are told once to readers, and kept apart for programs.

use crate::common::{list, mcp_review, project_path, text, try_report};

const TARGET: &str = "tests/fixtures/flows/one_cause.py";
const MISSING: &str = "No check keeps paths inside a folder";

fn rendered(format: &str) -> String {
    let mut command = mcp_review();
    command.arg(project_path(TARGET)).args(["--offline", "--format", format]);
    String::from_utf8_lossy(&command.output().expect("the binary runs").stdout).into_owned()
}

#[test]
fn json_keeps_each_place_and_names_its_group() {
    let report = try_report(&project_path(TARGET)).unwrap();
    let paths = list(&report["findings"]).iter().filter(|it| it["rule"] == "path-traversal");
    let groups: Vec<_> = paths.map(|it| (text(&it["group"]), text(&it["cause"]))).collect();
    assert_eq!(groups[..5], [("MCP-001", MISSING); 5]);
    let faulty = "The check at `one_cause.py:25` does not keep paths inside a folder";
    assert_eq!(groups[5..], [("MCP-006", faulty); 2]);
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
