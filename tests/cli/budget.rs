//! The bound on a whole review, made small. `bench/hostile.py` checks it at its real size.

use serde_json::Value;

use crate::common::{list, mcp_review, text};
use crate::project::{OPEN_PING, Project, Run, SAFE_PING, python_server, serious};

fn beside(server: &str, count: usize, name: &str, content: &str) -> Project {
    let project = Project::new();
    project.write("server.py", python_server(server));
    for n in 0..count {
        project.write(&name.replace('#', &n.to_string()), content.replace('#', &n.to_string()));
    }
    project
}

/// A function that takes steps and keeps nothing.
fn counting(turns: usize) -> String {
    format!("def count(n):\n    for a in [{}]:\n        n = n + a * 2 - 1\n", "1,".repeat(turns))
}

/// Functions from `f0` on, each of which calls the next twice.
fn doubling(depth: usize) -> String {
    let helper = |n| format!("def f{n}(a): f{0}(a + 'x'); f{0}(a + 'y')\n", n + 1);
    String::from_iter((0..depth).map(helper)) + &format!("def f{depth}(a): pass\n")
}

/// The paths of the gaps that block for want of one account.
fn left_out<'r>(report: &'r Value, account: &str) -> Vec<&'r str> {
    let words = format!("budget for {account} ran out");
    let is_it = |gap: &&Value| text(&gap["reason"]).ends_with(&words) && gap["blocking"] == true;
    list(&report["gaps"]).iter().filter(is_it).map(|gap| text(&gap["path"])).collect()
}

#[test]
fn files_past_the_budget_are_named_and_the_flaw_before_it_is_reported() {
    let errors = format!("def f():\n    a()\n{}    b()\n", "    ;\n".repeat(200));
    let prose = "The agent reads the notes of the day. ".repeat(100);
    let keys: String =
        (0..9).map(|n| format!("ghp_a8Xk3Zq9Lm2Vb7Nc4Rt6Yh1Uw5Pd0Sf{n}G#jK8\n")).collect();
    for (account, name, content) in [
        ("parsing", "part#.py", &*errors),
        ("memory", "part#.py", &format!("x = '{}'", "a".repeat(20_000))),
        ("manifests", "p#/package.json", &format!(r#"{{"files": [{}1]}}"#, "1,".repeat(200))),
        ("prose", "notes#.md", &prose),
        ("secrets", "keys#.txt", &keys),
    ] {
        let project = beside(OPEN_PING, 30, name, content);
        let (code, report) = project.report(". --budget 0.001");
        assert!(
            code == 1 && serious(&report["findings"]).contains(&"command-injection"),
            "{account}"
        );
        let (start, paths) = (&name[..name.find('#').unwrap()], left_out(&report, account));
        assert!(paths.iter().any(|it| it.starts_with(start)), "{account}: {}", report["gaps"]);
        assert!(paths.len() <= 11, "{account}");
        assert_eq!(left_out(&project.report(".").1, account), [""; 0]);
    }
}

#[test]
fn a_review_that_is_cut_short_is_incomplete_and_the_same_on_any_number_of_threads() {
    let project = beside(SAFE_PING, 60, "part#.py", &"a(b, c)\n".repeat(100));
    let on = |threads| {
        let mut command = mcp_review();
        command.arg(project.path()).args(["--offline", "--budget=0.001", "--format=json"]);
        let run = Run::of(command.env("RAYON_NUM_THREADS", threads));
        (run.code, run.stdout)
    };
    assert_eq!((on("1").0, on("1")), (3, on("6")));
    assert_eq!(project.run(".").code, 0);
}

#[test]
fn evaluations_share_one_budget() {
    let calls = |tool| String::from_iter((0..40).map(|n| format!("    count({tool}.{n:02})\n")));
    let tools = (0..5).map(|n| format!("@server.tool()\ndef t{n}():\n{}", calls(n)));
    let server = format!("{OPEN_PING}{}{}", counting(100), String::from_iter(tools));
    let project = beside(&server, 0, "", "");
    let (code, report) = project.report(". --budget 0.001");
    assert_eq!((code, left_out(&report, "evaluation")), (1, vec!["."]), "{}", report["gaps"]);
}

#[test]
fn estimates_are_a_gap_that_a_larger_budget_closes() {
    let review = |depth: usize, arguments| {
        let tool = "@server.tool()\ndef t(a: str):\n    f0(a)\n";
        let project = beside(&(doubling(depth) + tool), 0, "", "");
        let report = project.report(arguments).1;
        let is_it = |gap: &Value| text(&gap["reason"]).contains("were estimated");
        (list(&report["gaps"]).iter().any(is_it), report["surface"][0]["traced_in_full"] == true)
    };
    assert_eq!(review(8, "."), (false, true));
    assert_eq!(review(16, "."), (true, false));
    assert_eq!(review(16, ". --budget 8"), (false, true));
}

#[test]
fn a_sink_and_a_store_are_found_behind_code_that_uses_up_a_handlers_steps() {
    let tools = "saved = []
@server.tool()
def later():
    for line in saved: os.system(line)
@server.tool()
def slow(a: str):
    f0(a)
    os.system(a)
    saved.append(a)";
    let report = beside(&(doubling(16) + tools), 0, "", "").report(". --budget 0.005").1;
    assert!(report["gaps"].to_string().contains("evaluation reached a limit"));
    let reaches = |tool: &Value| !list(&tool["inputs_reaching_sinks"]).is_empty();
    assert_eq!(list(&report["surface"]).iter().filter(|it| reaches(it)).count(), 2);
}

#[test]
fn calls_that_a_long_start_up_leaves_out_are_a_gap() {
    let has_gap = |calls: usize| {
        let calls = (0..calls).map(|n| format!("count({n})\n"));
        let server = format!("from counts import count\n{}{SAFE_PING}", String::from_iter(calls));
        let report = beside(&server, 1, "counts.py", &counting(400)).report(".").1;
        list(&report["gaps"]).iter().any(|gap| text(&gap["reason"]).contains("were left out"))
    };
    assert_eq!((has_gap(10), has_gap(500)), (false, true));
}

#[test]
fn strings_that_an_evaluation_keeps_are_weighed() {
    let grow = format!("s = 'abcd'\n{}", "s = s + s\n".repeat(17));
    let with = |count| {
        let copies = (0..count).map(|n| format!("v{n} = s + '{n}'\n"));
        let project = beside(&format!("{SAFE_PING}{grow}{}", String::from_iter(copies)), 0, "", "");
        project.report(". --budget 0.1")
    };
    let (code, report) = with(200);
    assert_eq!((code, left_out(&report, "memory")), (3, vec!["."]));
    assert_eq!(report["surface"][0]["traced_in_full"], true);
    assert_eq!(with(20).0, 0);
}

#[test]
fn a_flood_of_findings_hides_no_worse_one() {
    let keys: String =
        (10..50).map(|n| format!("ghp_a8Xk3Zq9Lm2Vb7Nc4Rt6Yh1Uw5Pd0Sf{n}GjK8\n")).collect();
    let (code, report) = beside(OPEN_PING, 1, "keys.txt", &keys).report(". --budget 0.001");
    assert_eq!((code, text(&report["findings"][0]["rule"])), (1, "command-injection"));
    assert!(left_out(&report, "the report").contains(&"keys.txt"));
}
