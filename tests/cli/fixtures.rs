//! Reviews every target under `tests/fixtures/`. The README there describes the comments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::common::{list, mcp_review, places, project_path, text, try_review};

/// The gap that `--offline` itself causes.
const OFFLINE_GAP: &str = "look-ups are turned off";

fn targets(root: &Path) -> Vec<PathBuf> {
    let filter = std::env::var("FIXTURE").unwrap_or_default();
    let targets: Vec<_> = (children(root).iter().flat_map(|family| children(family)))
        .filter(|target| target.extension().is_none_or(|extension| extension != "expect"))
        .filter(|target| relative(target, root).contains(&filter))
        .collect();
    assert!(!targets.is_empty(), "no fixture matches `{filter}`");
    targets
}

#[test]
fn reuse_changes_no_report_and_estimates_no_finding_or_hand_off() {
    let root = project_path("tests/fixtures");
    let deeds = |(report, code): &(Vec<u8>, Option<i32>)| {
        let report: serde_json::Value = serde_json::from_slice(report).unwrap_or_default();
        let tools = report["surface"].as_array().into_iter().flatten();
        (report["findings"].clone(), Vec::from_iter(tools.map(|it| it["handoffs"].clone())), *code)
    };
    let differences = |target: &PathBuf| {
        let review = |variable: Option<&str>| {
            let output = (mcp_review().envs(variable.map(|name| (name, "1"))))
                .arg(target)
                .args(["--offline", "--format", "json"])
                .output()
                .expect("it starts");
            (output.stdout, output.status.code())
        };
        let (usual, name) = (review(None), relative(target, &root));
        let (no_reuse, estimate) = ("MCP_REVIEW_NO_REUSE", "MCP_REVIEW_ESTIMATE");
        [
            (review(Some(no_reuse)) != usual).then(|| format!("{no_reuse}=1 {name}")),
            (deeds(&review(Some(estimate))) != deeds(&usual))
                .then(|| format!("{estimate}=1 {name}")),
        ]
    };
    let differing: Vec<_> = targets(&root).par_iter().flat_map(differences).flatten().collect();
    assert!(differing.is_empty(), "these give another report: {differing:?}");
}

#[test]
fn fixtures_give_what_their_comments_expect() {
    let root = project_path("tests/fixtures");
    let targets = targets(&root);

    let failures: Vec<String> = (targets.par_iter())
        .filter_map(|target| {
            let problems = match try_review(target) {
                Ok((report, exit)) => Expectations::of(target).check(&report, exit),
                Err(error) => vec![error],
            };
            let name = relative(target, &root);
            (!problems.is_empty()).then(|| format!("{name}\n    {}", problems.join("\n    ")))
        })
        .collect();
    let (failed, all) = (failures.len(), targets.len());
    assert!(failures.is_empty(), "{failed} of {all} fixtures failed:\n{}", failures.join("\n"));
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() && !path.is_symlink() {
        children(path).iter().flat_map(|child| files(child)).collect()
    } else {
        vec![path.to_owned()]
    }
}

fn relative(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

/// `path:line`.
fn place(location: &Value) -> String {
    format!("{}:{}", text(&location["path"]), location["line"])
}

fn collapsed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
struct Expectations {
    /// A place, and the words after `expect:`.
    findings: Vec<(String, String)>,
    guards: Vec<String>,
    names: BTreeMap<String, BTreeSet<String>>,
    descriptions: Vec<String>,
    /// Words, and whether the gap blocks.
    gaps: Vec<(String, bool)>,
    handoffs: Vec<String>,
    /// Words, and whether some finding must say them or none may.
    sayings: Vec<(String, bool)>,
    decision: Option<String>,
    powers: Vec<String>,
    controls: BTreeSet<String>,
    exit: Option<i32>,
    clean: bool,
    no_server: bool,
    strict_rules: BTreeSet<String>,
    malformed: Vec<String>,
}

impl Expectations {
    fn of(target: &Path) -> Self {
        let base = if target.is_dir() { target } else { target.parent().unwrap_or(target) };
        let mut sidecar = target.as_os_str().to_owned();
        sidecar.push(".expect");
        let mut expectations = Self::default();
        for file in files(target).into_iter().chain([sidecar.into()]) {
            let content = fs::read(&file).unwrap_or_default();
            expectations.read(&relative(&file, base), &String::from_utf8_lossy(&content));
        }
        expectations
    }

    fn read(&mut self, path: &str, content: &str) {
        for (line, source) in (1..).zip(content.lines()) {
            let source = source.trim_end().trim_end_matches("-->");
            let comments = ["// ", "# ", "<!-- "].into_iter().flat_map(|marker| {
                source.match_indices(marker).map(move |(at, _)| &source[at + marker.len()..])
            });
            for comment in comments {
                let (key, value) = comment.split_once(':').unwrap_or((comment, ""));
                self.add(key.trim(), value.trim(), path, line);
            }
        }
    }

    fn add(&mut self, key: &str, value: &str, path: &str, line: u32) {
        let words = value.split_whitespace().map(String::from);
        match key {
            "expect" => self.add_findings(&format!("{path}:{line}"), value),
            "expect-next" => self.add_findings(&format!("{path}:{}", line + 1), value),
            "expect-at" => {
                let (place, value) = value.split_once(' ').unwrap_or((value, ""));
                self.add_findings(place, value);
            }
            "expect-guard" => self.guards.push(format!("{path}:{line}")),
            "expect-tools" | "expect-resources" | "expect-prompts" | "expect-unlisted" => {
                self.names.entry(key.into()).or_default().extend(words);
            }
            "expect-description" => self.descriptions.push(value.into()),
            "expect-gap" => self.gaps.push((value.into(), false)),
            "expect-blocking-gap" => self.gaps.push((value.into(), true)),
            "expect-handoff" => self.handoffs.extend(words),
            "expect-clean" => self.clean = true,
            "expect-exit" if value.parse::<i32>().is_ok() => self.exit = value.parse().ok(),
            "expect-says" => self.sayings.push((value.into(), true)),
            "expect-never-says" => self.sayings.push((value.into(), false)),
            "expect-decision" => self.decision = Some(value.into()),
            "expect-powers" => self.powers.push(collapsed(value)),
            "expect-control" => {
                let (kind, values) = value.split_once(' ').unwrap_or((value, ""));
                self.controls.extend(values.split(", ").map(|value| format!("{kind} {value}")));
            }
            "expect-no-server" => self.no_server = true,
            "checks" => self.strict_rules.extend(words),
            _ if key.starts_with("expect-") => {
                self.malformed.push(format!("{path}:{line}: unknown comment `{key}`"));
            }
            _ => {}
        }
    }

    fn add_findings(&mut self, place: &str, value: &str) {
        for expectation in value.split(';') {
            self.strict_rules.extend(expectation.split_whitespace().next().map(String::from));
            self.findings.push((place.into(), collapsed(expectation)));
        }
    }

    /// Why these expectations could be met by a review that saw nothing.
    fn vagueness(&self) -> Option<&'static str> {
        let expects_trouble = !self.findings.is_empty() || !self.gaps.is_empty() || self.no_server;
        if self.clean && expects_trouble {
            Some("`expect-clean` contradicts the findings or gaps that are expected")
        } else if !self.clean && !expects_trouble && self.handoffs.is_empty() {
            Some("it expects no finding, gap or hand-off: say `expect-clean`")
        } else if self.clean && !self.names.contains_key("expect-tools") {
            Some("`expect-clean` needs `expect-tools`, or finding no tool would pass")
        } else {
            None
        }
    }

    fn check(&self, report: &Value, exit: Option<i32>) -> Vec<String> {
        let mut problems = self.malformed.clone();
        problems.extend(self.vagueness().map(String::from));
        let servers = list(&report["servers"]).len();
        if (servers == 0) != self.no_server {
            problems.push(format!("{servers} servers were found"));
        }
        let places = places(&report["findings"]);
        let matched = self.check_findings(&places, &mut problems);
        self.check_surface(report, &mut problems);
        self.check_gaps(list(&report["gaps"]), &mut problems);
        self.check_powers_and_controls(report, &mut problems);
        self.check_handoffs(list(&report["surface"]), &mut problems);
        let expected_exit = self.exit.unwrap_or_else(|| self.implied_exit(&matched));
        if exit != Some(expected_exit) {
            problems.push(format!("the exit code is {exit:?}, not {expected_exit}"));
        }

        let guards: Vec<_> = (list(&report["positive_observations"]).iter())
            .map(|observation| place(&observation["location"]))
            .collect();
        for guard in self.guards.iter().filter(|guard| !guards.contains(guard)) {
            problems.push(format!("{guard}: no guard was observed; there are {guards:?}"));
        }
        let said: Vec<_> = (places.iter())
            .flat_map(|it| list(&it["evidence"]).iter().chain([&it["title"], &it["missing_link"]]))
            .map(text)
            .collect();
        for (words, is_wanted) in &self.sayings {
            if said.iter().any(|sentence| sentence.contains(words)) != *is_wanted {
                problems
                    .push(format!("`{words}` is wanted: {is_wanted}; the findings say {said:?}"));
            }
        }
        let decision = text(&report["verdict"]["decision"]);
        if self.decision.as_ref().is_some_and(|expected| expected != decision) {
            problems.push(format!("the decision is {decision}"));
        }
        problems
    }

    fn check_powers_and_controls(&self, report: &Value, problems: &mut Vec<String>) {
        let powers_of = |tool: &Value| {
            let mark = |power: &Value| if power["basis"] == "declared" { "?" } else { "" };
            let powers = list(&tool["powers"])
                .iter()
                .map(|it| format!(" {}{}", text(&it["kind"]), mark(it)));
            format!("{} ={}", text(&tool["name"]), String::from_iter(powers))
        };
        let powers: Vec<_> = list(&report["surface"]).iter().map(powers_of).collect();
        for expected in self.powers.iter().filter(|it| !powers.contains(it)) {
            problems.push(format!("`{expected}` is not among {powers:?}"));
        }
        let controls: BTreeSet<_> = (list(&report["verdict"]["controls"]).iter())
            .map(|it| format!("{} {}", text(&it["kind"]), text(&it["value"])))
            .collect();
        if !self.controls.is_empty() && self.controls != controls {
            problems.push(format!("the controls are {controls:?}"));
        }
    }

    /// The exit code under the default gate, given the findings that were expected.
    fn implied_exit(&self, findings: &[&Value]) -> i32 {
        let fails = |finding: &&Value| {
            let weight = (text(&finding["severity"]), text(&finding["status"]));
            matches!(weight, ("critical", _) | ("high", "confirmed"))
        };
        if findings.iter().any(fails) {
            1
        } else if self.no_server || self.gaps.iter().any(|(_, blocks)| *blocks) {
            3
        } else {
            0
        }
    }

    fn check_gaps(&self, gaps: &[Value], problems: &mut Vec<String>) {
        let said = |gap: &Value| format!("{}: {}", text(&gap["path"]), text(&gap["reason"]));
        let kind = |blocks: bool| if blocks { "blocking gap" } else { "gap" };
        let fits = |gap: &Value, (words, blocks): &(String, bool)| {
            said(gap).contains(words) && (gap["blocking"] == true) == *blocks
        };
        for expected in self.gaps.iter().filter(|it| !gaps.iter().any(|gap| fits(gap, it))) {
            problems.push(format!("missing {}: {}", kind(expected.1), expected.0));
        }
        for gap in gaps.iter().filter(|gap| !self.gaps.iter().any(|it| fits(gap, it))) {
            let is_implied = said(gap).contains(OFFLINE_GAP)
                || (self.no_server && said(gap).contains("no MCP server was found"));
            if !is_implied {
                let (kind, line) = (kind(gap["blocking"] == true), &gap["line"]);
                problems.push(format!("unexpected {kind}: {} (line {line})", said(gap)));
            }
        }
    }

    fn check_handoffs(&self, surface: &[Value], problems: &mut Vec<String>) {
        let handoffs = surface.iter().flat_map(|item| list(&item["handoffs"]));
        let found: BTreeSet<_> = handoffs.map(|handoff| text(&handoff["api"])).collect();
        for api in self.handoffs.iter().filter(|api| !found.contains(api.as_str())) {
            problems.push(format!("nothing is handed off to `{api}`; there are {found:?}"));
        }
    }

    /// Returns the findings that were expected.
    fn check_findings<'r>(
        &self,
        findings: &'r [Value],
        problems: &mut Vec<String>,
    ) -> Vec<&'r Value> {
        let mut matched = Vec::new();
        let mut unmatched: Vec<_> = findings.iter().collect();
        // The most specific expectation chooses first.
        let mut expected: Vec<_> = self.findings.iter().collect();
        expected.sort_by_key(|(_, words)| std::cmp::Reverse(words.split(' ').count()));
        for (at, words) in expected {
            let is_it = |found: &&Value| place(&found["location"]) == *at && fits(found, words);
            match unmatched.iter().position(is_it) {
                Some(index) => matched.push(unmatched.remove(index)),
                None => problems.push(format!("{at}: missing {words}")),
            }
        }
        for finding in unmatched {
            let minor =
                finding["advice"] == true || matches!(text(&finding["severity"]), "low" | "info");
            if !minor || self.strict_rules.contains(text(&finding["rule"])) {
                problems.push(format!(
                    "{}: unexpected {} ({}) {}",
                    place(&finding["location"]),
                    words_of(finding).join(" "),
                    text(&finding["title"]),
                    text(&finding["missing_link"]),
                ));
            }
        }
        matched
    }

    fn check_surface(&self, report: &Value, problems: &mut Vec<String>) {
        for (key, expected) in &self.names {
            let kind = key.trim_start_matches("expect-").trim_end_matches('s');
            let section = if kind == "unlisted" { kind } else { "surface" };
            let found: BTreeSet<_> = (list(&report[section]).iter())
                .filter(|item| {
                    item["kind"] == kind || (section == kind && item["kind"] != "completion")
                })
                .map(|item| text(&item["name"]).to_owned())
                .collect();
            if found != *expected {
                let missing: Vec<_> = expected.difference(&found).collect();
                let extra: Vec<_> = found.difference(expected).collect();
                problems.push(format!("{key}: missing {missing:?}, extra {extra:?}"));
            }
        }
        for expectation in &self.descriptions {
            let (name, start) =
                expectation.split_once(" = ").unwrap_or((expectation, "(no ` = `)"));
            let found: Vec<_> = (list(&report["surface"]).iter())
                .filter(|item| item["name"] == name)
                .map(|item| collapsed(text(&item["description"])))
                .collect();
            if !found.iter().any(|description| description.starts_with(&collapsed(start))) {
                problems.push(format!("the description of {name} is {found:?}, not `{start}`"));
            }
        }
    }
}

/// The words that an expectation may use of this finding.
fn words_of(finding: &Value) -> Vec<String> {
    let mut words =
        ["rule", "status", "severity"].map(|key| text(&finding[key]).to_owned()).to_vec();
    words.extend((finding["by_design"] == true).then(|| "by-design".to_owned()));
    let tools: Vec<_> = list(&finding["tools"]).iter().map(text).collect();
    words.push(format!("tools={}", tools.join(",")));
    words
}

fn fits(finding: &Value, expectation: &str) -> bool {
    let actual = words_of(finding);
    let expected: Vec<_> = (expectation.split(' '))
        .map(|word| match word.strip_prefix("tools=") {
            Some(tools) => {
                let tools: BTreeSet<_> = tools.split(',').collect();
                format!("tools={}", Vec::from_iter(tools).join(","))
            }
            None => word.to_owned(),
        })
        .collect();
    expected.starts_with(&actual[..2])
        && expected.iter().all(|word| actual.contains(word))
        && expected.iter().any(|word| word == "by-design") == (finding["by_design"] == true)
}

#[test]
fn the_harness_notices_what_differs() {
    let finding = |rule: &str, severity: &str, line: u32| {
        json!({"rule": rule, "severity": severity, "status": "confirmed", "tools": ["a", "b"],
               "location": {"path": "a.py", "line": line}})
    };
    let findings = [finding("ssrf", "high", 1), finding("path-race", "low", 2)];
    let report = json!({"servers": [{}], "findings": findings});
    let problems = |source: &str| {
        let mut expectations = Expectations::default();
        expectations.read("a.py", source);
        expectations.check(&report, Some(1)).len()
    };
    assert_eq!(problems("get(url)  # expect: ssrf confirmed high tools=b,a"), 0);
    // With the finding unexpected, so is the exit code.
    assert_eq!(problems("get(url)"), 3);
    assert_eq!(problems("get(url)  # expect: ssrf candidate"), 3);
    assert_eq!(problems("get(url)  # expect: ssrf confirmed by-design"), 3);
    for wrong in [
        "checks: path-race",
        "expect-tools: a",
        "expect-guard",
        "expect-gap: x",
        "expect-says: x",
        "expect-tool: a",
        "expect-clean",
        "expect-handoff: lib:run",
        "expect-exit: 0",
        "expect-exit: none",
    ] {
        assert_eq!(problems(&format!("# expect: ssrf confirmed\n# {wrong}")), 1, "{wrong}");
    }
}

#[test]
fn the_harness_is_strict_about_gaps_and_exit_codes() {
    let surface = json!([{"kind": "tool", "name": "a", "handoffs": [{"api": "lib:run"}]}]);
    let passes = |source: &str, gaps: &Value, exit: i32| {
        let mut expectations = Expectations::default();
        expectations.read("a.py", source);
        let report = json!({"servers": [{}], "surface": surface, "gaps": gaps});
        expectations.check(&report, Some(exit)).is_empty()
    };
    let gap = |blocking: bool| json!([{"path": "a.py", "reason": "unread", "blocking": blocking}]);
    let (none, clean) = (json!([]), "# expect-clean\n# expect-tools: a");
    assert!(passes(clean, &none, 0));
    assert!(!passes(clean, &none, 3));
    assert!(!passes(clean, &gap(false), 0));
    assert!(!passes("", &none, 0));
    assert!(!passes("# expect-clean", &none, 0));
    assert!(!passes("# expect-tools: a", &none, 0));
    assert!(passes("# expect-handoff: lib:run", &none, 0));
    assert!(passes("# expect-gap: unread", &gap(false), 0));
    assert!(!passes("# expect-gap: unread", &gap(true), 3));
    assert!(passes("# expect-blocking-gap: unread", &gap(true), 3));
    assert!(!passes("# expect-blocking-gap: unread", &gap(true), 0));
    assert!(passes("# expect-blocking-gap: unread\n# expect-exit: 0", &gap(true), 0));
}
