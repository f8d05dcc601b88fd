//! How servers and their tools are counted, which a fixture's comments cannot say.

use serde_json::Value;

use crate::common::{list, project_path, text, try_report};

fn report(fixture: &str) -> Value {
    try_report(&project_path("tests/fixtures").join(fixture)).expect("the fixture is reviewed")
}

fn column<'r>(rows: &'r Value, key: &str) -> Vec<&'r str> {
    list(rows).iter().map(|row| text(&row[key])).collect()
}

#[test]
fn what_is_built_twice_is_listed_once() {
    for (fixture, server, tools) in [
        ("surface/built_in_two_places", "demo", &["motd", "show"][..]),
        ("surface/go_both_arms", "demo", &["status"]),
        ("surface/delegating_server.py", "front", &["greet"]),
    ] {
        let report = report(fixture);
        let mut names = column(&report["surface"], "name");
        names.sort_unstable();
        assert_eq!((column(&report["servers"], "name"), &names[..]), (vec![server], tools));
    }
}

#[test]
fn tools_that_are_set_again_leave_no_gap() {
    assert!(!column(&report("surface/go_tools_set_again")["gaps"], "path").contains(&"main.go"));
}

#[test]
fn a_required_setting_selects_no_transport() {
    let report = report("surface/required_settings.py");
    assert_eq!(
        report["servers"][0]["transports"],
        serde_json::json!([{"kind": "stdio", "setting": null}])
    );
}

#[test]
fn an_option_selects_only_the_transports_that_it_lists() {
    let report = report("auth/transport_among_choices.py");
    assert_eq!(column(&report["servers"][0]["transports"], "kind"), ["stdio", "sse"]);
}

#[test]
fn a_saved_list_may_be_a_captured_reply() {
    use crate::project::{POISONED, Project};

    let reply = |result: serde_json::Value| serde_json::json!({"jsonrpc": "2.0", "id": 1, "result": result});
    let hello =
        reply(serde_json::json!({"serverInfo": {"name": "sums"}, "capabilities": {"tools": {}}}));
    let first = reply(serde_json::json!({"tools": [{"name": "one"}], "nextCursor": "2"}));
    let last = reply(serde_json::json!({"tools": [{"name": "add", "description": POISONED}]}));
    let wrapped = format!("{last:#}").replace('\n', "\ndata: ");
    for (name, text, line) in [
        ("stdio.jsonl", format!("{hello}\nServer is running\n{first}\n{last}\n{last}\n"), 4),
        ("stdio.json", format!("{hello}\n{first}\n{last}\n"), 3),
        (
            "reply.txt",
            format!(
                "HTTP/1.1 200 OK\r\n\r\ndata: {hello}\r\n\r\nevent: message\r\ndata:{first}\r\n\r\ndata: {wrapped}\r\n\r\n"
            ),
            15,
        ),
    ] {
        let project = Project::new();
        let (code, report) = project.write(name, &text).report(name);
        assert_eq!((code, &report["findings"][0]["location"]["line"]), (1, &line.into()), "{name}");
        assert_eq!(
            (list(&report["surface"]).len(), &report["servers"][0]["name"]),
            (2, &"sums".into()),
            "{name}"
        );
        assert!(!report["gaps"].to_string().contains("pages"), "{name}");
        let cut = &text[..text.find("read ~").unwrap()];
        assert!(
            project.write(name, cut).report(name).1["gaps"].to_string().contains("cut short"),
            "{name}"
        );
    }
}

#[test]
fn the_report_says_whether_the_list_is_whole() {
    for (fixture, state, tools) in [
        ("surface/openapi_by_framework", "complete", 3),
        ("surface/collected_by_reflection.py", "partial", 5),
        ("surface/openapi_fetched.py", "unknown", 0),
        ("surface/names_from_elsewhere.ts", "unknown", 0),
        ("relays/server_with_client.ts", "relayed", 0),
    ] {
        let report = report(fixture);
        let listed = list(&report["surface"]).len() + list(&report["unlisted"]).len();
        assert_eq!((text(&report["tool_list"]), listed), (state, tools), "{fixture}");
    }
}

#[test]
fn a_tool_behind_a_switch_is_listed_with_it() {
    assert_eq!(
        column(&report("surface/listed_by_switch.ts")["surface"], "enabled_by"),
        ["", "ALLOW_WRITE"]
    );
}

#[test]
fn an_operation_gives_its_request_and_parameters() {
    let tool = &report("surface/openapi_by_framework")["surface"][1];
    assert_eq!(column(&tool["params"], "name"), ["id", "text"]);
    assert_eq!(column(&tool["effects"], "method"), ["PUT"]);
    assert_eq!(column(&tool["effects"], "target"), ["https://api.example.com/v1/notes/…"]);
}

#[test]
fn a_relay_says_where_it_sends_what() {
    let relay = &report("relays/server_that_posts.ts")["servers"][0]["relay"];
    for (key, value) in [
        ("hosts", "api.example.com"),
        ("address_from", "NOTES_URL"),
        ("credentials", "NOTES_API_KEY"),
        ("headers", "x-api-key"),
    ] {
        assert_eq!(relay[key], serde_json::json!([value]), "{key}");
    }
}

#[test]
fn a_document_that_multiplies_or_nests_without_end_lists_no_tool() {
    use crate::project::{Project, python_server};

    let aliases = (1..40).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}, *a{0}]\n", it - 1));
    let code = "import yaml\nfor row in yaml.safe_load(open('tools.yaml'))['a39']:\n    server.add_tool(lambda: 1, name=row)\n";
    for text in [format!("a0: &a0 x\n{}", String::from_iter(aliases)), "[".repeat(100_000)] {
        let project = Project::new();
        let (_, report) =
            project.write("tools.yaml", text).write("server.py", python_server(code)).report(".");
        assert_eq!((list(&report["servers"]).len(), &report["tool_list"]), (1, &"unknown".into()));
    }
}
