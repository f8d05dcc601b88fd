//! However an argument is carried to a shell, the review says so. The chains come from fixed seeds.

mod carriers;

use std::collections::BTreeSet;

use carriers::{Carrier, Dialect, GO, PYTHON, TYPESCRIPT};
use serde_json::Value;

use crate::common::{list, text, try_report};

const SEEDS: std::ops::Range<u64> = 0..3;
const CHAINS_PER_SEED: usize = 30;
const LONGEST_CHAIN: usize = 5;

type Chain = Vec<&'static Carrier>;

#[test]
fn no_typescript_chain_is_silent() {
    check(&TYPESCRIPT);
}

#[test]
fn no_python_chain_is_silent() {
    check(&PYTHON);
}

#[test]
fn no_go_chain_is_silent() {
    check(&GO);
}

fn check(dialect: &Dialect) {
    let alone = dialect.carriers.iter().map(|carrier| vec![carrier]).collect();
    let random = SEEDS.map(|seed| random_chains(dialect, seed));
    let mut failures = Vec::new();
    for chains in std::iter::once(alone).chain(random) {
        let carrying = review(dialect, &chains, dialect.argument);
        let twins = review(dialect, &chains, "\"notes\"");
        for (number, chain) in chains.iter().enumerate() {
            let tool = format!("t{number}");
            let mut fail = |problem: &str| {
                let names: Vec<_> = chain.iter().map(|carrier| carrier.name).collect();
                failures.push(format!("{problem}: {}", names.join(" > ")));
            };
            let [Some(item), Some(_)] = [&carrying, &twins].map(|report| item(report, &tool))
            else {
                fail("the tool was not found");
                continue;
            };
            if !names_tool(injections(&carrying), &tool)
                && !names_tool(list(&carrying["gaps"]), &tool)
            {
                // The other tools' findings would hide what is decided on this one.
                let alone = || review(dialect, std::slice::from_ref(chain), dialect.argument);
                if list(&item["handoffs"]).is_empty() {
                    fail("silent");
                } else if alone()["verdict"]["decision"] == "adopt" {
                    fail("adopted with a hand-off");
                }
            }
            if names_tool(injections(&twins), &tool) {
                fail("a finding on a constant");
            }
        }
        assert_ne!(carrying["verdict"]["decision"], "adopt");
    }
    assert!(failures.is_empty(), "{} chains failed:\n{}", failures.len(), failures.join("\n"));
}

fn item<'r>(report: &'r Value, tool: &str) -> Option<&'r Value> {
    list(&report["surface"]).iter().find(|item| item["name"] == tool)
}

fn injections(report: &Value) -> impl Iterator<Item = &Value> {
    list(&report["findings"]).iter().filter(|it| text(&it["rule"]).ends_with("-injection"))
}

fn names_tool<'r>(entries: impl IntoIterator<Item = &'r Value>, tool: &str) -> bool {
    entries.into_iter().flat_map(|entry| list(&entry["tools"])).any(|name| name == tool)
}

fn random_chains(dialect: &Dialect, seed: u64) -> Vec<Chain> {
    let mut random = fastrand::Rng::with_seed(seed);
    let chain = |_| {
        let length = random.usize(2..=LONGEST_CHAIN);
        (0..length).filter_map(|_| random.choice(dialect.carriers)).collect()
    };
    (0..CHAINS_PER_SEED).map(chain).collect()
}

/// Reviews a server with a tool for each chain, which starts from this expression.
fn review(dialect: &Dialect, chains: &[Chain], start: &str) -> Value {
    let (mut declarations, mut tools) = (String::new(), String::new());
    for (number, chain) in chains.iter().enumerate() {
        let mut rest = dialect.sink.replace("$in", &format!("v{}", chain.len()));
        for (at, carrier) in chain.iter().enumerate().rev() {
            let fill = |template: &str| {
                let named = (template.replace("$in", &format!("v{at}")))
                    .replace("$out", &format!("v{}", at + 1))
                    .replace("$n", &format!("{number}_{at}"));
                nest(&named, &rest)
            };
            declarations += &fill(carrier.declarations);
            rest = fill(carrier.body);
        }
        let tool = dialect.tool.replace("$n", &number.to_string()).replace("$start", start);
        tools += &nest(&tool, &rest);
    }
    let source = dialect.server.replace("$declarations", &declarations).replace("$tools", &tools);
    let folder = tempfile::tempdir().expect("a folder is made");
    let path = folder.path().join(dialect.file);
    std::fs::write(&path, source).expect("the server is written");
    let report = try_report(&path).expect("the server is reviewed");
    let gaps: BTreeSet<_> = list(&report["gaps"]).iter().map(|gap| text(&gap["reason"])).collect();
    assert!(!gaps.iter().any(|reason| reason.contains("syntax")), "{gaps:?}");
    report
}

/// Puts the lines of `rest` in place of the line `$rest`, as far in as that is.
fn nest(template: &str, rest: &str) -> String {
    let lines = template.lines().flat_map(|line| match line.strip_suffix("$rest") {
        Some(indent) => rest.lines().map(|inner| format!("{indent}{inner}\n")).collect(),
        None => vec![format!("{line}\n")],
    });
    lines.collect()
}
