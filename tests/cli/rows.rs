//! Calls each built-in library row from a tool that is generated from the row.

use serde_json::{Value, json};

use crate::common::{list, project_path, text};
use crate::project::{Project, python_server};

/// The sinks of which a report shows no effect.
const INDIRECT: [&str; 7] = ["stdin", "start", "content", "regex", "template", "log", "stdout"];
/// The sinks that record an effect, and judge no plain text.
const UNJUDGED: [&str; 3] = ["probe", "send", "filter"];
/// The builtins that go on to hand their input to code that is not known, as it is not here.
const HANDING_OFF: [&str; 6] =
    ["change-case", "load-native", "load-by-path", "computed-call", "write", "set-variables"];

fn rows(language: &str) -> Vec<Value> {
    let files =
        project_path("rules/libraries").join(language).read_dir().expect("a folder of rows");
    let parse = |path| toml::from_str::<Value>(&std::fs::read_to_string(path).ok()?).ok();
    files
        .flatten()
        .flat_map(|it| list(&parse(it.path()).expect("rows")["models"]).to_vec())
        .collect()
}

/// The module and the members of a row's first path, with the first of each choice.
fn spelled(row: &Value) -> (String, String) {
    let mut path = text(&row["api"]).split_whitespace().next().unwrap_or_default().to_owned();
    while let Some((start, rest)) = path.split_once('{') {
        let (options, end) = rest.split_once('}').unwrap_or_default();
        path = [start, options.split(',').next().unwrap_or_default(), end].concat();
    }
    let path =
        path.replace("**", "some").replace('*', "any").replace("[]=", "any=").replace(".[]", "[a]");
    let (module, members) = path.split_once(':').unwrap_or_default();
    (module.to_owned(), members.to_owned())
}

/// Puts a value where the first alternative of a selector looks. Gives whether that is an argument.
fn place(arguments: &mut Value, selector: &Value, value: &str) -> bool {
    let Some(selector) = selector.as_str().and_then(|it| it.split('|').next()) else {
        return false;
    };
    let selector = selector.trim_end_matches("..").replace("last", "0");
    if selector.starts_with("self") || selector.starts_with("new") {
        return false;
    }
    let slot = selector
        .split('.')
        .try_fold(arguments, |at, step| (!at.is_string()).then(|| &mut at[step]));
    slot.map(|it| *it = value.into()).is_some()
}

fn literal(language: &str, value: &Value) -> String {
    let Some(fields) = value.as_object() else { return text(value).to_owned() };
    let fields =
        fields.iter().map(|(key, value)| format!("\"{key}\": {}", literal(language, value)));
    let fields = Vec::from_iter(fields).join(", ");
    match value.get("*") {
        Some(element) => format!("[{}]", literal(language, element)),
        None if language == "go" => format!("map[string]any{{{fields}}}"),
        None => format!("{{{fields}}}"),
    }
}

/// An expression that gives the input `a` to the row, and whether it is in the row's own operand.
fn call(language: &str, row: &Value, callee: &str) -> (String, bool) {
    if callee.ends_with('=') {
        return (format!("{callee} a"), true);
    }
    let mut arguments = json!({});
    place(&mut arguments, &row["only_if"], "\"yes\"");
    let is_placed = place(&mut arguments, row.get("at").unwrap_or(&json!("0")), "a");
    let fields = arguments.as_object().into_iter().flatten();
    let count = fields
        .clone()
        .filter_map(|(key, _)| key.parse::<usize>().ok())
        .max()
        .map_or(0, |it| it + 1);
    let positional = (0..count)
        .map(|at| arguments.get(at.to_string()).map_or("\"b\"".into(), |it| literal(language, it)));
    let named = fields.filter(|(key, _)| key.parse::<usize>().is_err());
    let (sign, open, close) =
        if language == "go" && count == 0 { (":", "{", "}") } else { ("=", "(", ")") };
    let all = positional
        .chain(named.map(|(key, value)| format!("{key}{sign} {}", literal(language, value))));
    let used = if row["compiles"] == true { "return " } else { "" };
    (format!("{used}{callee}{open}{}{close}", Vec::from_iter(all).join(", ")), is_placed)
}

/// A file's name and text, and for each row whether its operand was given the input.
fn server(language: &str, rows: &[Value]) -> (&'static str, String, Vec<bool>) {
    let (mut imports, mut tools, mut placed) = (String::new(), String::new(), Vec::new());
    for (at, row) in rows.iter().enumerate() {
        let (module, members) = spelled(row);
        let dot = if members.is_empty() || members.starts_with(['(', '[']) { "" } else { "." };
        let callee = if module == "global" { members } else { format!("m{at}{dot}{members}") };
        let (call, is_placed) = call(language, row, &callee.replace("[]", "[a]"));
        placed.push(is_placed);
        let (import, tool) = match language {
            "python" => (
                format!("import {module} as m{at}\n"),
                format!("@server.tool()\ndef t{at}(a: str):\n    {call}\n"),
            ),
            "go" => (
                format!("import m{at} \"{module}\"\n"),
                format!(
                    "s.AddTool(mcp.NewTool(\"t{at}\"), func(c any, r mcp.CallToolRequest) {{ a := r.GetString(\"a\", \"\"); {call} }})\n"
                ),
            ),
            _ => (
                format!("import * as m{at} from \"{module}\";\n"),
                format!("s.tool(\"t{at}\", {{ a: z.string() }}, ({{ a }}) => {{ {call}; }});\n"),
            ),
        };
        imports.extend((module != "global").then_some(import));
        tools += &tool;
    }
    match language {
        "python" => ("server.py", python_server(&format!("{imports}{tools}")), placed),
        "go" => (
            "main.go",
            format!(
                "{GO}{imports}func main() {{\ns := server.NewMCPServer(\"a\", \"1\")\n{tools}server.ServeStdio(s)\n}}\n"
            ),
            placed,
        ),
        _ => ("server.js", format!("{imports}{JAVASCRIPT}{tools}"), placed),
    }
}

const GO: &str = "package main\nimport \"github.com/mark3labs/mcp-go/mcp\"\nimport \"github.com/mark3labs/mcp-go/server\"\n";
const JAVASCRIPT: &str = "import { McpServer } from \"@modelcontextprotocol/sdk/server/mcp.js\";\nimport { z } from \"zod\";\nconst s = new McpServer({ name: \"a\" });\n";

fn fault_of(row: &Value, tool: &Value, is_placed: bool) -> Option<&'static str> {
    let is_called = ["sink", "builtin", "method", "passes", "clears", "gives", "returns"]
        .iter()
        .any(|it| row.get(it).is_some());
    let sink = row["sink"].as_str().filter(|it| !INDIRECT.contains(it));
    let hands_off = row["builtin"].as_str().is_some_and(|it| HANDING_OFF.contains(&it))
        || row["passes"] == "self"
        || sink.is_some();
    if is_called
        && !hands_off
        && row["property"] != true
        && row.get("http").is_none()
        && !list(&tool["handoffs"]).is_empty()
    {
        Some("is taken for a call with no model")
    } else if sink.is_some()
        && (is_placed || sink != Some("code"))
        && list(&tool["effects"]).is_empty()
    {
        Some("has no effect")
    } else if sink.is_some_and(|it| is_placed && !UNJUDGED.contains(&it))
        && list(&tool["inputs_reaching_sinks"]).is_empty()
    {
        Some("judges no input")
    } else {
        None
    }
}

#[test]
fn each_row_matches_a_call_of_its_path_and_each_sink_judges_its_operand() {
    let mut faults = Vec::new();
    for language in ["javascript", "python", "go"] {
        let (project, rows) = (Project::new(), rows(language));
        let (name, source, placed) = server(language, &rows);
        let (_, report) = project.write(name, source).report(name);
        for (at, row) in rows.iter().enumerate() {
            let tool = list(&report["surface"]).iter().find(|it| it["name"] == format!("t{at}"));
            let fault =
                tool.map_or(Some("was not reviewed"), |tool| fault_of(row, tool, placed[at]));
            faults.extend(fault.map(|fault| format!("{language} {:?} {fault}", spelled(row))));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
