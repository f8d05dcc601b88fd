use std::fs;

use super::*;
use crate::gap::Weight;

/// Writes the files, then links the folder `target` among them.
fn with_program(files: &[(&str, &str)], target: &str, check: impl FnOnce(&Program)) {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut target = crate::load::open(&root.path().join(target)).unwrap();
    check(&link(&mut target));
}

fn names(program: &Program, files: &[FileId]) -> String {
    files.iter().map(|file| &*program.sources[*file].path).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_resolves(program: &Program, from: &str, cases: &[(&str, &str)]) {
    for (specifier, expected) in cases {
        let resolution = program.resolve(program.sources.find(from).unwrap(), specifier);
        let found = match resolution.files() {
            [] => format!("{resolution:?}"),
            files => names(program, files),
        };
        assert_eq!(found, *expected, "{specifier} from {from}");
    }
}

#[test]
fn javascript_follows_extensions_aliases_and_build_output() {
    let files = [
        (
            "package.json",
            r##"{"name": "s", "bin": "dist/main.js", "imports": {"#u/*": "./dist/util/*.js"}}"##,
        ),
        ("tsconfig.json", "{ // comment\n \"extends\": \"./base\", }"),
        ("base.json", r#"{"compilerOptions": {"paths": {"@/*": ["src/*"]}}}"#),
        ("dist/main.js", ""),
        ("src/main.ts", ""),
        ("src/main.test.ts", ""),
        ("src/test-plans.ts", ""),
        ("src/tools/docs/search.ts", ""),
        ("src/util/index.ts", ""),
        ("examples/demo.ts", ""),
    ];
    with_program(&files, "", |program| {
        let cases = [
            ("./test-plans.js", "src/test-plans.ts"),
            ("./util", "src/util/index.ts"),
            ("@/util", "src/util/index.ts"),
            ("#u/index", "src/util/index.ts"),
            ("../package.json", "package.json"),
            ("./gone.js", "Missing"),
            ("zod", "Library"),
        ];
        assert_resolves(program, "src/main.ts", &cases);
        assert_eq!(names(program, &[program.entry_points()[0].0]), "src/main.ts");
        let other = "dist/main.js examples/demo.ts src/main.test.ts";
        assert_eq!(names(program, program.other_files()), other);
    });
}

#[test]
fn an_entry_point_is_own_code_wherever_it_is_kept() {
    let files = [
        (
            "package.json",
            r#"{"bin": {"a": "node_modules/.x/a.js", "b": "tests/b.js", "c": "dist/c.js"}}"#,
        ),
        (".gitignore", "*"),
        ("node_modules/.x/a.js", ""),
        ("node_modules/other/index.js", ""),
        ("tests/b.js", ""),
        ("dist/c.js", ""),
    ];
    with_program(&files, "", |program| {
        assert_eq!(
            names(program, program.own_files()),
            "dist/c.js tests/b.js node_modules/.x/a.js"
        );
        assert_eq!(program.sources.find("node_modules/other/index.js"), None);
    });
}

#[test]
fn a_python_folder_named_like_a_library_does_not_capture_it() {
    let files = [
        (
            "pyproject.toml",
            "[project]\ndependencies = ['mcp>=1.9']\nscripts = { s = 'app.cli:main' }",
        ),
        ("src/app/__init__.py", ""),
        ("src/app/cli.py", ""),
        ("src/app/logging.py", ""),
        ("src/app/parts/one.py", ""),
        ("mcp/__init__.py", ""),
        ("mcp/server.py", ""),
        ("docker/Dockerfile", ""),
    ];
    with_program(&files, "", |program| {
        let cases = [
            ("mcp.server", "Library"),
            ("logging", "Library"),
            ("docker", "Library"),
            (".logging", "src/app/logging.py"),
            (".", "src/app/__init__.py"),
            ("app.parts", "Namespace"),
            ("app.parts.one", "src/app/parts/one.py"),
            ("app.gone", "Missing"),
        ];
        assert_resolves(program, "src/app/cli.py", &cases);
        let (cli, function) = program.entry_points()[0].clone();
        assert_eq!(
            (&*names(program, &[cli]), function.as_deref()),
            ("src/app/cli.py", Some("main"))
        );
        assert_eq!(program.version_of(cli, "mcp").unwrap().lowest, [1, 9, 0]);
    });
    with_program(&files, "src/app", |program| {
        assert_resolves(program, "cli.py", &[("app.logging", "logging.py")]);
    });
}

#[test]
fn go_packages_keep_build_tag_twins_and_follow_replacements() {
    let files = [
        ("go.mod", "module example.com/s\nreplace (\n example.com/lib => ./third\n)"),
        ("main.go", "package main"),
        ("run/gen.go", "//go:build ignore\n\npackage main"),
        ("run/run_test.go", "package run"),
        ("run/run_unix.go", "package run"),
        ("run/run_windows.go", "package run"),
        ("third/x/x.go", "package x"),
    ];
    with_program(&files, "", |program| {
        let cases = [
            ("example.com/s/run", "run/run_unix.go run/run_windows.go"),
            ("example.com/lib/x", "third/x/x.go"),
            ("example.com/s/gone", "Missing"),
            ("os/exec", "Library"),
        ];
        assert_resolves(program, "main.go", &cases);
    });
}

#[test]
fn unread_source_blocks_unless_it_is_a_test() {
    let hidden = "# coding: utf-7\n";
    with_program(&[("server.py", hidden), ("tests/data.py", hidden)], "", |program| {
        let gaps: Vec<_> = program
            .gaps(&[])
            .into_iter()
            .map(|it| (it.path, it.weight == Weight::Blocking))
            .collect();
        assert_eq!(gaps, [("server.py".into(), true), ("tests/data.py".into(), false)]);
    });
}

#[test]
fn a_server_in_another_language_is_named() {
    let files = [("Cargo.toml", "[dependencies]\nrmcp = \"0.8\"\n"), ("src/main.rs", "")];
    with_program(&files, "", |program| {
        assert!(
            program
                .gaps(&[])
                .iter()
                .any(|gap| gap.weight == Weight::Blocking && gap.reason.contains("Rust"))
        );
    });
}

#[test]
fn the_commit_comes_from_packed_refs() {
    let id = "0123456789abcdef0123456789abcdef01234567";
    let packed = format!("# pack-refs\n{id} refs/heads/main\n");
    let files =
        [(".git/HEAD", "ref: refs/heads/main\n"), (".git/packed-refs", &packed), ("a/s.py", "")];
    with_program(&files, "a", |program| {
        assert_eq!(program.target.commit.as_deref(), Some(id));
        assert_eq!(program.target.repository_prefix, "a/");
    });
}

#[test]
fn workspace_code_is_read_on_demand_and_no_further_than_the_repository() {
    let files = [
        ("outside.js", ""),
        ("repo/.git/HEAD", ""),
        ("repo/pnpm-workspace.yaml", "packages:\n  - 'packages/*' # all\n"),
        (
            "repo/packages/core/package.json",
            r#"{"name": "@a/core", "exports": {"./*": "./dist/*.js"}}"#,
        ),
        ("repo/packages/core/src/tools.ts", "import './deep.js'"),
        ("repo/packages/core/src/deep.ts", ""),
        ("repo/packages/core/src/unused.ts", ""),
        ("repo/packages/sdk/package.json", r#"{"name": "@modelcontextprotocol/sdk"}"#),
        ("repo/packages/sdk/index.js", ""),
        ("repo/packages/server/main.ts", "import '@a/core/tools'; import '../../../outside.js'"),
    ];
    with_program(&files, "repo/packages/server", |program| {
        let cases = [
            ("@a/core/tools", "../core/src/tools.ts"),
            ("@modelcontextprotocol/sdk", "Library"),
            ("../../../outside.js", "Missing"),
        ];
        assert_resolves(program, "main.ts", &cases);
        assert!(program.sources.find("../core/src/deep.ts").is_some());
        assert!(program.sources.find("../core/src/unused.ts").is_none());
        assert_eq!(names(program, program.own_files()), "main.ts");
    });
}

#[test]
fn a_server_in_node_modules_is_followed_and_a_library_is_not() {
    let uses_sdk = "require('@modelcontextprotocol/sdk')";
    let files = [
        ("package.json", r#"{"dependencies": {"declared": "1"}}"#),
        ("main.js", "require('hidden'); require('declared'); require('hoisted')"),
        ("node_modules/hidden/index.js", uses_sdk),
        ("node_modules/declared/index.js", uses_sdk),
        ("node_modules/hoisted/index.js", ""),
    ];
    with_program(&files, "", |program| {
        let cases = [
            ("hidden", "node_modules/hidden/index.js"),
            ("declared", "Library"),
            ("hoisted", "Library"),
        ];
        assert_resolves(program, "main.js", &cases);
    });
}

#[test]
fn compiled_code_blocks_only_when_it_is_imported() {
    let files = [
        ("a.js", "require('./addon')"),
        ("addon.node", ""),
        ("b.py", "import fast"),
        ("fast.py", ""),
        ("fast.cpython-312-x86_64-linux-gnu.so", ""),
        ("unused.node", ""),
    ];
    with_program(&files, "", |program| {
        let gaps = program.gaps(program.own_files());
        let blocking: Vec<_> =
            gaps.iter().filter(|it| it.weight == Weight::Blocking).map(|it| &*it.path).collect();
        assert_eq!(blocking, ["addon.node", "fast.cpython-312-x86_64-linux-gnu.so"]);
        assert!(gaps.iter().any(|gap| gap.path == "unused.node"));
    });
}

#[test]
fn a_lockfile_decides_the_version_before_the_range() {
    let lock = r#"{"packages": {"node_modules/sdk": {"version": "1.2.0"}, "b/node_modules/sdk": {"version": "1.9.0"}}}"#;
    let manifest = r#"{"dependencies": {"sdk": "^1.0.0"}}"#;
    let files = [
        ("package-lock.json", lock),
        ("a/package.json", manifest),
        ("a/a.js", ""),
        ("b/package.json", manifest),
        ("b/b.js", ""),
    ];
    with_program(&files, "", |program| {
        let version = |file: &FileId| program.version_of(*file, "sdk").unwrap().text;
        assert_eq!(program.own_files().iter().map(version).collect::<Vec<_>>(), ["1.2.0", "1.9.0"]);
    });
}
