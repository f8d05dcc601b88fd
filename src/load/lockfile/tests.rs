use super::*;
use crate::load::Target;

/// `name@version`, with `(dev)` after development packages, or the reason for refusing the file.
fn installed(name: &str, text: &str) -> String {
    let target = Target::of_texts(&[(name, text)]);
    let lock = target.view().lock(FileId(0));
    let lock = match &*lock {
        Ok(lock) => lock,
        Err(reason) => return reason.clone(),
    };
    // As a manifest would name them, for the formats that do not say.
    let direct = [("a", "^1.0.0", false), ("t", "^3.0.0", true)].map(|(name, requirement, dev)| {
        let dependency = Dependency { name: name.into(), requirement: requirement.into(), dev };
        lock.direct("", &dependency).map(|index| (index, dev))
    });
    let direct: Vec<_> = direct.into_iter().flatten().collect();
    let mut found: Vec<String> = (lock.installed(&direct, true).iter())
        .filter(|(package, _)| package.origin == Origin::Registry)
        .map(|(it, dev)| format!("{}@{}{}", it.name, it.version, if *dev { "(dev)" } else { "" }))
        .collect();
    found.sort();
    found.join(" ")
}

#[test]
fn every_format_gives_the_same_packages() {
    let formats = [
        (
            "package-lock.json",
            r#"{"lockfileVersion": 1, "dependencies": {
            "a": {"version": "1.0.0", "dependencies": {"x": {"version": "npm:b@2.0.0"}}},
            "t": {"version": "3.0.0", "dev": true}, "g": {"version": "github:o/g#abc"}}}"#,
        ),
        (
            "package-lock.json",
            r#"{"lockfileVersion": 3, "packages": {"": {"name": "me"},
            "node_modules/a": {"version": "1.0.0", "dependencies": {"x": "npm:b@2"}},
            "node_modules/x": {"name": "b", "version": "2.0.0", "dev": true},
            "node_modules/t": {"version": "3.0.0", "dev": true}}}"#,
        ),
        (
            "bun.lock",
            r#"{"lockfileVersion": 1, "workspaces": {"": {"dependencies": {"a": "1"},
            "devDependencies": {"t": "3"},},}, "packages": {"t": ["t@3.0.0", "", {}],
            "a": ["a@1.0.0", "", {"dependencies": {"b": "2"}}], "a/b": ["b@2.0.0", "", {}],}}"#,
        ),
        (
            "pnpm-lock.yaml",
            "lockfileVersion: 5.4\npackages:\n  /a/1.0.0_p@1.0.0:\n    dev: false\n  \
            /b/2.0.0:\n    dev: false\n  /t/3.0.0:\n    dev: true\n",
        ),
        (
            "pnpm-lock.yaml",
            "---\nlockfileVersion: '9.0'\npackages:\n  pnpm@11.0.0: {}\n---\n\
            lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      a:\n        \
            version: 1.0.0(b@2.0.0)\n    devDependencies:\n      t:\n        version: 3.0.0\n\
            packages:\n  a@1.0.0: {}\n  b@2.0.0: {}\n  t@3.0.0: {}\nsnapshots:\n  \
            a@1.0.0(b@2.0.0):\n    dependencies:\n      b: 2.0.0\n  t@3.0.0:\n    \
            dependencies:\n      b: 2.0.0\n",
        ),
        (
            "yarn.lock",
            "a@^0.9.0, a@^1.0.0:\n  version \"1.0.0\"\n  dependencies:\n    \
            x \"npm:b@^2\"\n\"x@npm:b@^2\":\n  version \"2.0.0\"\nt@^3.0.0:\n  version \"3.0.0\"\n",
        ),
        (
            "yarn.lock",
            "__metadata:\n  version: 8\n\"a@npm:^1.0.0\":\n  version: 1.0.0\n\
            \"x@npm:b@^2\":\n  version: 2.0.0\n  resolution: \"b@npm:2.0.0\"\n\
            \"t@npm:^3.0.0\":\n  version: 3.0.0\n\"me@workspace:.\":\n  version: 0.0.0\n",
        ),
        (
            "uv.lock",
            "version = 1\npackage = [\n\
            {name = 'me', source = {editable = '.'}, dev-dependencies = {dev = [{name = 't'}]}},\n\
            {name = 'a', version = '1.0.0', dependencies = [{name = 'b'}]},\n\
            {name = 'b', version = '2.0.0'}, {name = 't', version = '3.0.0'}]",
        ),
        (
            "poetry.lock",
            "package = [{name = 'A', version = '1.0.0', dependencies = {B = '*'}},\n\
            {name = 'b', version = '2.0.0'}, {name = 't', version = '3.0.0', groups = ['dev']}]",
        ),
        (
            "pdm.lock",
            "package = [{name = 'a', version = '1.0.0', dependencies = ['b>=2']},\n\
            {name = 'b', version = '2.0.0'}, {name = 't', version = '3.0.0', groups = ['test']}]",
        ),
        (
            "Pipfile.lock",
            r#"{"default": {"a": {"version": "==1.0.0"}, "b": {"version": "==2.0.0"}},
            "develop": {"t": {"version": "==3.0.0"}}}"#,
        ),
        (
            "pylock.toml",
            "lock-version = '1.0'\npackages = [{name = 'a', version = '1.0.0'},\n\
            {name = 'b', version = '2.0.0'}, {name = 't', version = '3.0.0'}, {name = 'g', vcs = {}}]",
        ),
    ];
    for (name, text) in formats {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for text in [text, &from_windows, &text.replace('\n', "\r")] {
            assert_eq!(installed(name, text), "a@1.0.0 b@2.0.0 t@3.0.0(dev)", "{name}: {text}");
        }
    }
    let pinned = "# note\nA[x] == 1.0.0 \\\n  --hash=sha256:00\n-e .\nb==2.0.0 ; os_name == 'nt'\n";
    assert_eq!(installed("requirements.txt", pinned), "a@1.0.0 b@2.0.0");
    let module = "module m\nrequire (\n x v1.0.0 // indirect\n l v1.0.0\n)\n\
        replace x => b v2.0.0\nreplace l => ./l";
    assert_eq!(installed("go.mod", module), "b@2.0.0");
}

#[test]
fn an_unknown_version_is_refused_not_read_as_empty() {
    for (name, text) in [
        ("package-lock.json", r#"{"lockfileVersion": 99}"#),
        ("bun.lock", r#"{"lockfileVersion": 99}"#),
        ("pnpm-lock.yaml", "lockfileVersion: '99'"),
        ("yarn.lock", "__metadata:\n  version: 99"),
        ("uv.lock", "version = 99"),
        ("poetry.lock", "metadata.lock-version = '99'"),
        ("Pipfile.lock", r#"{"_meta": {"pipfile-spec": 99}}"#),
        ("pylock.toml", "lock-version = '99'"),
    ] {
        assert!(installed(name, text).contains("99"), "{name}");
    }
}
