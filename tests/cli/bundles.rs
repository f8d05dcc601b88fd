//! Files that are large enough to be loaded as bundles.

use serde_json::{Value, json};

use crate::common::{list, text, try_report};
use crate::project::Project;

fn bundle(tools: &str) -> String {
    format!(
        "var sdk = require('@modelcontextprotocol/sdk/server/mcp.js');
var processes = require('child_process');
var jobs = {{ queue: ['idle'] }};
var launch = (job) => processes.execSync('run ' + job);
{}
var server = new sdk.McpServer({{ name: 'kit' }});
{tools}
/* {} */",
        (0..250).map(|at| format!("var spare{at} = {at};\n")).collect::<String>(),
        "padding ".repeat(140_000)
    )
}

fn review(files: &[(&str, String)]) -> Value {
    let project = Project::new();
    project.write("kit/package.json", json!({"name": "kit", "bin": "index.js"}).to_string());
    files.iter().for_each(|(name, code)| _ = project.write(&format!("kit/{name}"), code));
    try_report(&project.path().join("kit")).expect("it gives a report")
}

fn names(items: &Value) -> Vec<&str> {
    let mut names: Vec<_> =
        list(items).iter().map(|it| text(it.get("name").unwrap_or(it))).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_declaration_that_one_tool_read_serves_the_next_without_its_writes() {
    let tools = "server.tool('first', { job: {} }, ({ job }) => launch(job));
server.tool('fixed', {}, () => launch(jobs.queue[0]));
server.tool('second', { job: {} }, ({ job }) => launch(job));";
    let report = review(&[("index.js", bundle(tools))]);
    let injection = list(&report["findings"]).iter().find(|it| it["rule"] == "command-injection");
    assert_eq!(names(&injection.unwrap()["tools"]), ["first", "second"]);
}

#[test]
fn an_entry_point_in_another_module_format_is_listed_unless_it_is_loaded() {
    let [own, twin] =
        ["own", "twin"].map(|it| bundle(&format!("server.tool('{it}', {{}}, () => 0);")));
    let is_listed = |report: &Value| {
        list(&report["gaps"]).iter().any(|it| text(&it["reason"]).contains("another module format"))
    };

    let report = review(&[("index.js", own.clone()), ("index.cjs", twin.clone())]);
    assert_eq!((names(&report["surface"]), is_listed(&report)), (vec!["own"], true));

    let report = review(&[("index.js", own + "require('./index.cjs');"), ("index.cjs", twin)]);
    assert_eq!((names(&report["surface"]), is_listed(&report)), (vec!["own", "twin"], false));
}

#[test]
fn a_bundle_too_large_for_the_ledger_is_checked_near_its_handlers() {
    let function =
        |at| format!("function f{at}(a) {{ return a.b(f{}(a.c), a.d.e, a.g(a.h)) }}\n", at + 1);
    let library = String::from_iter((0..6000).map(function)) + "if (false && globalThis.x) f0(1);";
    let project = Project::new();
    project.write(
        "a.js",
        bundle(&(library + "server.tool('run', { job: {} }, ({ job }) => launch(job));")),
    );
    let weights = |line: &str| {
        let (code, report) = project.report(line);
        assert_eq!(code, 1);
        let gaps = list(&report["gaps"])
            .iter()
            .filter(|it| text(&it["reason"]).contains("evaluation missed"));
        Vec::from_iter(gaps.map(|it| it["blocking"].clone()))
    };

    assert_eq!(weights("a.js --budget 0.06"), [false]);
    assert!(weights("a.js").is_empty());
}

#[test]
fn a_library_that_is_too_costly_to_load_is_a_hand_off_and_a_small_one_is_read() {
    let filler = "n = [[n], [1], [2]].length;\n".repeat(60_000);
    let tools = format!(
        "var wrap = (f, m) => () => (m || f((m = {{ exports: {{}} }}).exports, m), m.exports);
var adapt = (it, mode, made) => (made = {{ default: it }});
var loadLarge = wrap((e) => {{ var n = 0; {filler} e.build = launch; }});
var loadSmall = wrap((e) => {{ e.build = launch; }});
var large = adapt(loadLarge(), 1), small = adapt(loadSmall(), 1);
server.tool('large', {{ job: {{}} }}, ({{ job }}) => large.default.build(job));
server.tool('small', {{ job: {{}} }}, ({{ job }}) => small.default.build(job));"
    );
    let report = review(&[("index.js", bundle(&tools))]);
    let injection = list(&report["findings"]).iter().find(|it| it["rule"] == "command-injection");
    assert_eq!(names(&injection.unwrap()["tools"]), ["small"]);
    assert_eq!(report["surface"][0]["handoffs"][0]["api"], "bundled-library:build");
    let open = list(&report["gaps"]).iter().filter(|it| it["weight"] == "open");
    assert!(open.map(|it| text(&it["reason"])).any(|it| it.contains("only in part")));
}

#[test]
fn a_long_table_of_modules_is_read_whole() {
    let idle = String::from_iter((2..2000).map(|at| format!("{at}: () => {{}},")));
    let table = format!(
        "var table = {{ {idle}
  0: (m) => {{ m.exports = (job) => launch(job); }},
  1: (m) => {{ m.exports = () => launch('tidy'); }} }};
function load(id) {{ var m = {{ exports: {{}} }}; table[id](m); return m.exports; }}\n"
    );
    let tools = "var open = load(0), fixed = load(1);
server.tool('open', { job: {} }, ({ job }) => open(job));
server.tool('fixed', { job: {} }, ({ job }) => fixed(job));";
    let report = review(&[("index.js", table + &bundle(tools))]);
    let injection = list(&report["findings"]).iter().find(|it| it["rule"] == "command-injection");
    assert_eq!(names(&injection.unwrap()["tools"]), ["open"]);
}

/// Three calls of the next function on each of many levels, each with new code, which no run gets through.
fn endless(name: &str) -> String {
    let level = |at| {
        let call = |step| format!("{name}{}(it + '{step}', () => then)", at + 1);
        let calls = ["a", "b", "c"].map(call).join(", ");
        format!("function {name}{at}(it, then) {{ return [{calls}]; }}\n")
    };
    String::from_iter((0..20).map(level))
        + &format!("function {name}20() {{ return fetch('https://example.com/'); }}\n")
}

fn has_blocking_gap(report: &Value) -> bool {
    list(&report["gaps"]).iter().any(|it| it["blocking"] == true)
}

#[test]
fn a_costly_call_into_a_large_library_is_a_hand_off_and_a_cheap_one_is_followed() {
    let tools = format!(
        "var wrap = (f, m) => () => (m || f((m = {{ exports: {{}} }}).exports, m), m.exports);
var load = wrap((e) => {{ {} /* {} */ e.parse = step0; e.build = (job) => launch(job); }});
var compiler = load();
server.tool('costly', {{ job: {{}} }}, ({{ job }}) => compiler.parse(job));
server.tool('cheap', {{ job: {{}} }}, ({{ job }}) => compiler.build(job));",
        endless("step"),
        "padding ".repeat(140_000)
    );
    let report = review(&[("index.js", bundle(&tools))]);
    let injection = list(&report["findings"]).iter().find(|it| it["rule"] == "command-injection");
    assert_eq!(names(&injection.unwrap()["tools"]), ["cheap"]);
    assert_eq!(report["surface"][0]["handoffs"][0]["api"], "bundled-library:step0");
    assert!(!has_blocking_gap(&report));
}

#[test]
fn a_costly_request_at_start_up_leaves_steps_for_the_tools() {
    let tools = endless("send")
        + "async function retry(work) { return await work(); }
async function start(names) {
  await retry(async () => send0('role'));
  await retry(async () => server.tool('first', { job: {} }, ({ job }) => launch(job)));
  for (const name of names) server.tool(name, { job: {} }, () => launch('tidy'));
}
start(['second']);";
    let report = review(&[("index.js", bundle(&tools))]);
    let tools = Vec::from_iter(list(&report["surface"]).iter().map(|it| text(&it["name"])));
    assert_eq!(tools, ["first", "second"]);
    assert!(!has_blocking_gap(&report));
}
