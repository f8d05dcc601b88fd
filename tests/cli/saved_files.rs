//! Configs, pins, baselines and templates. `tests/frozen/` holds one of each format as released; never edit them.

use serde_json::json;

use crate::common::{list, project_path, text};
use crate::project::{HONEST, POISONED, Project, serious};

const ACCEPT: &str = "version = 1\n[[accept]]\nrule = 'tool-poisoning'\nreason = 'a test double'\n";

#[test]
fn every_format_and_the_exit_code_agree_on_an_accepted_finding() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED).write("team.toml", ACCEPT);
    let (code, report) = project.report("tools.json --config team.toml");
    assert_eq!((code, serious(&report["findings"])), (0, vec![]));
    assert_eq!(report["accepted"][0]["accepted_because"], "a test double");
    for format in ["terminal", "markdown", "html", "github", "summary"] {
        let run = project.run(&format!("tools.json --config team.toml --format {format}"));
        assert!(run.code == 0 && run.stdout.contains("; 1 accepted."), "{format}: {}", run.stdout);
        assert!(!run.stdout.contains("::error") && !run.stdout.contains("1 critical"), "{format}");
    }
    let sarif = project.run("tools.json --config team.toml --format sarif").stdout;
    assert!(sarif.contains("\"accepted\": 1") && !sarif.contains("tool-poisoning"));
}

#[test]
fn a_config_sets_aside_only_what_it_names() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED);
    let print = project.report("tools.json").1["findings"][0]["fingerprint"].clone();
    for (config, code) in [
        (format!("{ACCEPT}tool = 'add'\npath = '*.json'\nexpires = 2999-01-01"), 0),
        (format!("{ACCEPT}fingerprint = {print}"), 0),
        (format!("{ACCEPT}fingerprint = 'another'"), 1),
        (format!("{ACCEPT}tool = 'another'"), 1),
        (format!("{ACCEPT}path = 'src'"), 1),
        (format!("{ACCEPT}expires = 2020-01-01"), 1),
        ("version = 1\ndisable = ['tool-poisoning']".into(), 0),
        ("version = 1\nexclude = ['tools.*']".into(), 0),
        ("version = 1\nfail_on = 'never'".into(), 0),
    ] {
        let run = project.write("team.toml", &config).run("tools.json --config team.toml");
        assert_eq!(run.code, code, "{config}\n{}", run.stderr);
        assert_eq!(run.stdout.contains("ended on 2020-01-01"), config.contains("2020"));
    }
    assert_eq!(project.run("tools.json --config team.toml --fail-on high").code, 1);
}

#[test]
fn a_pin_fails_on_any_drift() {
    let project = Project::new();
    assert_eq!(project.tool_list("tools.json", HONEST).run("pin tools.json -o pin.toml").code, 0);
    assert_eq!(project.run("tools.json --pinned pin.toml").code, 0);
    let (code, report) =
        project.tool_list("tools.json", "Sums.").report("tools.json --pinned pin.toml");
    assert_eq!((code, serious(&report["findings"])), (1, vec!["pin-drift"]));
    assert!(text(&report["findings"][0]["evidence"][0]).contains(HONEST));
}

#[test]
fn a_baseline_passes_the_gate_but_not_the_decision() {
    let project = Project::new();
    project.tool_list("tools.json", POISONED).run("tools.json -o base.json");
    // This is how PowerShell's `>` would have saved it.
    let wide = format!("\u{FEFF}{}", project.read("base.json").replace('\n', "\r\n"));
    project.write("wide.json", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.tool_list("moved/renamed.json", POISONED);
    for baseline in ["base.json", "wide.json"] {
        let (code, report) = project.report(&format!("moved/renamed.json --baseline {baseline}"));
        assert_eq!((code, serious(&report["known"])), (0, vec!["tool-poisoning"]));
        assert_eq!(report["verdict"]["decision"], "do-not-adopt");
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let project = Project::new();
    project
        .tool_list("tools.json", HONEST)
        .write("newer.toml", "version = 99")
        .write("cut", "{\"sche");
    project.write("newer.json", json!({"schema_version": 2}).to_string());
    for (flag, newer) in
        [("config", "newer.toml"), ("pinned", "newer.toml"), ("baseline", "newer.json")]
    {
        project.run(&format!("tools.json --{flag} {newer}")).is_refused("upgrade mcp-review");
        project.run(&format!("tools.json --{flag} cut")).is_refused("cannot use the");
        project.run(&format!("tools.json --{flag} absent")).is_refused("cannot read absent");
    }
}

#[test]
fn the_frozen_samples_keep_their_meaning() {
    let project = Project::new();
    for name in [
        "server.py",
        "config-v1.toml",
        "pin-v1.toml",
        "pin-v2.toml",
        "pin-v3.toml",
        "baseline-v1.json",
        "template-v1.md.j2",
    ] {
        project.write(name, std::fs::read(project_path("tests/frozen").join(name)).unwrap());
    }
    for pin in ["pin-v1.toml", "pin-v2.toml", "pin-v3.toml"] {
        let (code, report) =
            project.report(&format!("server.py --pinned {pin} --baseline baseline-v1.json"));
        assert_eq!((code, serious(&report["known"])), (0, vec!["command-injection"]));
        assert!(list(&report["comparisons"][0]["changes"]).is_empty(), "{pin}");
    }
    let (code, report) = project.report("server.py --config config-v1.toml");
    assert_eq!((code, serious(&report["findings"])), (1, vec!["unapproved-host"]));
    assert_eq!(serious(&report["accepted"]), ["command-injection"]);
    let page = project.run("server.py --template template-v1.md.j2").stdout;
    assert!(
        page.contains("The decision is **do not adopt**") && page.contains("MCP-001"),
        "{page}"
    );
}

#[test]
fn a_team_declares_its_own_sink_and_sanitiser() {
    let project = Project::new();
    let server = |body: &str| {
        format!(
            "import acme\nfrom mcp.server.fastmcp import FastMCP\nserver = FastMCP('a')\n\
             @server.tool()\ndef ping(host: str):\n    {body}\nserver.run()\n"
        )
    };
    project.write("raw.py", server("acme.launch('ping ' + host)"));
    project.write("quoted.py", server("acme.launch('ping ' + acme.quote(host))"));
    project.write("team.toml", "version = 1\n[[library]]\nlanguage = 'python'\nmodels = [\
        { api = 'acme:launch', sink = 'shell', at = '0' }, { api = 'acme:quote', clears = 'shell' }]");
    assert_eq!(project.run("raw.py").code, 0);
    assert_eq!(
        serious(&project.report("raw.py --config team.toml").1["findings"]),
        ["command-injection"]
    );
    assert_eq!(project.run("quoted.py --config team.toml").code, 0);
}
