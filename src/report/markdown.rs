//! Markdown from a template. Every value is escaped unless the template says otherwise, so a
//! user's template is as safe as ours.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Value};

use super::picture::Picture;
use super::{Style, defuse, outline, template};
use crate::catalogue::Rule;
use crate::error::Error;
use crate::review::{Judged, Review};

const SURFACE: &str = include_str!("../../templates/surface.md.j2");
const SEVERAL: &str = include_str!("../../templates/several.md.j2");
const RULES: &str = include_str!("../../templates/rules.md.j2");
const REPORT: &str = include_str!("../../templates/report.md.j2");

pub fn review(review: &Review, style: Style) -> Result<String, Error> {
    let extra = serde_json::json!({
        "brief": review.gate.judges == Judged::Change && !style.verbose,
        "mermaid": Picture::of(review).mermaid(),
        "outline": outline::groups(&review.findings, true),
    });
    render(style.template.unwrap_or(REPORT), template::context(review, extra))
}

pub fn surface(review: &Review) -> Result<String, Error> {
    render(SURFACE, template::context(review, ()))
}

pub fn several(context: Value) -> Result<String, Error> {
    render(SEVERAL, context)
}

pub fn rules(rules: &[&Rule]) -> Result<String, Error> {
    let citations: Vec<_> = rules.iter().map(|rule| rule.citations(false)).collect();
    render(RULES, Serde(serde_json::json!({"rules": rules, "citations": citations})))
}

pub(super) fn render(source: &str, context: impl Into<Value>) -> Result<String, Error> {
    let text = environment()?.render_named_str("template", source, context)?;
    Ok(defuse(&text))
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = template::environment()?;
    // This mode marks what macros return as safe, so that nothing is escaped twice.
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.add_template("macros", include_str!("../../templates/macros.md.j2"))?;
    environment.add_template("surface", SURFACE)?;
    environment.set_formatter(|out, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        Ok(out.write_str(&if value.is_safe() { text } else { prose(&text) })?)
    });
    environment.add_filter("code", |text: String| Value::from_safe_string(code(&text)));
    environment.add_filter("cell", |value: Value| {
        let text = if value.is_safe() { value.to_string() } else { prose(&value.to_string()) };
        Value::from_safe_string(text.replace("\\|", "\\ |").replace('|', "\\|"))
    });
    environment.add_filter("fenced", |text: String, language: Option<String>| {
        let fence = backticks(&text, 3);
        let language = language.unwrap_or_default();
        let text = text.trim_end_matches('\n');
        Value::from_safe_string(format!("{fence}{language}\n{text}\n{fence}"))
    });
    Ok(environment)
}

/// One line in which only `code` keeps its meaning.
fn prose(text: &str) -> String {
    // Each word that a viewer would make a link or a mention becomes code too.
    let links = |word: &str| ["://", "www.", "@"].iter().any(|m| word.to_lowercase().contains(m));
    let text = text.replace(['\n', '\t'], " ");
    let mut parts: Vec<(String, bool)> = Vec::new();
    for (part, is_code) in template::code_spans(&text) {
        let pieces = if is_code { vec![part] } else { split_keeping_spaces(part) };
        for piece in pieces {
            let is_code = is_code || links(piece);
            match parts.last_mut() {
                // Two spans side by side would share a run of backticks.
                Some((last, was_code)) if *was_code == is_code => last.push_str(piece),
                _ => parts.push((piece.into(), is_code)),
            }
        }
    }
    parts.iter().map(|(part, is_code)| if *is_code { code(part) } else { escape(part) }).collect()
}

fn split_keeping_spaces(text: &str) -> Vec<&str> {
    text.split(' ').flat_map(|word| [" ", word]).skip(1).filter(|word| !word.is_empty()).collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let inside_word = text[..at].ends_with(char::is_alphanumeric)
            && text[at + character.len_utf8()..].starts_with(char::is_alphanumeric);
        if "\\`*[]<>#&~$".contains(character) || (character == '_' && !inside_word) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn code(text: &str) -> String {
    let text = text.replace(['\n', '\t'], " ");
    let fence = backticks(&text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A run of backticks longer than any in the text.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
