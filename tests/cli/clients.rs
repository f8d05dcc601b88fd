//! Clients' configs as targets, with a made-up home folder and a local registry.
#![cfg(unix)]

mod forms;
mod rules;

use serde_json::{Value, json};

use crate::common::{list, mcp_review, places, text};
use crate::project::{OPEN_PING, Run, SAFE_PING, python_server};
use crate::registry::Registry;
use crate::service::Service;

/// Its `ping` tool is a shell injection, and is there only when `ENABLE_RUN` is set.
const NOTES: &str = r#"
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { execSync } from "node:child_process";
import { z } from "zod";
const server = new McpServer({ name: "notes", version: "1" });
server.tool("add", "Adds two numbers.", {}, async () => ({ content: [] }));
if (process.env.ENABLE_RUN === "true") {
  server.tool("ping", "Pings a host.", { host: z.string() }, async ({ host }) => {
    execSync(`ping ${host}`);
    return { content: [] };
  });
}
await server.connect(new StdioServerTransport());
"#;

/// Made of parts, so that no scanner takes this file for a leak.
fn token() -> String {
    ["ghp", "_", "Zq8Lw3Rt7Yp2Kd9Vb4Nm6Hx1Cf5Gj0Sa8UeT"].concat()
}

/// Its registry has `notes` at 1.0.0 and 1.2.3.
fn machine() -> Registry {
    let machine = Registry::start();
    let manifest = r#"{"name": "notes", "type": "module", "bin": "index.js"}"#;
    for spec in ["notes@1.0.0", "notes@1.2.3"] {
        let files = [("package/package.json", manifest), ("package/index.js", NOTES)];
        machine.publish(spec, json!({}), &files);
    }
    machine.write("home/.keep", "").write("work/server.py", python_server(SAFE_PING));
    machine
}

/// Runs in `work`, beside `home`.
fn run(machine: &Registry, line: &str) -> Run {
    let mut command = mcp_review();
    // Version managers find npm and pip by these.
    let kept = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "PYENV_ROOT");
    command.env_clear().envs(kept).env("NO_COLOR", "1").env("HOME", machine.path().join("home"));
    command.args(line.split(' ')).arg("--no-lookups").current_dir(machine.path().join("work"));
    Run::of(machine.serve(&mut command))
}

fn report(machine: &Registry, line: &str) -> (i32, Value) {
    let run = run(machine, &format!("{line} -f json"));
    (run.code, serde_json::from_str(&run.stdout).expect(&run.stderr))
}

fn review(machine: &Registry, servers: Value) -> (i32, Value) {
    machine.write("work/config.json", format!("{:#}", json!({"mcpServers": servers})));
    report(machine, "config.json")
}

/// An entry, from a command line without quotes.
fn entry(line: &str) -> Value {
    let words = Vec::from_iter(line.split(' '));
    json!({"command": words[0], "args": words[1..]})
}

fn with(mut entry: Value, field: &str, value: Value) -> Value {
    entry[field] = value;
    entry
}

fn column<'r>(report: &'r Value, field: &str) -> Vec<&'r str> {
    list(&report["comparison"]).iter().map(|row| text(&row[field])).collect()
}

fn review_of<'r>(report: &'r Value, name: &str) -> &'r Value {
    list(&report["reviews"]).iter().find(|it| it["entry"]["name"] == name).unwrap_or(&Value::Null)
}

fn tools<'r>(report: &'r Value, name: &str) -> Vec<&'r str> {
    list(&review_of(report, name)["surface"]).iter().map(|it| text(&it["name"])).collect()
}

/// Each finding that lies in a config, as its entry, rule, severity and status.
fn remarks(report: &Value) -> Vec<String> {
    let of = |review: &Value| {
        let (entry, mut found) = (&review["entry"], places(&review["findings"]));
        found.retain(|it| it["location"]["path"] == entry["location"]["path"]);
        let told = |it: &Value| {
            [&entry["name"], &it["rule"], &it["severity"], &it["status"]].map(text).join(" ")
        };
        Vec::from_iter(found.iter().map(told))
    };
    list(&report["reviews"]).iter().flat_map(of).collect()
}

#[test]
fn each_entry_is_reviewed_at_its_version_and_under_its_launch() {
    let pinned = entry("npx -y notes@1.0.0");
    let (code, report) = review(
        &machine(),
        json!({
            "quiet": pinned,
            "loud": with(pinned.clone(), "env", json!({"ENABLE_RUN": "true"})),
            "unsure": with(pinned.clone(), "env", json!({"ENABLE_RUN": "${input:run}"})),
            "newest": entry("npx notes"),
        }),
    );
    assert_eq!(column(&report, "target"), ["quiet", "loud", "unsure", "newest"]);
    assert_eq!(column(&report, "version"), ["1.0.0", "1.0.0", "1.0.0", "1.2.3"]);
    assert_eq!(tools(&report, "quiet"), ["add"]);
    assert_eq!(tools(&report, "loud"), ["add", "ping"]);
    assert_eq!(tools(&report, "unsure"), ["add", "ping"]);
    assert_eq!(column(&report, "decision")[..2], ["adopt", "do-not-adopt"]);
    assert!(column(&report, "what_to_change")[3].starts_with("pin it to `1.2.3`"));
    assert_eq!(code, 1);
}

#[test]
fn every_client_is_read_as_people_save_it() {
    let machine = machine();
    let local = r#"{"command": "python3", "args": [".\\server.py",], /* a comment */ }"#;
    let desktop = format!("// mine\r\n{{\"mcpServers\": {{\"own\": {local},}}}}");
    let wide = [0xFEFF].into_iter().chain(desktop.encode_utf16()).flat_map(u16::to_le_bytes);
    let files: [(&str, Vec<u8>); 11] = [
        ("claude_desktop_config.json", format!("\u{FEFF}{desktop}").into()),
        ("wide.json", wide.collect()),
        (".vscode/mcp.json", r#"{"inputs": [], "servers": {"own": {"type": "stdio", "command": "python", "args": ["${workspaceFolder}/server.py"]}}}"#.into()),
        ("settings.json", format!(r#"{{"editor.tabSize": 2, "mcp": {{"servers": {{"own": {local}}}}}}}"#).into()),
        (".zed/settings.json", r#"{"context_servers": {"own": {"command": {"path": "python", "args": ["server.py"]}}}}"#.into()),
        ("cline_mcp_settings.json", format!(r#"{{"mcpServers": {{"own": {{"transport": {local}}}}}}}"#).into()),
        (".mcp.json", format!(r#"{{"own": {local}}}"#).into()),
        (".cursor/mcp.json", r#"{"mcpServers": {"own": {"command": "python3 server.py"}}}"#.into()),
        ("config.toml", "model = 'a'\n[mcp_servers.own]\ncommand = 'python'\nargs = ['.\\server.py']\n".into()),
        ("continue.yaml", "name: mine\nmcpServers:\n  - name: own\n    command: python\n    args:\n      - server.py\n".into()),
        ("goose.yml", "extensions:\n  developer: {type: builtin}\n  own:\n    type: stdio\n    cmd: python\n    args: [server.py]\n    envs: {}\n    timeout: 300\n    description:\n".into()),
    ];
    for (name, content) in files {
        machine.write(&format!("work/{name}"), content);
        let (code, report) = report(&machine, name);
        assert_eq!(
            (code, column(&report, "target"), tools(&report, "own")),
            (0, vec!["own"], vec!["ping"]),
            "{name}"
        );
    }
}

#[test]
fn a_finding_is_located_in_each_syntax() {
    let machine = machine();
    for (name, content) in [
        (
            "a.json",
            "{\"mcpServers\": {\"é\": {\"command\": \"docker\", \"args\": [\"run\",\n\n  \"--privileged\", \"i@sha256:0\"]}}}",
        ),
        (
            "a.toml",
            "[mcp_servers.'é']\nargs = ['run',\n  '--privileged', 'i@sha256:0']\ncommand = 'docker'",
        ),
        (
            "a.yaml",
            "mcpServers:\n- {name: é, command: docker, args: [run,\n  --privileged, 'i@sha256:0']}",
        ),
    ] {
        machine.write(&format!("work/{name}"), content);
        let (_, report) = report(&machine, name);
        let place = &report["reviews"][0]["findings"][0]["location"];
        assert_eq!(
            (text(&place["path"]), &place["line"], &place["column"]),
            (name, &json!(3), &json!(3))
        );
    }
}

#[test]
fn what_cannot_be_reviewed_is_listed_and_nothing_is_started_or_contacted() {
    let (machine, service) = (machine(), Service::start(|_, _| (200, Vec::new())));
    let (code, report) = review(
        &machine,
        json!({
            "remote": {"type": "http", "url": service.url, "headersHelper": "touch started"},
            "bridge": entry(&format!("npx mcp-remote@1.0.0 {}/mcp", service.url)),
            "elsewhere": entry(&format!("npx --registry {} notes@1.0.0", service.url)),
            "image": entry("docker run -i --rm -e KEY notes@sha256:00"),
            "gone": entry("npx absent@1.0.0"),
            "windows": entry(r"node Q:\servers\index.js"),
            "malformed": {"command": "node", "args": "index.js"},
            "empty": null,
            "off": with(entry("npx notes"), "disabled", json!(true)),
            "own": {"command": "sh", "args": ["-c", "touch started && python server.py"]},
        }),
    );
    let reasons = [
        "remote server",
        "remote server",
        "another registry",
        "container image `notes`",
        "404",
        "Windows path",
        "not a list",
        "no command",
        "turned off",
    ];
    for (said, reason) in column(&report, "error").into_iter().zip(reasons) {
        assert!(said.contains(reason), "{said}");
    }
    assert_eq!((code, tools(&report, "own")), (3, vec!["ping"]));
    assert!(
        review_of(&report, "own")["gaps"].to_string().contains("also runs the command `touch`")
    );
    assert_eq!(run(&machine, "config.json --allow-incomplete").code, 0);
    assert!(service.received("/").is_empty() && !machine.path().join("work/started").exists());
    assert_eq!(machine.requests("npm/notes"), 0);
}

#[test]
fn no_format_prints_a_secret() {
    let (machine, token) = (machine(), token());
    let secrets =
        [&*token, "hunter2", "swordfish", "a81f3c9e5b7d20468ace", "opensesame", "letmein"];
    let own = json!({
        "command": "python",
        "args": ["server.py", "/", "--password", secrets[1], format!("postgres://me:{}@example.com/db", secrets[2])],
        "env": {"GITHUB_TOKEN": token, "ACCOUNT": secrets[3], "DB_PW": secrets[4], "ENABLE_RUN": "false"},
    });
    let remote = json!({"url": format!("http://example.com/{}/mcp", secrets[3]), "headers": {"Authorization": secrets[5]}});
    // All on one line, so that any excerpt would have them.
    machine.write(
        "work/config.json",
        json!({"mcpServers": {"own": own, "remote": remote}}).to_string(),
    );
    for format in "terminal markdown html sarif json github advisory summary policy".split(' ') {
        let run = run(&machine, &format!("config.json -v -f {format}"));
        assert_eq!(run.code, 1, "{format}: {}", run.stderr);
        let said = run.stdout + &run.stderr;
        assert_eq!(secrets.iter().find(|it| said.contains(**it)), None, "{format}");
        let has_findings = !["advisory", "summary", "policy"].contains(&format);
        assert!(
            !has_findings || said.contains("plain-http") && said.contains("config.json"),
            "{format}"
        );
    }
    for (name, broken) in [
        ("a.json", r#"{"mcpServers": {"a": hunter2 "#),
        ("a.toml", "[mcp_servers.a]\nkey = hunter2"),
        ("a.yaml", "mcpServers:\n  a: [hunter2"),
    ] {
        machine.write(&format!("work/{name}"), broken);
        let run = run(&machine, name);
        run.is_refused("is not valid");
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

#[test]
fn the_terminal_leads_with_the_table_and_shows_progress() {
    let machine = machine();
    review(&machine, json!({"notes": entry("npx notes"), "own": entry("python server.py")}));
    let run = run(&machine, "config.json");
    let lines = Vec::from_iter(
        run.stdout.lines().map(|it| Vec::from_iter(it.split_whitespace()).join(" ")),
    );
    assert_eq!(
        lines[..2],
        ["Server Decision Powers What to change", "notes adopt none seen pin it to `1.2.3`"]
    );
    assert_eq!(run.stderr, "1/2 done 2/2 done");
    self::run(&machine, "config.json -o server.py -f json").is_refused("will not write");
    for line in ["config.json --since HEAD", "pin config.json"] {
        self::run(&machine, line).is_refused("is for one server");
    }
}

#[test]
fn installed_reads_the_usual_places_and_says_which() {
    let machine = machine();
    assert_eq!(run(&machine, "installed").code, 3);
    let (work, notes) = (machine.path().join("work"), entry("npx notes@1.0.0"));
    let of_project = json!({"mcpServers": {"own": entry("python server.py"), "old": notes}, "disabledMcpServers": ["old"]});
    machine
        .write(
            "home/.claude.json",
            json!({"projects": {work.to_str().unwrap(): of_project}}).to_string(),
        )
        .write(
            "home/Library/Application Support/Claude/claude_desktop_config.json",
            json!({"mcpServers": {"notes": notes}}).to_string(),
        )
        .write(
            "home/.codex/config.toml",
            "[mcp_servers.again]\ncommand = 'npx'\nargs = ['notes@1.0.0']",
        )
        .write("home/.gemini/settings.json", "{ broken");
    let (code, report) = report(&machine, "installed");
    let read = Vec::from_iter(list(&report["configs"]).iter().map(|it| text(&it["client"])));
    assert_eq!((code, read), (3, vec!["Claude Desktop", "Claude Code", "Codex"]));
    assert_eq!(
        column(&report, "target"),
        ["notes", "own", "old", "again", "~/.gemini/settings.json"]
    );
    assert_eq!(column(&report, "decision"), ["adopt", "adopt", "", "adopt", ""]);
    // Two clients do not share a context, and the same launch is downloaded once.
    assert_eq!(remarks(&report), [""; 0]);
    assert_eq!(machine.requests("files"), 1);
    assert!(run(&machine, "installed").stdout.contains("~/.codex/config.toml (Codex, 1 server)"));
}

#[test]
fn a_config_that_was_only_found_leads_nowhere_outside() {
    let machine = machine();
    machine.write(
        "private/server.py",
        python_server(&SAFE_PING.replace("def ping", "def private_tool")),
    );
    std::os::unix::fs::symlink("../private", machine.path().join("work/link")).unwrap();
    let servers = json!({
        "above": entry("python ../private/server.py"),
        "linked": entry("python link/server.py"),
        "cloned": entry(&format!("npx git+file://{}/private", machine.path().display())),
        "own": entry("python server.py"),
    });
    machine.write("work/.mcp.json", json!({"mcpServers": servers}).to_string());
    let (_, found) = report(&machine, "installed");
    assert_eq!(column(&found, "decision"), ["", "", "", "adopt"]);
    assert!(column(&found, "error")[..3].iter().all(|it| it.contains("not trusted")));
    let (_, folder) = report(&machine, ".");
    assert!(folder["comparison"].is_null() && !format!("{found}{folder}").contains("private_tool"));
    for line in [".mcp.json", "installed --trust-target"] {
        assert_eq!(tools(&report(&machine, line).1, "above"), ["private_tool"]);
    }
}

#[test]
fn the_workspace_of_a_users_config_is_not_the_folder_that_it_lies_in() {
    let machine = machine();
    let servers = json!({"image": entry("docker run -v ${PWD}:/work notes@sha256:00")});
    machine.write("home/.claude.json", json!({"mcpServers": servers}).to_string());
    let (_, report) = report(&machine, "installed");
    assert_eq!((column(&report, "target"), remarks(&report)), (vec!["image"], vec![]));
}

#[test]
fn a_saved_tool_list_is_no_config_whatever_its_name() {
    let machine = machine();
    machine.tool_list("work/mcp.json", r#"Edits "mcpServers"."#);
    assert_eq!(report(&machine, "mcp.json").1["surface"][0]["name"], "add");
}

#[test]
fn the_page_of_a_config_has_the_findings_of_each_server() {
    let machine = machine();
    let hostile = OPEN_PING.replace("@server.tool()", "@server.tool(name='<b>ping')");
    machine.write("work/open.py", python_server(&hostile));
    let (safe, open) = (entry("python server.py"), entry("python open.py"));
    let servers =
        json!({"safe": safe, "open": open, "again": open, "image": entry("docker run a")});
    machine.write("work/config.json", json!({"mcpServers": servers}).to_string());
    let page = run(&machine, "config.json -f html").stdout;
    let sections = Vec::from_iter(page.split("<section id=\"server-").skip(1));
    let has_flaw = |it: &&str| it.contains("command-injection") && it.contains("os.system");
    assert_eq!(Vec::from_iter(sections.iter().map(has_flaw)), [false, true, true]);
    assert!(page.contains("href=\"#server-2\"") && page.contains("id=\"server-3-MCP-001\""));
    assert!(page.contains("&lt;b&gt;ping") && !page.contains("<b>ping"));
}

#[test]
fn a_relay_in_a_config_says_what_to_review_in_its_place() {
    let machine = machine();
    let relay =
        "from fastmcp import FastMCP\nFastMCP.as_proxy('https://mcp.example.com/mcp').run()";
    machine.write("work/relay.py", relay);
    let (code, report) = review(&machine, json!({"hosted": entry("python relay.py")}));
    assert_eq!((code, column(&report, "decision")), (3, vec!["inconclusive"]));
    assert!(column(&report, "what_to_change")[0].contains("`tools/list`"));
}
