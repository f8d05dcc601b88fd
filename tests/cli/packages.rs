//! `npm:` and `pypi:` targets, through stand-ins for npm, pip and uv that record how they were called.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::common::{list, text};
use crate::project::{Project, Run};
use crate::service::{Service, ok, report};
use crate::supply::{found, osv, row};
use crate::targets::{HOOKED, tarball, zip};

pub fn with_client(name: &str, script: &str) -> Project {
    let project = Project::new();
    add_client(&project, name, script);
    project
}

fn add_client(project: &Project, name: &str, script: &str) {
    let record = r#"home=${0%/*}/..; echo "$PWD $*" >> "$home/calls""#;
    project.write(
        &format!("bin/{name}"),
        format!("#!/bin/sh\nPATH=/bin:/usr/bin; {record}\n{script}\n"),
    );
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.path().join("bin").join(name), executable).expect("a mode");
}

fn command(project: &Project, service: &Service, line: &str) -> assert_cmd::Command {
    let mut command = service.review(project, line);
    command.env("PATH", project.path().join("bin"));
    command
}

fn absent() -> Service {
    Service::start(|_, _| (404, Vec::new()))
}

/// It picks 1.2.3, unless it is given the tag `latest`.
fn npm(record: Value, files: &[(&str, &str)]) -> Project {
    let project = with_client(
        "npm",
        r#"case "$*" in
            pack*--dry-run=true*@latest) echo '[{"version": "2.0.0"}]';;
            pack*--dry-run=true*) echo '[{"version": "1.2.3"}]';;
            pack*--ignore-scripts*--pack-destination=.*--dry-run=false*) cp "$home/notes.tgz" .;;
            view*) cat "$home/record.json";;
        esac"#,
    );
    project.write("notes.tgz", tarball(files)).write("record.json", record.to_string());
    project
}

const PACKAGE: (&str, &str) = ("package/package.json", HOOKED);

#[test]
fn a_policy_pins_the_release_that_was_served_and_not_what_its_manifest_claims() {
    let server = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n\
        new McpServer({ name: 'notes' }).tool('count', () => 1);";
    let project = npm(json!({}), &[PACKAGE, ("package/index.js", server)]);
    let mut command = crate::common::mcp_review();
    command.args(["npm:@o/notes@^1", "--no-lookups", "--format", "policy"]);
    let policy = Run::of(command.env("PATH", project.path().join("bin"))).stdout;
    let blocks = crate::policy::blocks(&policy);
    assert_eq!(blocks[0]["mcpServers"]["notes"]["args"], json!(["-y", "@o/notes@1.2.3"]));
    assert!(policy.contains("npm install --ignore-scripts @o/notes@1.2.3"), "{policy}");
}

#[test]
fn npm_packs_elsewhere_and_the_release_is_looked_up() {
    let project = npm(json!({"maintainers": ["one <one@example.com>"]}), &[PACKAGE]);
    let key = |name: &str, version: &str| json!({"versionKey": {"name": name, "version": version}});
    let service = Service::start(move |path, body| {
        match path.strip_prefix("/v3/systems/NPM/packages/%40o%2Fnotes") {
            Some("") => ok(json!({"versions": [{"publishedAt": "2020-01-01T00:00:00Z"}]})),
            Some("/versions/1.2.3") => ok(
                json!({"versionKey": {}, "isDeprecated": true, "attestations": [{"verified": true}]}),
            ),
            Some(_) => ok(json!({"nodes": [key("@o/notes", "1.2.3"), key("a", "1.5.0")]})),
            None if path == "/downloads/point/last-week/@o/notes" => ok(json!({"downloads": 4000})),
            None => osv(path, body),
        }
    });
    let report = report(&mut command(&project, &service, "npm:@o/notes"));
    assert_eq!(report["target"]["version"], "1.2.3");
    let asked = service.received("/v1/querybatch").remove(0);
    let versions: Vec<_> = list(&asked["queries"]).iter().map(|it| text(&it["version"])).collect();
    assert_eq!(versions, ["1.2.3", "1.5.0"]);
    assert_eq!(row(&report, "Dependencies"), "pass: 2 checked, no advisories");
    assert_eq!(row(&report, "Track record"), "warn: a single maintainer");
    assert_eq!(row(&report, "Maintenance"), "fail: the release is deprecated");
    assert_eq!(row(&report, "Popularity"), "pass: 4000 downloads last week");
    assert!(row(&report, "Build provenance").starts_with("pass"));
    assert!(!project.read("calls").contains(&*project.path().to_string_lossy()));
}

#[test]
fn a_package_of_a_private_scope_is_named_to_no_service() {
    let project = npm(json!({}), &[PACKAGE]);
    project.write("user-npmrc", "@o:registry=https://corp.example.com");
    let service = Service::start(|_, _| ok(json!({"registries": ["https://public.example.com"]})));
    let report = report(&mut command(&project, &service, "npm:@o/notes"));
    assert!(row(&report, "Dependencies").ends_with("not sent to OSV: `@o/notes`"));
    assert_eq!(
        service.received("/v3/systems/NPM/packages/%40modelcontextprotocol").len(),
        service.received("/").len()
    );
}

#[test]
fn the_release_that_npm_would_install_is_reviewed_and_that_is_said() {
    let project = npm(json!([{"dist-tags": {"latest": "2.0.0"}}]), &[PACKAGE]);
    for (spec, version, notes) in
        [("notes", "1.2.3", 1), ("notes@latest", "2.0.0", 0), ("notes@^1", "1.2.3", 0)]
    {
        let report = report(&mut command(&project, &absent(), &format!("npm:{spec} --no-lookups")));
        assert_eq!(
            (text(&report["target"]["version"]), list(&report["notes"]).len()),
            (version, notes)
        );
    }
}

#[test]
fn what_only_the_registrys_record_has_is_reviewed() {
    let package = r#"{"bin": "./a.js", "dependencies": {"g": "o/g"}}"#;
    let review = |record| {
        let project = npm(record, &[("package/package.json", package), ("package/a.js", "")]);
        report(&mut command(&project, &absent(), "npm:notes --no-lookups"))
    };
    let differs = |report: &Value| {
        list(&report["gaps"]).iter().any(|it| text(&it["reason"]).contains("differs"))
    };
    assert!(!differs(&review(
        json!({"bin": {"notes": "a.js"}, "dependencies": {"g": "github:o/g"}})
    )));
    let report = review(
        json!({"scripts": {"install": "./b"}, "dependencies": {"c": "https://example.com/c.tgz"}}),
    );
    assert!(differs(&report));
    assert_eq!(
        (found(&report, "install-script").len(), found(&report, "remote-code").len()),
        (1, 1)
    );
}

#[test]
fn a_shrinkwrap_is_looked_up_but_does_not_bind() {
    let lock = r#"{"lockfileVersion": 3, "packages": {"node_modules/a": {"version": "1.0.0"}}}"#;
    let project = npm(json!({}), &[PACKAGE, ("package/npm-shrinkwrap.json", lock)]);
    let report = report(&mut command(&project, &Service::start(osv), "npm:notes"));
    assert_eq!(
        row(&report, "Dependencies"),
        "unknown: 2 checked, others not: `a` has no exact version"
    );
}

#[test]
fn a_history_reads_each_release_by_date_or_else_by_number() {
    let dates = json!({"1.0.0": "2026-01-01T00:00:00Z", "2025.1.1": "2025-01-01T00:00:00Z"});
    for (record, expected) in [
        (json!({"versions": ["1.10.0", "1.9.0", "2.0.0-rc.1", "1.0.0"]}), ("1.9.0", "1.10.0")),
        (json!({"versions": ["1.0.0", "2025.1.1"], "time": dates}), ("2025.1.1", "1.0.0")),
    ] {
        let report =
            report(&mut command(&npm(record, &[PACKAGE]), &absent(), "history npm:notes --last 2"));
        let [step] = list(&report["comparisons"]) else { panic!("{report}") };
        assert_eq!((text(&step["old"]), text(&step["new"])), expected);
    }
}

const PIP: &str = r#"case "$*" in
    *"index versions"*) cat "$home/log";;
    *"download --no-deps --only-binary :all: "*notes==1.0*) cp "$home/notes.whl" .;;
    *) echo "the connection broke" >&2; exit 1;;
esac"#;

/// 1.0 has a wheel, 1.5 has one that cannot be downloaded, and 2.0 has only source.
fn index(project: &Project) -> Service {
    let source =
        tarball(&[("notes-2.0/PKG-INFO", "Name: notes\n"), ("notes-2.0/a.pth", "import a")]);
    let service = Service::start(move |path, body| match path {
        "/notes-2.0.tar.gz" => (200, source.clone()),
        "/pypi/notes/json" => {
            ok(json!({"ownership": {"roles": [{"user": "one"}], "organization": null}}))
        }
        _ => osv(path, body),
    });
    let (url, page) = (&service.url, format!("{}/simple/notes/", service.url));
    let links = [("1.0", "-py3-none-any.whl"), ("1.5", "-py3-none-any.whl"), ("2.0", ".tar.gz")]
        .map(|(it, end)| {
            format!("  Found link {url}/notes-{it}{end} (from {page}), version: {it}\n")
        });
    project.write(
        "log",
        format!("* {page}\n{}Available versions: 3.0rc1, 2.0, 1.5, 1.0\n", links.concat()),
    );
    project.write("notes.whl", zip(&[("a.py", "")]));
    service
}

#[test]
fn the_newest_release_is_reviewed_even_with_no_wheel() {
    let project = with_client("pip3", PIP);
    let service = index(&project);
    let review =
        |line: &str| report(&mut command(&project, &service, &format!("{line} --no-lookups")));
    let report = review("pypi:notes");
    assert_eq!(
        (text(&report["target"]["version"]), found(&report, "install-script").len()),
        ("2.0", 1)
    );
    assert!(
        text(&report["notes"][0]).contains("no wheel")
            && !project.read("calls").contains("download")
    );
    assert_eq!(review("pypi:notes<1.5")["target"]["version"], "1.0");
    project.write("log", project.read("log").replace("1.5, ", ""));
    assert_eq!(review("history pypi:notes")["comparisons"][0]["new"], "2.0");
}

#[test]
fn a_download_that_fails_is_told_as_it_is() {
    let project = with_client("pip3", PIP);
    let service = index(&project);
    let run = |line| Run::of(&mut command(&project, &service, line));
    run("pypi:notes==1.5").is_refused("the connection broke");
    run("pypi:notes>4").is_refused("no release fits");
    run("npm:notes").is_refused("`npm` is needed");
    project.write("log", project.read("log").replace(".tar.gz", ".tar.gz#sha256=00"));
    run("pypi:notes").is_refused("does not have the hash");
}

#[test]
fn uv_provides_pip_on_its_own_index() {
    let project = with_client("python3", "echo 'No module named pip' >&2; exit 1");
    let service = index(&project);
    let line = "pypi:notes==1.0 --no-lookups";
    Run::of(&mut command(&project, &service, line)).is_refused("`pip` or `uv` is needed");
    let uv = r#"[ $1 = pip ] && echo '--index-url https://corp.example.com' && exit
        [ "$PIP_INDEX_URL" = https://corp.example.com ] || exit 1"#;
    add_client(&project, "uv", &format!("{uv}\n{PIP}"));
    assert_eq!(report(&mut command(&project, &service, line))["target"]["version"], "1.0");
}

#[test]
fn pypi_gives_maintainers_and_an_extra_index_is_private() {
    let project = Project::new();
    let service = index(&project);
    let help = format!("echo '--index-url <url> Base URL (default {}/simple).'", service.url);
    add_client(&project, "pip", &format!("[ $2 = --help ] && {help} && exit\n{PIP}"));
    let review = || report(&mut command(&project, &service, "pypi:notes==1.0"));
    assert_eq!(row(&review(), "Track record"), "warn: a single maintainer");
    project.write("log", format!("* {}/usual/notes/\n{}", service.url, project.read("log")));
    assert!(row(&review(), "Dependencies").ends_with("not sent to OSV: `notes`"));
}
