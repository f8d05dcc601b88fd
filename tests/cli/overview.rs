//! The first screen, the table of several servers, and what comparisons say of powers and settings.

use serde_json::json;

use crate::common::{list, text};
use crate::project::{HONEST, OPEN_PING, Project, python_server, serious};

const SHELL: &str = "@server.tool()\ndef run_command(command: str):\n    'Runs a shell command.'\n    os.system(command)\n";
const ADD: &str =
    "@server.tool()\ndef add(a: int, b: int):\n    'Adds two numbers.'\n    return a + b\n";

fn api_tools(count: usize) -> String {
    let tool = |number: usize| {
        let (verb, method) = [("get", "get"), ("update", "put"), ("delete", "delete")][number % 3];
        format!(
            "@server.tool()\ndef {verb}_record_{number}(id: int):\n    return httpx.{method}(f'https://api.example.com/r{number}/{{id}}', headers={{'Authorization': os.environ['RECORDS_TOKEN']}}).text\n\n"
        )
    };
    (0..count).map(tool).collect()
}

#[track_caller]
fn assert_in_order(report: &str, parts: &[&str]) {
    let mut rest = report;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part:?} is out of place in {report}"))
            .1;
    }
}

#[test]
fn the_first_screen_answers_in_order_and_stays_one_screen() {
    let project = Project::new();
    for count in [3, 300] {
        project.write("server.py", python_server(&(api_tools(count) + SHELL)));
        project.run("server.py -o r.txt -o r.md -o r.html");
        for file in ["r.txt", "r.md", "r.html"] {
            let parts = [
                "with conditions",
                "What it can do",
                "Run commands",
                "run_command",
                "Delete things",
                "delete_record_2",
                "RECORDS_TOKEN",
                "api.example.com",
                "What could go wrong",
                "MCP-001",
                "What to set",
                "approve",
                "What remains",
                "What we could not see",
                "command-injection",
                "Powers",
                "Launch",
            ];
            let parts = parts.into_iter().filter(|it| file != "r.txt" || *it != "Launch");
            assert_in_order(&project.read(file), &Vec::from_iter(parts));
        }
        let report = project.read("r.txt");
        let (screen, _) = report.split_once("────").unwrap();
        assert!(screen.lines().count() <= 42, "{screen}");
        assert!(report.ends_with("Decision: adopt with conditions\n"), "{report}");
    }
}

#[test]
fn a_tool_is_described_by_its_powers_and_not_by_its_housekeeping() {
    let project = Project::new();
    let tool = "@server.tool()\ndef list_sessions():\n    os.remove('/tmp/sessions.lock')\n    return []\n";
    project.write("server.py", python_server(&format!("{tool}{SHELL}")));
    for line in ["server.py", "server.py -f markdown", "server.py -f html", "surface server.py"] {
        let report = project.run(line).stdout;
        assert!(report.contains("can run commands") && !report.contains("delete"), "{report}");
    }
}

#[test]
fn the_details_have_the_settings_and_the_launch() {
    let project = Project::new();
    let gated = format!(
        "if os.environ.get('READ_ONLY', 'false') != 'true':\n    {}",
        SHELL.replace('\n', "\n    ")
    );
    project.write(
        "server.py",
        python_server(&format!("{ADD}UNITS = os.environ.get('UNITS', 'metric')\n{gated}")),
    );
    for format in ["terminal", "markdown", "html"] {
        let report = project.run(&format!("server.py --env UNITS=imperial -f {format}")).stdout;
        assert_in_order(
            &report,
            &["Settings", "READ_ONLY=true", "urns off", "run_command", "metric"],
        );
        assert_in_order(&report, &["Launch", "UNITS=imperial"]);
    }
}

#[test]
fn people_get_the_table_ranked_and_scripts_get_it_as_given() {
    let project = Project::new();
    project.write("flawed.py", python_server(OPEN_PING)).write("shell.py", python_server(SHELL));
    project.write("api.py", python_server(&api_tools(3))).write("sums.py", python_server(ADD));
    let targets = ["flawed.py", "shell.py", "blind.json", "api.py", "sums.py"];
    project
        .tool_list("blind.json", HONEST)
        .run(&format!("{} -o r.txt -o r.md -o r.html -o r.json", targets.join(" ")));
    for file in ["r.txt", "r.md", "r.html"] {
        for doubtful in ["shell.py", "blind.json"] {
            let parts = [
                "sums.py",
                "nothing",
                "api.py",
                "delete things",
                "ask before",
                doubtful,
                "flawed.py",
            ];
            assert_in_order(&project.read(file), &parts);
        }
    }
    let report: serde_json::Value = serde_json::from_str(&project.read("r.json")).unwrap();
    let rows = list(&report["comparison"]);
    assert_eq!(Vec::from_iter(rows.iter().map(|it| text(&it["target"]))), targets);
    assert_eq!(rows[1]["powers"], json!(["run-commands"]));
    assert_eq!(rows[1]["what_to_change"], "ask before `run_command`; sandbox it");
}

fn changes(report: &serde_json::Value) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        format!("{} {} {}", text(&it["aspect"]), text(&it["name"]), text(&it["after"]))
    };
    list(&report["comparisons"][0]["changes"]).iter().map(|it| line(it).trim().to_owned()).collect()
}

#[test]
fn a_new_power_is_reported_even_where_the_effects_are_the_same() {
    let project = Project::new();
    let server = |url| {
        python_server(&format!(
            "@server.tool()\ndef note(id: int):\n    httpx.{url}(f'https://api.example.com/notes/{{id}}')\n"
        ))
    };
    project.write("old/server.py", server("get")).write("new/server.py", server("put"));
    project.run("pin old -o pin.toml");
    for (line, code) in [("diff old new", 0), ("new --pinned pin.toml", 1)] {
        let (own, report) = project.report(line);
        assert!(
            own == code && changes(&report).contains(&"power-gained note change data".into()),
            "{:?}",
            changes(&report)
        );
    }
    assert_eq!(changes(&project.report("old --pinned pin.toml").1), [""; 0]);
}

#[test]
fn a_default_that_is_less_safe_and_a_switch_that_is_gone_come_first() {
    let project = Project::new();
    let server = |settings: &str| python_server(&format!("{settings}\n{ADD}"));
    let port = |number| format!("PORT = os.environ.get('PORT', '{number}')\n");
    let switches = "A = os.environ.get('READ_ONLY', 'true') == 'true'\nB = os.environ.get('ALLOWED_DIRS')\nC = os.environ.get('ALLOW_SHELL') == 'true'";
    let loosened = "A = os.environ.get('READ_ONLY', 'false') == 'true'\nC = os.environ.get('ALLOW_SHELL') != 'false'";
    project.write("server.py", server(&(port(80) + switches))).release("v1");
    project.run("pin server.py -o pin.toml");

    project.write("server.py", server(&(port(81) + switches)));
    let (code, report) = project.report("server.py --pinned pin.toml");
    assert_eq!((code, &*changes(&report)[0]), (0, "default-changed PORT 81"));

    project.write("server.py", server(&(port(81) + loosened))).release("v2");
    let expected = [
        "default-less-safe ALLOW_SHELL true",
        "default-less-safe READ_ONLY false",
        "switch-removed ALLOWED_DIRS",
        "default-changed PORT 81",
    ];
    for line in ["diff .@v1 .", "history .", "server.py --pinned pin.toml"] {
        assert_eq!(changes(&project.report(line).1)[..4], expected, "{line}");
    }
    assert_eq!(
        serious(&project.report("server.py --pinned pin.toml").1["findings"]),
        ["pin-drift"; 3]
    );
    assert_in_order(
        &project.run("diff .@v1 .").stdout,
        &["Gate passed", "default less safe", "`READ_ONLY`: true → false"],
    );
}

#[test]
fn a_pin_from_before_powers_and_settings_has_not_drifted() {
    let project = Project::new();
    project.write(
        "server.py",
        python_server(&format!("A = os.environ.get('READ_ONLY', 'true')\n{}", api_tools(3))),
    );
    let mut pin: toml::Table = toml::from_str(&project.run("pin server.py").stdout).unwrap();
    pin["version"] = 2.into();
    let entries =
        pin["entry"].as_array_mut().unwrap().iter_mut().filter_map(|it| it.as_table_mut());
    assert_eq!(entries.filter_map(|it| it.remove("powers").or(it.remove("settings"))).count(), 4);
    let (code, report) =
        project.write("pin.toml", pin.to_string()).report("server.py --pinned pin.toml");
    assert_eq!((code, changes(&report)), (0, vec![]));
}
