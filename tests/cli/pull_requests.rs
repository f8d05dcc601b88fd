//! What the author of a change is told.

use crate::common::{list, text};
use crate::project::{OPEN_PING, Project, SAFE_PING, python_server};

fn words(output: &str) -> String {
    output.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_gate_comes_first_and_a_passing_change_is_brief() {
    let project = Project::new();
    project.write("server.py", python_server(OPEN_PING)).release("v1");
    project.write("server.py", python_server(&format!("{OPEN_PING}    return 'done'")));
    for format in ["terminal", "markdown", "github", "summary"] {
        let report = project.run(&format!(". --since v1 -f {format}")).stdout;
        assert!(report.lines().take(3).any(|line| line.contains("Gate passed")), "{report}");
        assert!(!report.contains("do not adopt") && report.lines().count() < 45, "{report}");
    }
    assert!(project.run(". --since v1").stdout.contains("code changed (`ping`)"));
    assert!(project.run(". --since v1 -v").stdout.contains("do not adopt"));
    project.write("server.py", python_server(&format!("{OPEN_PING}    eval(host)")));
    assert!(project.run(". --since v1").stdout.starts_with("Gate failed: 1 new finding"));
}

#[test]
fn an_annotation_is_on_a_line_that_the_change_touched() {
    let tool = |body: &str| {
        python_server(&format!(
            "from shell import run\n\n@server.tool()\ndef ping(host: str):\n{body}"
        ))
    };
    let checked =
        "    if not host.isalnum():\n        raise ValueError()\n    print(1)\n    run(host)";
    for (old, new, line) in [
        ("    print(1)\n    run('a')", "    print(1)\n    run(host)", 12),
        (checked, "    print(1)\n    run(host)", 11),
    ] {
        let project = Project::new();
        project.write("shell.py", "import os\n\ndef run(host):\n    os.system('ping ' + host)\n");
        project.write("server.py", tool(old)).release("v1");
        let report = project.write("server.py", tool(new)).run(". --since v1 -f github").stdout;
        assert!(
            report.contains(&format!("::error file=server.py,line={line},"))
                && report.contains("shell.py:4"),
            "{report}"
        );
    }
}

#[test]
fn a_change_that_edits_the_gates_own_files_is_told_so() {
    let project = Project::new();
    project
        .write("net/server.py", python_server(SAFE_PING))
        .write("team.toml", "version = 1")
        .run("net -o base.json");
    project.run("pin net -o pin.toml");
    project.release("v1");
    let said = |flags: &str| {
        let run = project.run(&format!("net --since v1 {flags}"));
        (run.code, words(&run.stdout))
    };
    project
        .write(
            "net/server.py",
            python_server(&SAFE_PING.replace("tool()", "tool(description='Pings.')")),
        )
        .run("pin net -o pin.toml");
    let (code, report) = said("--pinned pin.toml");
    assert!(
        code == 0
            && report.contains("edits the pin `pin.toml`. That lets through high `pin-drift`"),
        "{report}"
    );

    project.write("net/server.py", python_server(OPEN_PING));
    assert!(!said("--config team.toml --baseline base.json").1.contains("This change itself"));
    project.write("team.toml", "version = 1\nfail_on = 'never'").run("net -o base.json");
    project.write(
        "net/server.py",
        python_server(
            &OPEN_PING.replace("}')", "}')  # mcp-review: ignore command-injection -- fine"),
        ),
    );
    for (flags, start) in [
        ("--config team.toml", "edits the config `team.toml`. That lets through"),
        ("--baseline base.json", "edits the baseline `base.json`. That lets through"),
        ("--trust-target", "A suppression comment lets through what this change brings:"),
    ] {
        let (code, report) = said(flags);
        assert!(
            code == 0 && report.contains(&format!("{start} critical `command-injection`")),
            "{report}"
        );
    }
}

#[test]
fn the_entry_that_is_shown_accepts_its_finding() {
    let project = Project::new();
    project.write("net/server.py", python_server(OPEN_PING));
    let print = project.report("net").1["findings"][0]["fingerprint"].clone();
    for format in ["terminal", "markdown"] {
        let report = project.run(&format!("net -f {format}")).stdout;
        let entry: Vec<_> =
            report.lines().skip_while(|it| it.trim() != "[[accept]]").take(4).collect();
        project.write("team.toml", format!("version = 1\n{}", entry.join("\n")));
        assert_eq!(project.run("net --config team.toml").code, 0, "{report}");
    }
    assert!(
        ["html", "github"]
            .iter()
            .all(|it| project.run(&format!("net -f {it}")).stdout.contains(text(&print)))
    );
}

#[test]
fn an_idle_acceptance_and_a_stale_baseline_are_reported() {
    let project = Project::new();
    let accept = |rule, more| format!("[[accept]]\nrule = '{rule}'\nreason = 'x'\n{more}\n");
    project.write(
        "team.toml",
        [
            "version = 1\n",
            &accept("ssrf", ""),
            &accept("command-injection", "expires = 2020-01-01"),
        ]
        .concat(),
    );
    project.write("net/server.py", python_server(OPEN_PING)).run("net -o base.json");
    project.release("v1");
    for line in ["net", "net --since v1", "net net --since v1"] {
        let run = project.run(&format!("{line} --config team.toml"));
        let said = words(&run.stdout) + &run.stderr;
        assert!(
            said.contains("`ssrf` matches no finding")
                && said.contains("`command-injection` has expired"),
            "{said}"
        );
    }
    assert_eq!(list(&project.report("net --baseline base.json").1["notes"]).len(), 0);
    let report = words(
        &project
            .write("net/server.py", python_server(SAFE_PING))
            .run("net --baseline base.json")
            .stdout,
    );
    assert!(report.contains("no longer found: critical `command-injection`"), "{report}");
}

#[test]
fn a_hook_runs_on_the_first_commit_and_leaves_ignored_files_alone() {
    let token = ["ghp", "R8kq2LmZx7Vn4TbW9cYd3HsJ6PfA1uGe5NoK"].join("_");
    let project = Project::new();
    project.git(&["init", "--quiet"]);
    project
        .write(".gitignore", ".env\nlocal.py\nscratch/\n")
        .write(".env", format!("TOKEN={token}\n"));
    project
        .write("local.py", format!("TOKEN = '{token}'\n"))
        .write("scratch/a.py", python_server(OPEN_PING));
    let gate = || project.run(". --since HEAD").code;
    project.write("server.py", python_server(OPEN_PING));
    assert_eq!(gate(), 1);
    project.write("server.py", python_server(&format!("import local\n{SAFE_PING}")));
    assert_eq!(gate(), 0);
    project.release("v1");
    assert_eq!((gate(), project.run(".").code), (0, 1));
    project.git(&["add", "--force", ".env"]);
    assert_eq!(gate(), 1);
}
