//! `--format policy`: each block parses, and holds the controls in its client's syntax.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::common::{mcp_review, project_path};
use crate::project::{HONEST, Project, Run, SAFE_PING, python_server};

const CLIENTS: [&str; 6] = ["claude-code", "vscode", "cursor", "codex", "gemini-cli", "zed"];

/// The fenced blocks, parsed by their language. Those of a shell are lists of words.
pub fn blocks(policy: &str) -> Vec<Value> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(policy) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some((language.to_string(), String::new()));
            }
            (Event::Text(text), Some((_, block))) => block.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => {
                let (language, text) = open.take().expect(policy);
                blocks.push(match &*language {
                    "json" => serde_json::from_str(&text).expect(policy),
                    "toml" => toml::from_str(&text).expect(policy),
                    "sh" => {
                        let mut words = shlex::split(&text).expect(policy);
                        words.retain(|word| !word.is_empty());
                        json!(words)
                    }
                    "text" | "dockerfile" => json!(text),
                    other => panic!("a block in {other:?}: {policy}"),
                });
            }
            (Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }), _) => {
                panic!("{policy}")
            }
            _ => {}
        }
    }
    blocks
}

fn policy(fixture: &str, client: &str, more: &[&str]) -> String {
    let mut command = mcp_review();
    command.arg(project_path("tests/fixtures/controls").join(fixture));
    Run::of(command.args(["--offline", "--client", client]).args(more)).stdout
}

fn has_words(command: &Value, words: &[&str]) -> bool {
    command.as_array().expect("a list of words").windows(words.len()).any(|it| it == words)
}

#[test]
fn each_client_asks_and_denies_in_its_own_syntax() {
    let of = |client| policy("shell_and_flaw.py", client, &[]);
    let claude = of("claude-code");
    assert!(claude.lines().nth(2).unwrap().starts_with("> **Do not adopt"), "{claude}");
    let entry =
        json!({"type": "stdio", "command": "python3", "args": ["SOURCE/shell_and_flaw.py"]});
    assert_eq!(blocks(&claude)[0], json!({"mcpServers": {"host": entry}}));
    let rules = json!({"ask": ["mcp__host__run_command"], "deny": ["mcp__host__ping"]});
    assert_eq!(blocks(&claude)[1], json!({"permissions": rules}));
    assert!(claude.contains("Run it in a container"));
    assert!(has_words(
        &blocks(&claude)[2],
        &["--network", "none", "--mount", "type=bind,source=DIR,target=DIR"]
    ));

    let vscode = of("vscode");
    assert_eq!(blocks(&vscode)[0], json!({"servers": {"host": entry}}));
    let asked = json!({"run_command": false, "ping": false});
    assert_eq!(blocks(&vscode)[1], json!({"chat.tools.eligibleForAutoApproval": asked}));
    assert!(vscode.contains("no setting that denies a tool"));

    let cursor = of("cursor");
    assert_eq!(blocks(&cursor)[1]["permissions"]["deny"], json!(["Mcp(host:ping)"]));
    assert!(cursor.contains("no rule that asks") && cursor.contains("allowlists: `run_command`"));

    let codex = &blocks(&of("codex"))[0]["mcp_servers"]["host"];
    assert_eq!(codex["disabled_tools"], json!(["ping"]));
    assert_eq!(codex["tools"], json!({"run_command": {"approval_mode": "prompt"}}));

    let gemini = blocks(&of("gemini-cli"));
    assert_eq!(gemini[0]["mcpServers"]["host"]["excludeTools"], json!(["ping"]));
    let rule = json!({"mcpName": "host", "toolName": ["run_command"], "decision": "ask_user", "priority": 999});
    assert_eq!(gemini[1], json!({"rule": [rule]}));

    let zed = &blocks(&of("zed"))[0];
    let tools = json!({"mcp:host:run_command": {"default": "confirm"}, "mcp:host:ping": {"default": "deny"}});
    assert_eq!(zed["agent"]["tool_permissions"], json!({"tools": tools}));
    assert_eq!(zed["context_servers"]["host"]["command"], "python3");
}

#[test]
fn a_switch_is_set_and_what_it_turns_off_is_still_asked_about() {
    let of = |client| blocks(&policy("read_only_variable.ts", client, &[]));
    let [config, settings, command, hosts] = &of("claude-code")[..] else { panic!() };
    let variables = json!({"NOTES_READ_ONLY": "true", "NOTES_TOKEN": "${NOTES_TOKEN}"});
    assert_eq!(config["mcpServers"]["notes"]["env"], variables);
    assert_eq!(settings["permissions"], json!({"ask": ["mcp__notes__delete_note"]}));
    assert!(has_words(
        command,
        &["--env", "NOTES_READ_ONLY=true", "--env", "NOTES_TOKEN", "IMAGE"]
    ));
    assert!(!has_words(command, &["--mount"]));
    assert_eq!(hosts, "api.example.com\n");
    assert_eq!(of("vscode")[0]["servers"]["notes"]["env"]["NOTES_TOKEN"], "${env:NOTES_TOKEN}");
    assert_eq!(of("codex")[0]["mcp_servers"]["notes"]["env_vars"], json!(["NOTES_TOKEN"]));

    let confined = blocks(&policy("folder_option.py", "claude-code", &[]));
    assert_eq!(
        confined[0]["mcpServers"]["notes"]["args"],
        json!(["SOURCE/folder_option.py", "--root", "DIR"])
    );
    assert!(has_words(confined.last().unwrap(), &["type=bind,source=DIR,target=DIR,readonly"]));
}

#[test]
fn the_reviewed_launch_is_kept_without_its_secrets() {
    let odd = "it's\n```\n$(x) \"y\"";
    let launch =
        ["--env", "NOTES_TOKEN=made-up-value", "--", "--title", odd, "--token", "made-up-value"];
    for client in CLIENTS {
        let text = policy("read_only_variable.ts", client, &launch);
        assert!(!text.contains("made-up-value"), "{text}");
        let words = ["--title", odd, "--token", "SECRET"];
        let blocks = blocks(&text);
        assert!(blocks[0].to_string().contains(&json!(words).to_string()), "{text}");
        assert!(blocks.iter().any(|it| it.is_array() && has_words(it, &words)), "{text}");
    }
}

#[test]
fn a_name_that_no_rule_would_match_makes_the_client_ask_for_the_whole_server() {
    let names = [
        "*",
        "delete\n```\n<b>[a](b)",
        "delete\"]=${HOME}'",
        "delete\u{202E}x",
        "notes.delete",
        "delete_note",
    ];
    let tool = |name| json!({"name": name, "description": "Deletes a note.", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": true}});
    let project = Project::new();
    project.write("a__b_*.json", json!({"tools": names.map(tool)}).to_string());
    for client in CLIENTS {
        let text = project.run(&format!("a__b_*.json --client {client}")).stdout;
        assert!(text.contains("No rule is sure to match"), "{text}");
        let blocks = blocks(&text);
        let all = json!(blocks).to_string();
        assert!(["HOME}", "U+202E", "<b>", "a__b"].iter().all(|it| !all.contains(it)), "{text}");
        let servers = blocks[0].as_object().unwrap().values().next().unwrap();
        let (key, entry) = servers.as_object().unwrap().iter().next().unwrap();
        match client {
            "claude-code" => {
                for rule in ["", "__notes_delete", "__delete_note"] {
                    assert!(
                        has_words(
                            &blocks[1]["permissions"]["ask"],
                            &[&format!("mcp__{key}{rule}")]
                        ),
                        "{text}"
                    );
                }
            }
            "codex" => {
                assert_eq!(entry["default_tools_approval_mode"], "prompt");
                assert_eq!(entry["tools"]["notes.delete"]["approval_mode"], "prompt");
            }
            "gemini-cli" => assert_eq!(blocks[1]["rule"][0]["toolName"], "*"),
            "zed" => assert_eq!(blocks[0]["agent"]["tool_permissions"]["default"], "confirm"),
            _ => assert!(text.contains("no rule that asks for a whole server"), "{text}"),
        }
    }
}

#[test]
fn several_targets_share_each_file_and_what_has_no_entry_is_said_first() {
    let project = Project::new();
    let shell = "@server.tool()\ndef run_command(command: str):\n    'Runs a shell command.'\n    os.system(command)\n";
    project.write("a.py", python_server(shell)).write("b.py", python_server(shell));
    let run = project.write("none.py", "print(1)").run("a.py b.py none.py absent -f policy");
    let (warnings, _) = run.stdout.split_once("```").unwrap();
    assert!(
        warnings.contains("is inconclusive") && warnings.contains("`absent` was not reviewed"),
        "{warnings}"
    );
    let asked = json!(["mcp__net__run_command", "mcp__net-2__run_command"]);
    assert_eq!(blocks(&run.stdout)[1]["permissions"]["ask"], asked);
}

#[test]
fn a_server_that_only_serves_http_gets_an_address_and_no_command() {
    let project = Project::new();
    project.write(
        "server.py",
        python_server(SAFE_PING).replace("run()", "run(transport='streamable-http')"),
    );
    let of = |client| blocks(&project.run(&format!("server.py --client {client}")).stdout);
    assert_eq!(of("claude-code")[0]["mcpServers"]["net"], json!({"type": "http", "url": "URL"}));
    assert_eq!(of("gemini-cli")[0]["mcpServers"]["net"], json!({"httpUrl": "URL"}));
    assert!(has_words(of("codex").last().unwrap(), &["--publish", "127.0.0.1:PORT:PORT"]));
}

#[test]
fn a_client_is_refused_where_no_policy_is_written() {
    let project = Project::new();
    project.tool_list("tools.json", HONEST);
    project.run("tools.json --client zed -o review.md").is_refused("--client is for the policy");
    assert_eq!(project.run("tools.json --client zed -o policy=zed.md").code, 0);
    assert!(project.read("zed.md").contains("context_servers"));
}
