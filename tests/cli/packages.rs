//! `npm:` and `pypi:` targets, which the real npm and pip download from a local registry.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::common::{list, text};
use crate::project::{Project, Run};
use crate::registry::{Registry, served};
use crate::service::{Service, ok, report};
use crate::supply::{found, osv, row};
use crate::targets::{HOOKED, tarball};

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

fn review(registry: &Registry, line: &str) -> assert_cmd::Command {
    registry.review(&Service::start(|_, _| (404, Vec::new())), &format!("{line} --no-lookups"))
}

/// A review with look-ups, for which the registry stands for the public one.
fn looked_up(registry: &Registry, service: &Service, line: &str) -> assert_cmd::Command {
    registry.review(service, &format!("{line} --public-registry {}", registry.url("")))
}

fn npm(spec: &str, record: Value, files: &[(&str, &str)]) -> Registry {
    let registry = Registry::start();
    registry.publish(spec, record, files);
    registry
}

const PACKAGE: (&str, &str) = ("package/package.json", HOOKED);

#[test]
fn a_policy_pins_the_release_that_was_served_and_not_what_its_manifest_claims() {
    let server = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n\
        new McpServer({ name: 'notes' }).tool('count', () => 1);";
    let registry = npm("@o/notes@1.2.3", json!({}), &[PACKAGE, ("package/index.js", server)]);
    let mut command = crate::common::mcp_review();
    command.args(["npm:@o/notes@^1", "--no-lookups", "--format", "policy"]);
    let policy = Run::of(registry.serve(&mut command)).stdout;
    let blocks = crate::policy::blocks(&policy);
    assert_eq!(blocks[0]["mcpServers"]["notes"]["args"], json!(["-y", "@o/notes@1.2.3"]));
    assert!(policy.contains("npm install --ignore-scripts @o/notes@1.2.3"), "{policy}");
}

#[test]
fn npm_runs_no_hook_and_obeys_no_project_and_the_release_is_looked_up() {
    let registry = Registry::start();
    let hook = format!("touch {}/ran", registry.path().display());
    let hooks = json!({"prepack": hook, "prepare": hook, "postinstall": hook});
    let package = json!({"dependencies": {"a": "^1.0.0"}, "scripts": hooks}).to_string();
    let record =
        json!({"maintainers": [{"name": "one", "email": "one@example.com"}], "scripts": hooks});
    registry.publish("@o/notes@1.2.3", record, &[("package/package.json", &package)]);
    registry.write(".npmrc", format!("@o:registry={}", registry.url("other/")));
    registry.write("package.json", "{}");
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
    let report = report(&mut looked_up(&registry, &service, "npm:@o/notes@1.2.3"));
    assert_eq!(report["target"]["version"], "1.2.3");
    let asked = service.received("/v1/querybatch").remove(0);
    let versions: Vec<_> = list(&asked["queries"]).iter().map(|it| text(&it["version"])).collect();
    assert_eq!(versions, ["1.2.3", "1.5.0"]);
    assert_eq!(row(&report, "Dependencies"), "pass: 2 checked, no advisories");
    assert_eq!(row(&report, "Track record"), "warn: a single maintainer");
    assert_eq!(row(&report, "Maintenance"), "fail: the release is deprecated");
    assert_eq!(row(&report, "Popularity"), "pass: 4000 downloads last week");
    assert!(row(&report, "Build provenance").starts_with("pass"));
    assert!(registry.requests("other") == 0 && !registry.path().join("ran").exists());
}

#[test]
fn a_package_of_a_private_scope_is_named_to_no_service() {
    let (registry, private) = (Registry::start(), npm("@o/notes@1.2.3", json!({}), &[PACKAGE]));
    registry.write("user-npmrc", format!("@o:registry={}", private.url("npm/")));
    let service = Service::start(|_, _| ok(json!({"registries": ["https://public.example.com"]})));
    let report = report(&mut looked_up(&registry, &service, "npm:@o/notes@1.2.3"));
    assert!(row(&report, "Dependencies").ends_with("not sent to OSV: `@o/notes`"));
    assert_eq!(
        service.received("/v3/systems/NPM/packages/%40modelcontextprotocol").len(),
        service.received("/").len()
    );
}

#[test]
fn the_release_that_npm_would_install_is_reviewed_and_that_is_said() {
    let registry = npm("notes@1.2.3", json!({}), &[PACKAGE]);
    registry.publish("notes@2.0.0", json!({"deprecated": "broken"}), &[PACKAGE]);
    for (spec, version, notes) in
        [("notes", "1.2.3", 1), ("notes@latest", "2.0.0", 0), ("notes@^1", "1.2.3", 0)]
    {
        let report = report(&mut review(&registry, &format!("npm:{spec}")));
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
        let registry =
            npm("notes@1.0.0", record, &[("package/package.json", package), ("package/a.js", "")]);
        report(&mut review(&registry, "npm:notes@1.0.0"))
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
    let registry = npm("notes@1.0.0", json!({}), &[PACKAGE, ("package/npm-shrinkwrap.json", lock)]);
    let report = report(&mut looked_up(&registry, &Service::start(osv), "npm:notes@1.0.0"));
    assert_eq!(
        row(&report, "Dependencies"),
        "unknown: 2 checked, others not: `a` has no exact version"
    );
}

#[test]
fn a_history_reads_each_release_by_date_or_else_by_number() {
    let registry = Registry::start();
    for version in ["1.10.0", "1.9.0", "2.0.0-rc.1", "1.0.0"] {
        registry.publish(&format!("notes@{version}"), json!({}), &[PACKAGE]);
    }
    let last_step = || {
        let report = report(&mut review(&registry, "history npm:notes --last 2"));
        let [step] = list(&report["comparisons"]) else { panic!("{report}") };
        format!("{} {}", text(&step["old"]), text(&step["new"]))
    };
    assert_eq!(last_step(), "1.9.0 1.10.0");
    let dates = [("1.0.0", 2024), ("1.10.0", 2025), ("1.9.0", 2026)];
    let dates = dates.map(|(version, year)| (version, format!("{year}-01-01T00:00:00Z")));
    registry.amend("notes", |package| package["time"] = Value::from_iter(dates));
    assert_eq!(last_step(), "1.10.0 1.9.0");
}

#[test]
fn a_pinned_release_is_asked_for_again_only_after_a_day_or_under_other_settings() {
    let registry = npm("notes@1.0.0", json!({}), &[PACKAGE]);
    registry.upload_wheel("simple", "notes==1.0", "", &[("a.py", "")]);
    for (target, variable, path) in [
        ("npm:notes@1.0.0", "npm_config_registry", "npm"),
        ("pypi:notes==1.0", "PIP_INDEX_URL", "simple"),
    ] {
        let run = || report(&mut review(&registry, target));
        let (first, asked) = (run(), registry.requests(""));
        assert!(run() == first && registry.requests("") == asked, "{target}");

        let other = Registry::start();
        Run::of(review(&registry, target).env(variable, other.url(path))).is_refused("notes");

        let downloads = registry.requests("files");
        for kept in registry.path().join(".cache/packages").read_dir().unwrap() {
            let file = std::fs::File::open(kept.unwrap().path()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(25 * 60 * 60)).unwrap();
        }
        assert!(run() == first && registry.requests("") > asked, "{target}");
        assert_eq!(registry.requests("files"), downloads, "{target}");
    }
}

#[test]
fn a_release_is_kept_even_if_the_registry_shows_no_hash() {
    let registry = npm("notes@1.0.0", json!({}), &[PACKAGE]);
    registry.amend("notes", |it| it["versions"]["1.0.0"]["dist"]["integrity"] = Value::Null);
    registry.upload_wheel("simple", "notes==1.0", "", &[("a.py", "")]);
    let page = served("simple/notes");
    registry.write(&page, registry.read(&page).replace("#sha256=", "#"));
    for target in ["npm:notes@1.0.0", "pypi:notes==1.0"] {
        let run = || report(&mut review(&registry, target));
        let (first, asked) = (run(), registry.requests(""));
        assert!(run() == first && registry.requests("") == asked, "{target}");
    }
}

/// 1.0 has a wheel, 2.0 has only source, and 3.0 is not released yet.
fn index() -> Registry {
    let registry = Registry::start();
    let build = format!("open('{}/built', 'w')", registry.path().display());
    let source = tarball(&[
        ("notes-2.0/PKG-INFO", "Name: notes\n"),
        ("notes-2.0/setup.py", &build),
        ("notes-2.0/a.pth", "import a"),
    ]);
    registry.upload("simple/notes", "notes-2.0.tar.gz", &source);
    for spec in ["notes==1.0", "notes==3.0rc1"] {
        registry.upload_wheel("simple", spec, "", &[("a.py", "")]);
    }
    registry
}

#[test]
fn the_newest_release_is_reviewed_even_with_no_wheel_and_is_not_built() {
    let registry = index();
    let review = |line: &str| report(&mut review(&registry, line));
    let report = review("pypi:notes");
    assert_eq!(report["target"]["version"], "2.0");
    assert!(!found(&report, "install-script").is_empty());
    assert!(text(&report["notes"][0]).contains("no wheel"));
    assert_eq!(review("pypi:notes<1.5")["target"]["version"], "1.0");
    assert_eq!(review("history pypi:notes")["comparisons"][0]["new"], "2.0");
    assert!(!registry.path().join("built").exists());
}

#[test]
fn a_download_that_fails_is_told_as_it_is() {
    let registry = index();
    let run = |line| Run::of(&mut review(&registry, line));
    std::fs::remove_file(registry.path().join(served("files/notes-1.0-py3-none-any.whl"))).unwrap();
    run("pypi:notes==1.0").is_refused("404");
    run("pypi:notes>4").is_refused("no release fits");
    Run::of(review(&registry, "npm:notes").env("PATH", "")).is_refused("`npm` is needed");
    registry.write(&served("files/notes-2.0.tar.gz"), tarball(&[("other", "")]));
    run("pypi:notes").is_refused("does not have the hash");
}

/// uv is a stand-in, which names its index and then starts the real pip.
#[test]
fn uv_provides_pip_on_its_own_index() {
    let registry = index();
    add_client(&registry, "python3", "echo 'No module named pip' >&2; exit 1");
    let command = || {
        let mut command = review(&registry, "pypi:notes==1.0");
        command.env("REAL_PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("PATH", registry.path().join("bin")).env("PIP_INDEX_URL", registry.url("pips"));
        command
    };
    Run::of(&mut command()).is_refused("`pip` or `uv` is needed");
    let uv = format!(
        "[ $1 = pip ] && echo '--index-url {}' && exit\nshift 4; PATH=$REAL_PATH python3 -m pip \"$@\"",
        registry.url("simple")
    );
    add_client(&registry, "uv", &uv);
    assert_eq!(report(&mut command())["target"]["version"], "1.0");
}

#[test]
fn pypi_gives_maintainers_and_an_extra_index_is_private() {
    let registry = index();
    let owners = json!({"ownership": {"roles": [{"user": "one"}], "organization": null}});
    registry.write(&served("pypi/notes/json"), owners.to_string());
    registry.upload_wheel("extra", "own==1.0", "", &[("a.py", "")]);
    let public = registry.url("simple");
    let service = Service::start(move |path, body| match path.contains("/packages/mcp/") {
        true => ok(json!({"registries": [public]})),
        false => osv(path, body),
    });
    let review = |line| {
        report(registry.review(&service, line).env("PIP_EXTRA_INDEX_URL", registry.url("extra")))
    };
    assert_eq!(row(&review("pypi:notes==1.0"), "Track record"), "warn: a single maintainer");
    assert!(row(&review("pypi:own==1.0"), "Dependencies").ends_with("not sent to OSV: `own`"));
}
