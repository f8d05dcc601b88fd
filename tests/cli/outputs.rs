//! A run destroys no file, and leaves all its outputs or none.

use crate::project::{HONEST, OPEN_PING, Project, SAFE_PING, python_server};

#[test]
fn an_output_that_is_an_input_is_refused() {
    let project = Project::new();
    project
        .write("net/server.py", python_server(&format!("import helper\n{OPEN_PING}")))
        .write("net/helper.py", "A = 1");
    project
        .write("net/package.json", "{}")
        .write("net/README.md", "# Net")
        .tool_list("tools.json", HONEST);
    project.write("team.toml", "version = 1").write("own.md", "{{ version }}");
    project.run("net -o base.json");
    project.run("pin net -o pin.toml");
    for (line, file, why) in [
        ("tools.json -o", "tools.json", "the target of this run"),
        ("net -o", "net/package.json", "a file of the target"),
        ("net -o", "net/../net/README.md", "a file of the target"),
        ("net/server.py -f json -o", "net/helper.py", "a file of the target"),
        ("diff net tools.json -o", "tools.json", "the target of this run"),
        ("pin net -o", "net/server.py", "a file of the target"),
        ("net --config team.toml -f json -o", "team.toml", "the config"),
        ("net --template own.md -o", "./own.md", "the template"),
        ("net --pinned pin.toml -f json -o", "pin.toml", "the pin"),
        ("net --baseline base.json -o", "base.json", "to renew a baseline"),
        ("net -o base.json -o", "./base.json", "twice"),
    ] {
        let before = project.read(file);
        project.run(&format!("{line} {file}")).is_refused(why);
        assert_eq!(project.read(file), before, "{line}");
    }
}

#[test]
fn a_report_beside_the_targets_files_can_be_written_again() {
    let project = Project::new();
    project
        .write("a/server.py", python_server(OPEN_PING))
        .write("b/server.py", python_server(SAFE_PING))
        .release("v1");
    let formats = "terminal markdown html sarif json github summary advisory".split(' ');
    let outputs: String = formats.map(|it| format!(" -o {it}=a/{it}.txt")).collect();
    for (line, code) in [("a", 1), ("a --since v1", 0), ("a b", 1), ("a b --since v1", 0), ("a", 1)]
    {
        let run = project.run(&format!("{line}{outputs}"));
        assert_eq!(run.code, code, "{line}: {}", run.stderr);
    }
    for line in ["a -o a/fix.patch", "pin a -o a/pin.toml"] {
        assert_eq!(project.run(line).code, project.run(line).code, "{line}");
    }
    assert!(project.run("a --since v1").stdout.contains("Since v1: no change"));
}

#[test]
fn an_incomplete_review_replaces_no_pin_and_no_baseline() {
    let project = Project::new();
    project.write("net/server.py", python_server(OPEN_PING));
    project.run("pin net -o pin.toml");
    project.run("net -o base.json");
    let before = (project.read("pin.toml"), project.read("base.json"));
    for broken in [
        python_server(&format!("from .absent import more\nmore(server)\n{SAFE_PING}")),
        "print(1)".into(),
    ] {
        project.write("net/server.py", broken);
        for line in ["pin net -o pin.toml", "net -o base.json"] {
            let run = project.run(line);
            assert!(run.code == 3 && run.stderr.contains("was kept"), "{line}: {}", run.stderr);
        }
        assert_eq!((project.read("pin.toml"), project.read("base.json")), before);
    }
    project.write("net/server.py", python_server(SAFE_PING)).run("net -o base.json");
    assert_ne!(project.read("base.json"), before.1);
}

#[test]
fn no_output_is_written_unless_all_can_be() {
    let project = Project::new();
    project.tool_list("tools.json", HONEST).write("broken.md", "{{ absent.field }}");
    project.run("tools.json -o a.json -o absent/b.md").is_refused("cannot write absent/b.md");
    project.run("tools.json -o a.json -o b.md --template broken.md").is_refused("cannot render");
    assert_eq!(project.path().read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    let path = project.tool_list("tools.json", HONEST).write("a.json", "").path().join("a.json");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(project.run("tools.json -o a.json").code, 0);
    assert!(project.read("a.json").contains("schema_version"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_closed_standard_error_changes_no_exit_code() {
    let project = Project::new();
    project.tool_list("tools.json", HONEST).release("v1");
    project.tool_list("tools.json", "Sums.").release("v2");
    for (line, code) in [
        ("tools.json -o a.json", 0),
        ("pin tools.json", 0),
        ("history tools.json", 0),
        ("absent", 2),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_mcp-review"));
        command.args(line.split(' ')).arg("--offline").current_dir(project.path()).stderr(writer);
        assert_eq!(command.output().unwrap().status.code(), Some(code), "{line}");
    }
}

#[test]
fn with_nothing_to_patch_no_patch_is_printed() {
    let run = Project::new().tool_list("tools.json", HONEST).run("tools.json --format patch");
    assert!(run.stdout.is_empty() && run.stderr.contains("No finding has a mechanical patch"));
}

#[test]
fn an_advisory_names_the_repository_when_there_is_no_policy() {
    let project = Project::new();
    project.write("server.py", python_server(OPEN_PING)).release("v1");
    project.git(&["remote", "add", "origin", "git@example.com:clone/net.git"]);
    assert!(project.run(". -f advisory").stdout.contains("`https://example.com/clone/net`"));
    let manifest =
        "[project]\nname = 'net'\nurls = { Repository = 'https://github.com/example/net.git' }";
    assert!(
        project
            .write("pyproject.toml", manifest)
            .run(". -f advisory")
            .stdout
            .contains("`https://github.com/example/net`")
    );
}
