//! Which releases are looked up, which names stay on the machine, and what is said of the rest.

use serde_json::{Value, json};

use crate::common::{list, text};
use crate::project::{Project, SAFE_PING, python_server};
use crate::service::{Service, ok, report};
use crate::supply::{found, osv, row};

const PUBLIC: &str = "https://public.example.com";

/// The releases that OSV is asked about, and the report.
fn sent_with(files: &[(&str, &str)], line: &str) -> (String, Value) {
    let project = Project::new();
    files.iter().for_each(|(name, content)| _ = project.write(name, content));
    let service = Service::start(|path, body| match path.starts_with("/v3/") {
        true => ok(json!({"registries": [PUBLIC]})),
        false => osv(path, body),
    });
    let report = report(service.review(&project, line).env("GOPRIVATE", "*.corp.example.com"));
    let batches = service.received("/v1/querybatch");
    let queries = batches.iter().flat_map(|it| list(&it["queries"]));
    let releases =
        queries.map(|it| format!("{}@{}", text(&it["package"]["name"]), text(&it["version"])));
    (Vec::from_iter(releases).join(" "), report)
}

#[track_caller]
fn check(files: &[(&str, &str)], releases: &str, said: &str) {
    let (sent, report) = sent_with(files, ".");
    let row = row(&report, "Dependencies");
    assert_eq!(sent, releases, "{files:?}");
    assert!(row.contains(said), "{files:?}: {row}");
}

fn package_lock(entries: &[(&str, &str)]) -> String {
    let entry = |(name, url): &(&str, &str)| {
        (format!("node_modules/{name}"), json!({"version": "1.0.0", "resolved": url}))
    };
    json!({"lockfileVersion": 3, "packages": Value::from_iter(entries.iter().map(entry))})
        .to_string()
}

#[test]
fn private_npm_names_are_not_sent() {
    let lock = package_lock(&[
        ("a", "https://public.example.com/a/-/a-1.0.0.tgz"),
        ("@corp/b", "https://me:secret@corp.example.com/npm/@corp%2fb/-/b-1.0.0.tgz"),
    ]);
    let files = [("package-lock.json", &*lock)];
    check(&files, "a@1.0.0", "from `corp.example.com` is not sent to OSV: `@corp/b`");
    assert_eq!(
        sent_with(&files, ". --public-registry https://corp.example.com").0,
        "@corp/b@1.0.0 a@1.0.0"
    );

    let lock = (
        "pnpm-lock.yaml",
        "lockfileVersion: '9.0'\npackages:\n  a@1.0.0: {}\n  '@corp/b@1.0.0': {}\n",
    );
    for settings in [
        (
            ".npmrc",
            "registry=https://public.example.com/\n@corp:registry = https://corp.example.com",
        ),
        ("user-npmrc", "@corp:registry=https://corp.example.com"),
        (".yarnrc", "\"@corp:registry\" \"https://corp.example.com\""),
        (".yarnrc.yml", "npmScopes:\n  corp:\n    npmRegistryServer: \"https://corp.example.com\""),
        ("bunfig.toml", "[install.scopes]\ncorp = {url = 'https://corp.example.com'}"),
    ] {
        check(&[lock, settings], "a@1.0.0", "not sent to OSV: `@corp/b`");
    }
    check(&[lock, (".npmrc", "registry=${REGISTRY}")], "", "not sent to OSV");

    let entry = |(name, host)| {
        format!(
            "{name}@1:\n  version \"1.0.0\"\n  resolved \"https://{host}/{name}/-/{name}-1.0.0.tgz#00\"\n"
        )
    };
    let hosts = [
        ("a", "registry.yarnpkg.example"),
        ("b", "registry.example.com"),
        ("c", "registry.example.com"),
    ];
    let yarn = hosts.map(entry).concat();
    check(&[("yarn.lock", &yarn)], "a@1.0.0", "not sent to OSV: `b`, `c`");
    check(
        &[("yarn.lock", &entry(("b", "registry.yarnpkg.example.com")))],
        "",
        "not sent to OSV: `b`",
    );
}

#[test]
fn what_the_users_own_registry_may_serve_is_not_sent() {
    let files = [
        ("package.json", r#"{"dependencies": {"a": "1.0.0"}}"#),
        ("user-npmrc", "registry=https://corp.example.com"),
    ];
    check(&files, "", "from `corp.example.com` is not sent to OSV: `a`");
    assert_eq!(sent_with(&files, ". --public-registry https://corp.example.com").0, "a@1.0.0");

    let (project, service) =
        (Project::new(), Service::start(|_, _| ok(json!({"registries": [PUBLIC]}))));
    project.write("requirements.txt", "b==1");
    let report = report(
        service.review(&project, ".").env("PIP_INDEX_URL", "https://corp.example.com/simple"),
    );
    assert!(service.received("/v1/").is_empty());
    assert!(row(&report, "Dependencies").contains("not sent to OSV: `b`"));
}

#[test]
fn a_workspace_package_is_listed_as_not_checked() {
    let manifest = ("package.json", r#"{"dependencies": {"a": "workspace:*", "b": "file:../b"}}"#);
    check(&[manifest], "", "have a workspace or a folder for a source");
}

#[test]
fn private_python_and_go_names_are_not_sent() {
    for file in [
        (
            "uv.lock",
            "version = 1\npackage = [{name = 'a', version = '1', source = {registry = 'https://public.example.com/simple'}},\n\
             {name = 'b', version = '1', source = {registry = 'https://corp.example.com/simple'}}]",
        ),
        (
            "poetry.lock",
            "package = [{name = 'a', version = '1'},\n\
             {name = 'b', version = '1', source = {type = 'legacy', url = 'https://corp.example.com'}}]",
        ),
        (
            "Pipfile.lock",
            r#"{"_meta": {"sources": [{"name": "p", "url": "https://public.example.com"}, {"name": "c", "url": "https://corp.example.com"}]},
                "default": {"a": {"version": "==1"}}, "extra": {"b": {"version": "==1", "index": "c"}}}"#,
        ),
        (
            "pyproject.toml",
            "project.dependencies = ['a==1', 'b==1']\n[tool.uv]\nsources.b.index = 'c'\n\
             index = [{name = 'c', url = 'https://corp.example.com', explicit = true}]",
        ),
    ] {
        check(&[file], "a@1", "not sent to OSV: `b`");
    }
    let options = ("base.txt", "--extra-index-url=https://corp.example.com");
    check(&[("requirements.txt", "-r base.txt\nb==1"), options], "", "not sent to OSV: `b`");
    let module = "module m\nrequire example.com/a v1.0.0\nrequire git.corp.example.com/b/c v1.0.0";
    check(
        &[("go.mod", module)],
        "example.com/a@1.0.0",
        "not sent to OSV: `git.corp.example.com/b/c`",
    );
}

#[test]
fn a_projects_own_name_is_sent_only_if_it_says_that_it_is_published() {
    let manifest = ("package.json", r#"{"name": "notes", "version": "1.0.0"}"#);
    check(&[manifest, ("README.md", "Run npm install in notes.")], "", "none declared");
    check(
        &[manifest, ("README.md", r#""command": "npx", "args": ["-y", "notes@1"]"#)],
        "notes@1.0.0",
        "pass",
    );
    let user = ("app/package.json", r#"{"dependencies": {"notes": "1.0.0"}}"#);
    check(&[manifest, user], "", "`notes` has the name of a project of the target");
}

#[test]
fn nothing_is_sent_when_the_public_registry_is_unknown() {
    let (project, service) = (Project::new(), Service::start(|_, _| (404, Vec::new())));
    project
        .write("package-lock.json", package_lock(&[("a", "https://example.com/a/-/a-1.0.0.tgz")]));
    let report = report(service.review(&project, ".").env("PATH", ""));
    assert!(service.received("/v1/").is_empty());
    let mut gaps = list(&report["gaps"]).iter();
    assert!(
        gaps.any(|it| text(&it["reason"]).contains("--public-registry") && it["blocking"] == true)
    );
}

#[test]
fn an_npm_package_is_what_its_address_serves() {
    let lock = package_lock(&[
        ("a", "https://public.example.com/other/-/other-2.0.0.tgz"),
        ("b", "https://example.com/b.tgz"),
    ]);
    check(&[("package-lock.json", &lock)], "other@2.0.0", "`b` has a git or URL source");
    let lock = "lockfileVersion: '9.0'\npackages:\n  directory-tree@1.0.0:\n    \
        resolution: {integrity: a, tarball: https://public.example.com/directory-tree/-/directory-tree-1.0.0.tgz}\n  \
        own@1.0.0:\n    resolution: {directory: own, type: directory}\n";
    check(&[("pnpm-lock.yaml", lock)], "directory-tree@1.0.0", "`own` has a workspace or a folder");
    check(&[("package.json", r#"{"dependencies": {"a": "npm:b@1.0.0"}}"#)], "b@1.0.0", "indirect");
}

#[test]
fn a_lock_that_the_manifest_contradicts_does_not_bind() {
    let lock = package_lock(&[("a", "")]);
    let with = |range: &str, releases, said| {
        let manifest = json!({"dependencies": {"a": range}}).to_string();
        check(&[("package.json", &manifest), ("package-lock.json", &lock)], releases, said);
    };
    with("^1.0.0", "a@1.0.0", "pass");
    with("^2.0.0", "", "`a` has no exact version");
    with("2.0.0", "a@2.0.0", "indirect");
}

#[test]
fn a_binary_bun_lock_gets_advice() {
    let manifest = ("package.json", r#"{"dependencies": {"a": "^1.0.0"}}"#);
    check(&[manifest, ("bun.lockb", "\0")], "", "bun install --save-text-lockfile");
}

#[test]
fn python_requirements_are_found_wherever_they_are_declared() {
    let list = ("lists/req.in", "a==1");
    for files in [
        &[("requirements.txt", "a==1")][..],
        &[("requirements.txt", "-c lists/req.in\na"), list],
        &[("requirements/base.txt", "a==1")],
        &[
            (
                "pyproject.toml",
                "project.dynamic = ['dependencies']\ntool.setuptools.dynamic.dependencies.file = 'lists/req.in'",
            ),
            list,
        ],
        &[("pyproject.toml", "project.optional-dependencies.docx = ['a==1']")],
        &[("Pipfile", "[server]\na = '==1'")],
        &[("setup.cfg", "[options]\ninstall_requires = file: lists/req.in"), list],
        &[(
            "setup.py",
            "BASE = []\nBASE.append('a==1')\nALL = BASE + []\nsetup(install_requires=ALL)",
        )],
        &[("setup.py", "setup(install_requires=open('lists/req.in').readlines())"), list],
        &[("server.py", "# /// script\n# dependencies = ['a==1', 'mcp @ file:///mcp']\n# ///\n")],
    ] {
        check(
            files,
            "a@1",
            "unknown: 1 checked, others not: no readable lockfile lists the indirect",
        );
    }
    check(&[("requirements.txt", "a==1\n  # via b\nb==2")], "a@1 b@2", "pass");
}

#[test]
fn python_requirements_that_cannot_be_looked_up_are_said() {
    for (file, said) in [
        (("requirements.txt", "-r absent.txt"), "includes `absent.txt`, which was not read"),
        (
            ("requirements.txt", "https://example.com/b-1-py3-none-any.whl"),
            "`b` has a git or URL source",
        ),
        (
            ("requirements.txt", "-e git+https://example.com/o/r.git@v1#egg=b"),
            "`b` has a git or URL source",
        ),
        (("pyproject.toml", "project.dynamic = ['dependencies']"), "computes its dependencies"),
        (("setup.py", "setup(install_requires=find())"), "computes its dependencies"),
        (
            (
                "pyproject.toml",
                "project.dependencies = ['b==1']\ntool.uv.sources.b.git = 'https://example.com/b'",
            ),
            "`b` has a git or URL source",
        ),
    ] {
        check(&[file], "", said);
    }
    let floats = |reference: &str| {
        let line = format!("git+https://example.com/o/b.git@{reference}");
        found(&Project::new().write("requirements.txt", line).report(".").1, "remote-code").len()
    };
    assert_eq!((floats("main"), floats(&"0".repeat(40))), (1, 0));
}

#[test]
fn go_replaces_a_module_once_and_by_its_version() {
    for (replacements, expected) in [
        ("a => b v2.0.0\nb => c v3.0.0", "b@2.0.0"),
        ("a => b v2.0.0\na v1.0.0 => c v3.0.0", "c@3.0.0"),
        ("a v0.9.0 => ./a", "a@1.0.0"),
        ("a => ./a\na v1.0.0 => c v3.0.0", "c@3.0.0"),
    ] {
        let module = format!("module m\nrequire a v1.0.0\nreplace (\n{replacements}\n)");
        check(&[("go.mod", &module)], expected, "pass");
    }
}

#[test]
fn a_manifest_that_cannot_be_read_blocks_where_the_server_is() {
    for (path, content, code) in [
        ("package.json", "{}\0", 3),
        ("requirements.txt", "a\0=\0=\0", 3),
        ("net/pyproject.toml", "[project", 3),
        ("scaffold/pyproject.toml", "[project", 0),
    ] {
        let project = Project::new();
        let (exit, report) = project
            .write("net/server.py", python_server(SAFE_PING))
            .write(path, content)
            .report(".");
        assert!(exit == code && report["verdict"]["decision"] != "adopt", "{path}: {exit}");
    }
}
