//! Rendering, on facts built by hand so that the snapshots do not move with the analysis.

use clap::ValueEnum;
use unicode_width::UnicodeWidthStr;

use super::{Format, Style, render};
use crate::facts::Step;
use crate::finding::Finding;
use crate::review::Review;
use crate::review::sample::Sample;
use crate::severity::Severity;

fn text(review: &Review, format: Format) -> String {
    let text = render(review, format, Style::default()).unwrap();
    let text = text.replace(env!("CARGO_PKG_VERSION"), "VERSION");
    match format {
        Format::Terminal => anstream::adapter::strip_str(&text).to_string(),
        _ => text,
    }
}

#[test]
fn each_format_matches_its_snapshot() {
    let review = Sample::flawed().review();
    for &format in Format::value_variants() {
        insta::assert_snapshot!(format!("{format:?}").to_lowercase(), text(&review, format));
    }
}

#[test]
fn a_flaw_on_many_lines_is_told_once_and_no_line_is_lost() {
    let mut sample = Sample::clean();
    for code in ["ping(host)", "readFile(", "fetch("] {
        let title = "Certificates are not verified";
        let finding =
            Finding::new("tls-verification-off", Severity::Medium, sample.find(code), title);
        sample.results.findings.push(finding);
    }
    let review = sample.review();
    for format in [Format::Terminal, Format::Markdown, Format::Advisory] {
        let report = text(&review, format);
        assert_eq!(report.matches("Someone on the network").count(), 1, "{report}");
        for line in [3, 7, 10] {
            assert!(report.contains(&format!("src/index.ts:{line}")), "{report}");
        }
    }
}

#[test]
fn the_terminal_folds_a_long_run_of_calls_unless_it_is_verbose() {
    let mut sample = Sample::flawed();
    let calls = [("checker.accepts", "a"), ("readFile(", "b"), ("fetch(", "c")]
        .map(|(code, name)| Step { span: sample.find(code), note: format!("passed to `{name}`") });
    sample.results.findings[1].trace.splice(1..2, calls);
    let review = sample.review();
    assert!(text(&review, Format::Terminal).contains("passed to `a` → `b` → `c`"));
    let verbose = render(&review, Format::Terminal, Style { verbose: true, ..Style::default() });
    assert!(verbose.unwrap().contains("passed to `b`"));
}

const HOSTILE: &str = "\u{1b}[2J\u{202E}\r\n::error::x ##[error]y [click](https://example.com/a) \
    <script>z</script> `` ` | {0} ![i](www.example.com) @team %0A\n# Heading";

/// The hostile text in every field that the target controls.
fn hostile() -> Review {
    let mut sample = Sample::flawed();
    let span = sample.add_file(&format!("{HOSTILE}.ts"), HOSTILE);
    let server = &mut sample.analysis.servers[0];
    server.name = Some(HOSTILE.into());
    server.items[0].name = HOSTILE.into();
    server.items[0].description.as_mut().unwrap().value = HOSTILE.into();
    server.items[1].handoffs[0].api = HOSTILE.into();
    server.items[1].handoffs[0].package = HOSTILE.into();
    sample.analysis.gaps[0].reason = HOSTILE.into();
    sample.analysis.gaps[0].tools = vec![HOSTILE.into()];
    sample.results.findings.push(Finding {
        tools: vec![HOSTILE.into()],
        trace: vec![Step { span, note: HOSTILE.into() }],
        evidence: vec![HOSTILE.into(), "::error::first".into()],
        ..Finding::new("ssrf", Severity::High, span, HOSTILE)
    });
    sample.review()
}

#[test]
fn no_format_passes_control_characters_or_workflow_commands() {
    let review = hostile();
    for &format in Format::value_variants() {
        let text = render(&review, format, Style::default()).unwrap();
        for forbidden in ["\u{1b}[2J", "\u{202E}", "\r", "##["] {
            assert!(!text.contains(forbidden), "{format:?} has {forbidden:?}");
        }
        let text = anstream::adapter::strip_str(&text).to_string();
        let commands = text.lines().filter(|line| line.trim_start().starts_with("::"));
        let ours = review.findings.len() + review.gaps.len() + review.surface[1].handoffs.len();
        assert_eq!(commands.count(), if format == Format::Github { ours } else { 0 }, "{format:?}");
    }
}

#[test]
fn target_text_forms_no_markdown() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let markdown = text(&hostile(), Format::Markdown) + &text(&hostile(), Format::Advisory);
    let mut titles = 0;
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => assert!(!dest_url.contains("example")),
            Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => {
                panic!("{event:?}")
            }
            Event::Start(Tag::Heading { level, .. }) => titles += usize::from(level as u8 == 1),
            Event::Text(text) => {
                assert!(!text.contains("example.com") && !text.contains("@team"), "{text}");
            }
            _ => {}
        }
    }
    assert_eq!(titles, 2);
}

#[test]
fn target_text_forms_no_html() {
    let page = text(&hostile(), Format::Html);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(!page.contains("href=\"https://example.com"));
}

#[test]
fn a_fault_in_a_shipped_sdk_is_reported_to_the_sdk() {
    let mut sample = Sample::flawed();
    let path = "node_modules/@modelcontextprotocol/sdk/server.js";
    sample.results.findings[1].span = sample.add_file(path, "exec(it)");
    let draft = text(&sample.review(), Format::Advisory);
    assert!(draft.contains("typescript-sdk/security/advisories/new"), "{draft}");
    assert!(!draft.contains("security@example.com"), "{draft}");
}

#[test]
fn target_text_forms_no_sarif_link_or_placeholder() {
    let log: serde_json::Value = serde_json::from_str(&text(&hostile(), Format::Sarif)).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let result = results.iter().find(|result| result["ruleId"] == "ssrf").unwrap();
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"\[click\](") && message.contains("{{0}}"), "{message}");
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert!(uri.as_str().unwrap().starts_with("servers/notes/%3CU%2B001B%3E%5B2J"), "{uri}");
}

#[test]
fn the_terminal_report_fits_80_columns() {
    // A path stays on one line, so that it can be clicked.
    for line in text(&hostile(), Format::Terminal).lines().filter(|line| !line.contains('┌')) {
        assert!(line.width() <= 80, "{line}");
    }
}

#[test]
fn a_template_of_the_users_is_escaped_too() {
    let style = |template| Style { template: Some(template), ..Style::default() };
    let own = render(&hostile(), Format::Markdown, style("{{ servers[0].name }}")).unwrap();
    assert!(own.contains(r"\<script\>"), "{own}");
    assert!(render(&hostile(), Format::Markdown, style("{{ no_such_field }}")).is_err());
}
