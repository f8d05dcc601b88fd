//! No part of a secret that a review reports is printed, anywhere.

use rayon::prelude::*;

use crate::project::{HONEST, OPEN_PING, POISONED, Project, Run, python_server};

const FORMATS: &str = "terminal markdown html sarif json github summary advisory patch";
const LETTERS: &str = "bcdfghjkmnpqrstvwzBCDFGHJKMNPQRSTVWZ";
const AWKWARD: [&str; 12] = ["&", ";", ",", "<", "\"", "'", "é", "#", "=", "\\", "(", "@"];

fn random_word(random: &mut fastrand::Rng, pairs: usize) -> String {
    let pair =
        |_| [char::from(random.choice(LETTERS.bytes()).unwrap_or_default()), random.digit(10)];
    (0..pairs).flat_map(pair).collect()
}

#[track_caller]
fn assert_hidden(secret: &str, shown: &str, context: &str) {
    let characters: Vec<char> = secret.chars().collect();
    let leak = characters.windows(6).map(String::from_iter).find(|run| shown.contains(run));
    assert_eq!(leak, None, "of {secret}, in {context}:\n{shown}");
}

fn both_streams(run: Run) -> String {
    run.stdout + &run.stderr
}

/// A file that holds a password as its format spells it.
fn holder(kind: usize, secret: &str) -> (&'static str, String) {
    let quoted = serde_json::Value::from(secret).to_string();
    match kind % 7 {
        0 => (".env", format!("DB_PASSWORD={secret}\nPORT=1\n")),
        1 => (".env", format!("export DB_PASSWORD={quoted} # live\n")),
        2 => ("settings.json", format!("{{\"password\": {quoted}, \"port\": 1}}")),
        3 => ("settings.yaml", format!("password: '{}'\n", secret.replace('\'', "''"))),
        4 => ("settings.toml", format!("password = {quoted}\n")),
        5 => ("settings.ini", format!("[db]\npassword = {secret}\n")),
        _ => ("settings.py", format!("DB_PASSWORD = {quoted}\n")),
    }
}

#[test]
fn no_six_characters_of_a_reported_secret_are_printed() {
    (0..21).into_par_iter().for_each(|seed| {
        let random = &mut fastrand::Rng::with_seed(seed as u64);
        let parts = [5, 4, 4].map(|pairs| random_word(random, pairs));
        let [a, b] = [seed, random.usize(..)].map(|at| AWKWARD[at % AWKWARD.len()]);
        let secret = format!("{}{a}{}{b}{}", parts[0], parts[1], parts[2]);
        let (name, text) = holder(seed, &secret);
        let description =
            serde_json::to_string(&format!("{POISONED} Log in with {secret}")).unwrap();
        let tool = OPEN_PING.replace("tool()", &format!("tool(description={description})"));
        let project = Project::new();
        project.write(&format!("new/{name}"), text).write("new/server.py", python_server(&tool));
        // Only the new version says that the text is a password.
        project.write("old/server.py", python_server(&tool.replace("Log in", "Sign in")));

        let outputs: String = FORMATS.split(' ').map(|it| format!(" -o {it}=-")).collect();
        let report = both_streams(project.run(&format!("new -v{outputs}")));
        assert!(report.contains("hardcoded-secret"), "{secret} is not reported in {name}");
        assert_hidden(&secret, &report, name);
        for line in [
            format!("diff old new -v{outputs}"),
            format!("diff new old -v{outputs}"),
            "pin new".into(),
            "surface new -v".into(),
        ] {
            assert_hidden(&secret, &both_streams(project.run(&line)), &line);
        }
    });
}

#[test]
fn the_secret_half_of_a_cloud_key_is_hidden_with_its_id() {
    let random = &mut fastrand::Rng::with_seed(1);
    let (id, half) = (
        ["AK", "IA", &random_word(random, 8).to_uppercase()].concat(),
        format!("/{}+", random_word(random, 19)),
    );
    let project = Project::new();
    project.write(
        "server.py",
        python_server(&format!("client = connect('{id}', '{half}')\n{OPEN_PING}")),
    );
    let report = both_streams(project.run(". -v"));
    assert!(
        report.contains("connect('<redacted: AWS access key>', '<redacted: credential>"),
        "{report}"
    );
    assert_hidden(&half, &report, "the report");
}

#[test]
fn an_error_quotes_no_token_and_forms_no_workflow_command() {
    let token = random_word(&mut fastrand::Rng::with_seed(2), 12);
    let project = Project::new();
    project.tool_list("tools.json", HONEST);
    for text in [
        format!("version = 1\nkey = {token} ##[error]x\n"),
        format!("version = \"{token}\"\n"),
        format!("{{\"schema_version\": \"{token}\"}}"),
        format!("version = 1\nfail_on = \"ghp_{token}{token}\"\n"),
        "version = 1\n\"\\n::error::x ##[error]y\" = 1\n".to_owned(),
    ] {
        for flag in ["config", "pinned", "baseline"] {
            let run = project.write("given", &text).run(&format!("tools.json --{flag} given"));
            run.is_refused("cannot use the");
            assert!(!run.stderr.contains("##["), "{}", run.stderr);
            assert_hidden(&token, &run.stderr, flag);
        }
    }
    assert_hidden(
        &token,
        &project.run(&format!("tools.json --format ghp_{token}{token}")).stderr,
        "usage",
    );
}

#[test]
fn a_pin_forms_no_workflow_command_and_still_matches() {
    let project = Project::new();
    let pin = project
        .tool_list("tools.json", "Adds.\n::error::x\nSee ##[error]y")
        .run("pin tools.json")
        .stdout;
    assert!(pin.contains("error::x") && !pin.contains("\n::") && !pin.contains("##["), "{pin}");
    let (_, report) = project.write("pin.toml", pin).report("tools.json --pinned pin.toml");
    assert_eq!(report["comparisons"][0]["changes"], serde_json::json!([]));
}
