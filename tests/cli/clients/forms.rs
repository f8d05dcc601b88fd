//! Each way of starting a server leads to the code that would run.

use serde_json::{Map, json};

use super::{NOTES, column, entry, machine, report, review, review_of, tools, with};
use crate::project::{SAFE_PING, python_server};

fn numbered(lines: &[&str]) -> serde_json::Value {
    let entries = lines.iter().enumerate().map(|(at, line)| (at.to_string(), entry(line)));
    Map::from_iter(entries).into()
}

#[test]
fn a_package_is_found_behind_every_launcher() {
    let lines = [
        "npx --yes -- notes@1.0.0 --port 1",
        r"C:\tools\npx.cmd -y notes@1.0.0 --port 1",
        "npx --package=notes@v1.0.0 notes-cli --port 1",
        "npx --token hunter2 alias@npm:notes@1.0.0 --port 1",
        "npm exec -y notes@1.0.0 -- --port 1",
        "bunx --bun notes@1.0.0 --port 1",
        "pnpm --silent dlx notes@1.0.0 --port 1",
        "deno run -A npm:notes@1.0.0 --port 1",
        "cmd /d /c npx -y notes@1.0.0 --port 1",
        "cmd.exe /C chcp 65001 && npx notes@1.0.0 --port 1",
        "wsl -d Ubuntu -e env npx notes@1.0.0 --port 1",
    ];
    let mut servers = numbered(&lines);
    servers["shell"] = json!({"command": "bash", "args": ["-lc", "exec npx -y 'notes@1.0.0' --port 1 2> log | tee out"]});
    let (_, report) = review(&machine(), servers);
    assert_eq!(column(&report, "source"), ["npm:notes@1.0.0"; 12]);
    for name in column(&report, "target") {
        assert_eq!(
            review_of(&report, name)["scope"]["launch"]["arguments"],
            json!(["--port", "1"]),
            "{name}"
        );
    }
}

#[test]
fn a_python_launcher_asks_pip_for_the_release_that_would_run() {
    let machine = machine();
    for spec in
        ["one==1.0", "one==1.1", "two==2.0", "three==3.0", "four==4.0", "kept==0.4", "kept==0.5"]
    {
        machine.upload_wheel("simple", spec, "", &[("server.py", &python_server(SAFE_PING))]);
    }
    machine.write(
        "home/.local/share/uv/tools/kept/lib/python3.12/site-packages/kept-0.4.dist-info/METADATA",
        "",
    );
    let (_, report) = review(
        &machine,
        numbered(&[
            "uvx one@1.0",
            "uv tool run --python 3.12 --from two[cli]==2.0 two-cli",
            "pipx run --spec three==3.0 three",
            "uv run --with four==4.0 four",
            "uvx kept",
            "python -m never_downloaded",
        ]),
    );
    assert_eq!(column(&report, "version"), ["1.0", "2.0", "3.0", "4.0", "0.4", ""]);
    assert_eq!(machine.requests("simple/never"), 0);
}

#[test]
fn code_on_this_machine_is_found_as_its_launcher_would_find_it() {
    let (machine, server) = (machine(), python_server(SAFE_PING));
    let script = format!(
        "#!{}/work/env/bin/python\nimport sys\nfrom installed.server import main\nsys.argv[0] = ''\nsys.exit(main())\n",
        machine.path().display()
    );
    machine
        .write(
            "work/app/pyproject.toml",
            "[project]\nname = 'app'\n[project.scripts]\nserve = 'app:main'",
        )
        .write("work/app/app.py", &server)
        .write("work/env/bin/python", "")
        .write("work/env/bin/installed-mcp", script)
        .write("work/env/lib/python3.12/site-packages/installed/server.py", &server)
        .write("work/web/package.json", r#"{"scripts": {"start": "node index.js"}}"#)
        .write("work/web/index.js", NOTES)
        .write("work/web/bin/start.js", "import '../index.js';");
    let forms = [
        ("uv --directory app run serve", "app"),
        ("uv run --project app serve", "app"),
        ("uv run --directory app python -m app", "app/app.py"),
        ("uv run --with mcp[cli] mcp run server.py:server", "work/server.py"),
        ("env/bin/python -um installed.server", "site-packages/installed"),
        ("./env/bin/installed-mcp", "site-packages/installed"),
        ("uvx --from ./app serve", "app"),
        ("node --no-warnings web/index", "web/index.js"),
        ("npx tsx@4.0.0 web/index.js", "web/index.js"),
        ("node web/bin/start.js", "bin/start.js"),
        ("npm --prefix web start", "web/index.js"),
    ];
    let (_, report) = review(&machine, numbered(&forms.map(|it| it.0)));
    for (at, (source, (line, wanted))) in
        column(&report, "source").into_iter().zip(forms).enumerate()
    {
        assert!(source.ends_with(wanted), "{line}: {}", report["comparison"][at]);
        assert_eq!(tools(&report, &at.to_string()).len(), 1, "{line}");
    }
    assert_eq!(machine.requests(""), 0);
}

#[test]
fn a_project_runs_its_own_copy_if_that_fits() {
    let machine = machine();
    let servers = numbered(&["npx notes", "npx notes@^0.9", "npx notes@1.0.0", "pnpm dlx notes"]);
    machine
        .write(
            "work/node_modules/notes/package.json",
            r#"{"version": "0.9.1", "bin": {"notes": "cli.js"}}"#,
        )
        .write("work/node_modules/notes/cli.js", NOTES)
        .write("work/.mcp.json", json!({"mcpServers": servers}).to_string());
    let (_, report) = report(&machine, ".mcp.json");
    let sources = Vec::from_iter(
        column(&report, "source").into_iter().filter_map(|it| it.rsplit('/').next()),
    );
    assert_eq!(sources, ["cli.js", "cli.js", "npm:notes@1.0.0", "npm:notes"]);
}

#[test]
fn a_repository_and_a_go_module_are_read_at_their_version() {
    let machine = machine();
    machine.write("index.js", NOTES).release("v1.0.0");
    machine.write("index.js", NOTES.replace("\"add\"", "\"later\"")).release("v2.0.0");
    let go = "package main\nimport (\"github.com/mark3labs/mcp-go/mcp\"; \"github.com/mark3labs/mcp-go/server\")\n\
        func main() {\n s := server.NewMCPServer(\"a\", \"1\")\n s.AddTool(mcp.NewTool(\"cached\"), nil)\n server.ServeStdio(s)\n}";
    machine.write("home/go/pkg/mod/example.com/!own/notes@v1.0.0/cmd/main.go", go);
    let url = format!("npx git+file://{}#v1.0.0", machine.path().display());
    let (_, report) =
        review(&machine, numbered(&[&url, "go run example.com/Own/notes/cmd@v1.0.0"]));
    assert!(tools(&report, "0").contains(&"add") && !tools(&report, "0").contains(&"later"));
    assert_eq!(tools(&report, "1"), ["cached"]);
}

#[test]
fn the_latest_go_module_and_a_range_of_tags_are_read_at_the_newest_release() {
    let machine = machine();
    for tag in ["v1.9.0", "v1.10.0", "v1.11.0-rc.1", "v2.0.0", "nightly"] {
        machine.write("index.js", NOTES.replace("\"add\"", &format!("\"{tag}\""))).release(tag);
    }
    let here = format!("file://{}", machine.path().display());
    let redirect = format!("[url \"{here}\"]\ninsteadOf = https://github.com/example/notes");
    machine.write("home/.gitconfig", redirect);
    let lines = [
        "go run github.com/example/notes/cmd@latest",
        "go run github.com/example/notes/v2/cmd@latest",
        &format!("npx git+{here}#semver:~1.9"),
        "go run github.com/example/notes/v3@latest",
    ];
    let (_, report) = review(&machine, numbered(&lines));
    assert_eq!(["0", "1", "2"].map(|it| tools(&report, it)[0]), ["v1.10.0", "v2.0.0", "v1.9.0"]);
    assert!(column(&report, "error")[3].contains("no tag"));
}

#[test]
fn variables_come_from_the_line_from_defaults_and_from_files() {
    let (machine, notes) = (machine(), entry("npx notes@1.0.0"));
    machine.write("work/on.env", "ENABLE_RUN=true\nKEY=hunter2").write("work/other.env", "PORT=1");
    let (_, report) = review(
        &machine,
        json!({
            "line": entry("env ENABLE_RUN=true npx notes@1.0.0"),
            "file": with(notes.clone(), "envFile", json!("${workspaceFolder}/on.env")),
            "unread": with(notes.clone(), "envFile", json!("absent.env")),
            "other": with(notes.clone(), "envFile", json!("other.env")),
            "default": with(notes, "env", json!({"ENABLE_RUN": "${RUN:-false}"})),
        }),
    );
    let counts =
        Vec::from_iter(column(&report, "target").into_iter().map(|it| tools(&report, it).len()));
    assert_eq!(counts, [2, 2, 2, 1, 1]);
    assert!(!report.to_string().contains("hunter2"));
}
