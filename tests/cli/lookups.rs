//! OSV and GitHub at their worst, and what their records mean.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::common::{list, text};
use crate::project::{Project, Run, SAFE_PING, python_server};
use crate::service::{Service, ok, report};
use crate::supply::{assert_all_advisories, found, locked, osv, row};
use crate::targets::zip;

fn server(requirements: &str) -> Project {
    let project = Project::new();
    project.write("server.py", python_server(SAFE_PING)).write("requirements.txt", requirements);
    project
}

fn judged(service: &Service, project: &Project, line: &str) -> (i32, Value) {
    let run = Run::of(&mut service.review(project, line));
    (run.code, serde_json::from_str(&run.stdout).expect(&run.stderr))
}

#[test]
fn a_look_up_that_fails_makes_the_review_incomplete_and_names_the_way_out() {
    let project = server("a==1.0\n");
    for (status, body, attempts) in [
        (503, "{}", 3),
        (429, "{}", 3),
        (400, r#"{"code": 3}"#, 1),
        (200, "", 3),
        (200, "<html>", 3),
        (200, r#"{"results": []}"#, 3),
    ] {
        let service = Service::start(move |_, _| (status, body.into()));
        let (code, report) = judged(&service, &project, ".");
        assert_eq!((code, service.received("/v1/").len()), (3, attempts), "{status} {body}");
        assert!(row(&report, "Dependencies").starts_with("unknown: not checked: OSV"), "{body}");
        let remedy = text(&report["gaps"][0]["remedy"]);
        assert!(
            ["--no-lookups", "--osv-db", "--allow-incomplete"].iter().all(|it| remedy.contains(it))
        );
    }
    let service = Service::start(|_, _| (400, Vec::new()));
    for flag in ["--no-lookups", "--allow-incomplete"] {
        assert_eq!(judged(&service, &project, &format!(". {flag}")).0, 0, "{flag}");
    }
    for format in ["terminal", "summary", "github"] {
        let run = project.run(&format!(". --osv-db . --format {format}"));
        assert!(run.code == 3 && run.stdout.contains("--no-lookups"), "{}", run.stdout);
    }
}

#[test]
fn a_slow_service_is_given_up_on() {
    let service = Service::start(|path, body| {
        std::thread::sleep(Duration::from_secs(2));
        osv(path, body)
    });
    let (code, report) = judged(&service, &server("a==1.0\n"), ". --lookup-timeout 0.1");
    assert_eq!(
        (code, &*row(&report, "Dependencies")),
        (3, "unknown: not checked: OSV did not reply in time")
    );
}

#[test]
fn a_passing_fault_is_retried_and_a_rate_limit_is_kept() {
    let count = AtomicUsize::new(0);
    let service = Service::with_header("Retry-After: 1", move |path, body| {
        match count.fetch_add(1, Ordering::Relaxed) {
            0 => (429, Vec::new()),
            2 => (502, Vec::new()),
            _ => osv(path, body),
        }
    });
    let start = Instant::now();
    assert_all_advisories(&report(&mut service.review(&locked(), ".")));
    assert!(start.elapsed() >= Duration::from_secs(1));

    let service = Service::with_header("Retry-After: 3600", |_, _| (429, Vec::new()));
    assert_eq!(judged(&service, &server("a==1.0\n"), ".").0, 3);
    assert_eq!(service.received("/").len(), 1);
}

#[test]
fn a_batch_that_fails_does_not_cost_the_later_ones() {
    let project = server(&(0..1500).map(|it| format!("p{it}==1.0 --hash=a\n")).collect::<String>());
    let report = judged(&Service::start(osv), &project, ".").1;
    assert_eq!(row(&report, "Dependencies"), "pass: 1500 checked, no advisories");
    let service = Service::start(|path, body| match list(&body["queries"]).len() {
        1000 => (400, Vec::new()),
        _ => osv(path, body),
    });
    let (code, report) = judged(&service, &project, ".");
    assert_eq!(
        (code, &*row(&report, "Dependencies")),
        (3, "unknown: 500 checked, others not: OSV replied with HTTP 400")
    );
}

#[test]
fn endless_pages_and_missing_details_are_failures() {
    let service = Service::start(|_, _| ok(json!({"results": [{"next_page_token": "more"}]})));
    assert_eq!(judged(&service, &server("a==1.0\n"), ".").0, 3);

    let service = Service::start(
        |path, body| if body.is_null() { (503, Vec::new()) } else { osv(path, body) },
    );
    let report = report(&mut service.review(&locked(), "."));
    assert_eq!(found(&report, "vulnerable-dependency").len(), 3);
    assert!(
        list(&report["gaps"])
            .iter()
            .any(|it| text(&it["reason"]).contains("details") && it["blocking"] == true)
    );
}

#[test]
fn a_short_repository_name_is_looked_up_and_a_rate_limit_is_told() {
    let project = Project::new();
    project.write("package.json", r#"{"repository": "o/r"}"#);
    let service = Service::with_header("X-RateLimit-Remaining: 0", |_, _| (403, Vec::new()));
    let report = report(&mut service.review(&project, "."));
    assert_eq!(service.received("/repos/o/r").len(), 1);
    for name in ["Maintenance", "Popularity"] {
        assert!(row(&report, name).ends_with("GITHUB_TOKEN raises the limit"), "{name}");
    }
}

/// `span` is `introduced` and, after a space, `fixed`.
fn record(id: &str, package: &str, span: &str, more: Value) -> Value {
    let (ecosystem, name) = package.split_once(':').unwrap_or(("PyPI", package));
    let events = ["introduced", "fixed"].into_iter().zip(span.split(' '));
    let events: Vec<_> = events.map(|(event, at)| json!({event: at})).collect();
    let mut record = json!({"id": id, "modified": "2026-01-01T00:00:00Z", "affected": [{
        "package": {"ecosystem": ecosystem, "name": name},
        "ranges": [{"type": "ECOSYSTEM", "events": events}],
    }]});
    for (key, value) in more.as_object().into_iter().flatten() {
        let holder =
            if key == "ecosystem_specific" { &mut record["affected"][0] } else { &mut record };
        holder[key] = value.clone();
    }
    record
}

fn against(project: &Project, records: &[Value]) -> (i32, Value) {
    let files: Vec<_> =
        records.iter().map(|it| (format!("{}.json", text(&it["id"])), it.to_string())).collect();
    let ecosystem = text(&records[0]["affected"][0]["package"]["ecosystem"]);
    project.write(&format!(".osv/{ecosystem}/all.zip"), zip(&files)).report(". --osv-db .osv")
}

#[test]
fn a_hijacked_release_is_known_by_more_than_its_id() {
    let weaknesses = |id: &str| json!({"database_specific": {"cwe_ids": [id]}});
    let vector = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N";
    for (more, code, start) in [
        (weaknesses("CWE-506"), 1, "critical confirmed"),
        (json!({"details": "Two releases\ncontained malicious code."}), 1, "critical confirmed"),
        (
            json!({"summary": "A malicious version was published.", "database_specific": {"cwe_ids": ["CWE-829"]}}),
            1,
            "critical candidate",
        ),
        (
            json!({"details": "It passes an upload, even if that contains malware."}),
            0,
            "medium candidate",
        ),
        (json!({"details": "An attacker can run malicious code."}), 0, "medium candidate"),
        (weaknesses("CWE-79"), 0, "medium candidate"),
        (json!({"severity": [{"type": "CVSS_V4", "score": vector}]}), 0, "high candidate"),
    ] {
        let (exit, report) = against(&server("a==1.0\n"), &[record("A", "a", "0", more)]);
        let finding = found(&report, "vulnerable-dependency").concat();
        assert!(exit == code && finding.starts_with(start), "{exit} {finding}");
    }
}

#[test]
fn a_fix_that_does_not_parse_does_not_affect_every_later_version() {
    let review = |version: &str, span| {
        let project = server(&format!("a=={version} --hash=a\n"));
        row(&against(&project, &[record("A", "a", span, Value::Null)]).1, "Dependencies")
    };
    assert!(review("1.7.6", "0 1.7.7.1-final").starts_with("warn"));
    assert!(review("5.0", "0 1.7.7.1-final").starts_with("pass"));
    assert!(review("5.0", "0 4f3a9c").contains("the versions in A cannot be compared"));
}

#[test]
fn the_advised_version_has_no_advisory_that_a_later_one_fixes() {
    let advice = |second: Value| {
        let records = [record("A", "a", "0 1.1", Value::Null), second];
        text(&against(&server("a==1.0\n"), &records).1["findings"][0]["fix"]).to_owned()
    };
    assert_eq!(advice(record("B", "a", "1.1 1.3", Value::Null)), "Upgrade `a` to 1.3 or later.");
    assert!(advice(record("B", "a", "1.1", Value::Null)).ends_with("leaves 1 with no known fix."));
    assert!(advice(record("MAL-1", "a", "1.1", Value::Null)).starts_with("No fixed version"));
}

#[test]
fn what_the_server_imports_comes_first() {
    let project = Project::new();
    project.write("server.py", python_server(&format!("import yaml\n{SAFE_PING}")));
    project.write("tests/test_a.py", "import aside\n").write(
        "uv.lock",
        "version = 1\npackage = [{name = 'aside', version = '1'}, {name = 'below', version = '1'},\n\
         {name = 'httpx', version = '1', dependencies = [{name = 'below'}]}, {name = 'pyyaml', version = '1'}]",
    );
    let records = ["aside", "below", "pyyaml"].map(|name| record(name, name, "0", Value::Null));
    let report = against(&project, &records).1;
    let findings =
        list(&report["findings"]).iter().filter(|it| it["rule"] == "vulnerable-dependency");
    assert_eq!(
        Vec::from_iter(findings.map(|it| text(&it["evidence"][0]))),
        [
            "The server loads `server.py`, which imports it",
            "The server imports `httpx`, which needs it",
            "No code that the server loads imports it, though a dependency may",
        ]
    );
}

#[test]
fn the_standard_library_of_go_is_weighed_by_the_packages_in_use() {
    const SERVER: &str = r#"package main
import (
    "net/url"
    "github.com/mark3labs/mcp-go/server"
)
func main() { server.ServeStdio(server.NewMCPServer(url.PathEscape("a"), "1")) }
"#;
    let review = |lines: &str, package: &str| {
        let project = Project::new();
        project.write("main.go", SERVER).write("go.mod", format!("module m\n{lines}\n"));
        let more = json!({"ecosystem_specific": {"imports": [{"path": package}]}});
        let report = against(&project, &[record("GO-1", "Go:stdlib", "0 1.22.4", more)]).1;
        found(&report, "vulnerable-dependency").concat()
    };
    let expected = "medium candidate: The standard library of Go 1.22.0 has a known vulnerability";
    assert_eq!(review("go 1.22", "net/url"), expected);
    assert!(review("go 1.22", "net").starts_with("low"));
    assert_eq!(review("go 1.22\ntoolchain go1.22.4", "net/url"), "");
}
