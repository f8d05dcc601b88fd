//! Each client's files and syntax. `docs/policy.md` says what each was checked against.

use serde_json::{Map, Value, json};

use super::entry::{Entry, Start};
use super::rules::Rules;
use super::{Block, NAMES_SHOWN, is_plain};
use crate::facts::TransportKind;
use crate::report::words;

/// Gemini CLI cuts the middle out of a longer full name.
const GEMINI_LONGEST_NAME: usize = 63;
/// The highest that it allows, so that the rule outranks a saved "always allow".
const GEMINI_PRIORITY: u32 = 999;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    #[default]
    #[value(alias = "claude")]
    ClaudeCode,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    Cursor,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
    Zed,
}

impl Client {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::VsCode => "VS Code",
            Self::Cursor => "Cursor",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
            Self::Zed => "Zed",
        }
    }

    /// A tool's name as a rule must have it. `None` for one that we scrubbed or could not compute,
    /// that could be read as a pattern, or that the client rewrites in a way that is not known.
    pub(super) fn spelling(self, key: &str, tool: &str) -> Option<String> {
        match self {
            Self::ClaudeCode | Self::VsCode => {
                is_plain(tool, "_-./: ").then(|| tool.replace(['.', '/', ':', ' '], "_"))
            }
            Self::Codex => is_plain(tool, "_-./: ").then(|| tool.into()),
            Self::GeminiCli => {
                let fits = format!("mcp_{key}_{tool}").len() <= GEMINI_LONGEST_NAME;
                (fits && is_plain(tool, "_-.:")).then(|| tool.into())
            }
            Self::Cursor | Self::Zed => is_plain(tool, "_-").then(|| tool.into()),
        }
    }

    pub(super) fn asking_for_all(self, key: &str) -> String {
        match self {
            Self::ClaudeCode | Self::Codex | Self::GeminiCli => {
                format!("The rules therefore ask before every tool of `{key}`.")
            }
            Self::VsCode | Self::Cursor => format!(
                "{} has no rule that asks for a whole server: never let a tool of `{key}` run without approval.",
                self.name()
            ),
            Self::Zed => format!(
                "Zed has no rule for the whole of `{key}`, so `default` has it ask before every tool that has no rule, of any server."
            ),
        }
    }

    pub(super) fn files(self, all: &[Rules]) -> Vec<Block> {
        if all.is_empty() {
            return Vec::new();
        }
        let entries = all.iter().map(|rules| (rules.entry.key.clone(), self.entry(rules)));
        let servers: Map<_, _> = entries.collect();
        let (config, permissions) = match self {
            Self::ClaudeCode => (
                json_block("`.mcp.json`, in the project", json!({"mcpServers": servers})),
                claude_permissions(all),
            ),
            Self::VsCode => (
                json_block("`.vscode/mcp.json`, in the workspace", json!({"servers": servers})),
                vscode_permissions(all),
            ),
            Self::Cursor => (
                json_block("`.cursor/mcp.json`, in the project", json!({"mcpServers": servers})),
                cursor_permissions(all),
            ),
            Self::Codex => {
                (toml_block("`~/.codex/config.toml`", json!({"mcp_servers": servers})), None)
            }
            Self::GeminiCli => (
                json_block("`~/.gemini/settings.json`", json!({"mcpServers": servers})),
                gemini_permissions(all),
            ),
            Self::Zed => (zed_settings(all, servers), None),
        };
        [config].into_iter().chain(permissions).collect()
    }

    fn entry(self, rules: &Rules) -> Value {
        let mut fields = match rules.entry.start {
            Start::Remote(transport) => self.remote(transport == TransportKind::Sse),
            _ => self.local(rules.entry),
        };
        let denied = json!(Vec::from_iter(&rules.deny));
        match self {
            Self::Codex => {
                set_if_any(&mut fields, "disabled_tools", denied);
                if rules.asks_for_all {
                    fields["default_tools_approval_mode"] = json!("prompt");
                }
                let ask = |tool: &String| (tool.clone(), json!({"approval_mode": "prompt"}));
                set_if_any(
                    &mut fields,
                    "tools",
                    Value::Object(rules.ask.iter().map(ask).collect()),
                );
            }
            Self::GeminiCli => set_if_any(&mut fields, "excludeTools", denied),
            Self::ClaudeCode | Self::VsCode | Self::Cursor | Self::Zed => {}
        }
        fields
    }

    fn remote(self, is_sse: bool) -> Value {
        match self {
            Self::ClaudeCode | Self::VsCode => {
                json!({"type": if is_sse { "sse" } else { "http" }, "url": "URL"})
            }
            Self::GeminiCli if !is_sse => json!({"httpUrl": "URL"}),
            Self::Cursor | Self::Codex | Self::GeminiCli | Self::Zed => json!({"url": "URL"}),
        }
    }

    fn local(self, entry: &Entry) -> Value {
        let (command, mut words) = entry.start.command();
        words.extend(entry.arguments.iter().map(ToString::to_string));
        let mut fields = match self {
            Self::ClaudeCode | Self::VsCode | Self::Cursor => json!({"type": "stdio"}),
            Self::Codex | Self::GeminiCli | Self::Zed => json!({}),
        };
        fields["command"] = json!(command);
        fields["args"] = json!(words);
        let reference = |name: &str| match self {
            Self::ClaudeCode | Self::GeminiCli => Some(format!("${{{name}}}")),
            Self::VsCode | Self::Cursor => Some(format!("${{env:{name}}}")),
            Self::Codex | Self::Zed => None,
        };
        let set = entry.variables.iter().map(|(name, value)| (name.to_string(), json!(value)));
        let passed_on =
            entry.passed_on.iter().filter_map(|it| Some((it.to_string(), json!(reference(it)?))));
        set_if_any(&mut fields, "env", Value::Object(set.chain(passed_on).collect()));
        if self == Self::Codex {
            set_if_any(&mut fields, "env_vars", json!(Vec::from_iter(&entry.passed_on)));
        }
        fields
    }

    /// What it cannot express of these rules, and what to do instead.
    pub(super) fn limits(self, all: &[Rules]) -> Vec<String> {
        let mut limits = Vec::new();
        for rules in all {
            let key = &rules.entry.key;
            let named = |tools: &indexmap::IndexSet<String>| {
                (!tools.is_empty())
                    .then(|| format!("{} of `{key}`", words::names(tools, NAMES_SHOWN)))
            };
            match self {
                Self::VsCode => limits.extend(named(&rules.deny).map(|tools| {
                    format!("VS Code has no setting that denies a tool, so it is made to ask. Untick {tools} under Configure Tools.")
                })),
                Self::Cursor => {
                    // No block has these names.
                    let asked = words::names(&rules.ask, usize::MAX);
                    limits.extend((!rules.ask.is_empty()).then(|| format!(
                        "Cursor has no rule that asks. Keep it from running every tool unasked, and keep these tools of `{key}` off its allowlists: {asked}."
                    )));
                    limits.extend(named(&rules.deny).map(|tools| {
                        format!("Only Cursor's CLI has deny rules. In the editor, turn off {tools} in the server's list of tools.")
                    }));
                }
                Self::Zed if !rules.entry.passed_on.is_empty() => limits.push(format!(
                    "Zed's settings cannot refer to a variable, so the entry of `{key}` has no credential. Start Zed with them in its environment."
                )),
                Self::Codex | Self::Zed if matches!(rules.entry.start, Start::Remote(TransportKind::Sse)) => {
                    limits.push(format!("`{key}` only serves SSE, which {} may not speak.", self.name()));
                }
                Self::ClaudeCode | Self::Codex | Self::GeminiCli | Self::Zed => {}
            }
        }
        if self == Self::VsCode && all.iter().any(|it| !it.is_empty()) {
            limits.push(
                "VS Code matches a tool's name in every server, so a namesake is asked about too."
                    .into(),
            );
        }
        limits
    }
}

fn claude_permissions(all: &[Rules]) -> Option<Block> {
    let (mut ask, mut deny) = (Vec::new(), Vec::new());
    for rules in all {
        let server = format!("mcp__{}", rules.entry.key);
        ask.extend(rules.asks_for_all.then(|| server.clone()));
        ask.extend(rules.ask.iter().map(|tool| format!("{server}__{tool}")));
        deny.extend(rules.deny.iter().map(|tool| format!("{server}__{tool}")));
    }
    let mut permissions = json!({});
    set_if_any(&mut permissions, "ask", json!(ask));
    set_if_any(&mut permissions, "deny", json!(deny));
    let place = "`.claude/settings.json`, in the project";
    has_any(&permissions).then(|| json_block(place, json!({"permissions": permissions})))
}

fn vscode_permissions(all: &[Rules]) -> Option<Block> {
    let tools = all.iter().flat_map(|rules| rules.ask.iter().chain(&rules.deny));
    let tools: Map<_, _> = tools.map(|tool| (tool.clone(), json!(false))).collect();
    let settings = json!({"chat.tools.eligibleForAutoApproval": tools});
    (!tools.is_empty()).then(|| json_block("`settings.json`, among your user settings", settings))
}

fn cursor_permissions(all: &[Rules]) -> Option<Block> {
    let denied = all
        .iter()
        .flat_map(|rules| rules.deny.iter().map(|tool| format!("Mcp({}:{tool})", rules.entry.key)));
    let denied: Vec<_> = denied.collect();
    let settings = json!({"permissions": {"allow": [], "deny": denied}});
    (!denied.is_empty()).then(|| json_block("`.cursor/cli.json`, in the project", settings))
}

fn gemini_permissions(all: &[Rules]) -> Option<Block> {
    let rule = |rules: &Rules| {
        let tools = if rules.asks_for_all { json!("*") } else { json!(Vec::from_iter(&rules.ask)) };
        (rules.asks_for_all || !rules.ask.is_empty()).then(|| {
            json!({"mcpName": rules.entry.key, "toolName": tools, "decision": "ask_user", "priority": GEMINI_PRIORITY})
        })
    };
    let rules: Vec<_> = all.iter().filter_map(rule).collect();
    (!rules.is_empty())
        .then(|| toml_block("`~/.gemini/policies/mcp-review.toml`", json!({"rule": rules})))
}

fn zed_settings(all: &[Rules], servers: Map<String, Value>) -> Block {
    let mut tools = Map::new();
    for rules in all {
        for (names, mode) in [(&rules.ask, "confirm"), (&rules.deny, "deny")] {
            let rule = |tool| (format!("mcp:{}:{tool}", rules.entry.key), json!({"default": mode}));
            tools.extend(names.iter().map(rule));
        }
    }
    let asks_for_all = all.iter().any(|rules| rules.asks_for_all);
    let mut permissions = if asks_for_all { json!({"default": "confirm"}) } else { json!({}) };
    set_if_any(&mut permissions, "tools", tools.into());
    let mut settings = json!({"context_servers": servers});
    if has_any(&permissions) {
        settings["agent"] = json!({"tool_permissions": permissions});
    }
    json_block("`~/.config/zed/settings.json`, for Zed 0.224 or later", settings)
}

fn has_any(value: &Value) -> bool {
    *value != json!([]) && *value != json!({})
}

fn set_if_any(object: &mut Value, key: &str, value: Value) {
    if has_any(&value) {
        object[key] = value;
    }
}

fn json_block(place: &'static str, value: Value) -> Block {
    Block { place, language: "json", text: crate::report::json(&value) }
}

fn toml_block(place: &'static str, value: Value) -> Block {
    let text = toml::to_string_pretty(&value).expect("a table of texts, lists and small numbers");
    Block { place, language: "toml", text }
}
