//! Recognises the files that an earlier run wrote. They may be replaced, and are no part of a server.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Report,
    Pin,
}

pub const PIN_TITLE: &str = "# The approved surface and capabilities of an MCP server.";

/// How a report can start, and what it then also holds.
const REPORTS: &[(&str, &[&str])] = &[
    ("{", &["\"schema_version\"", "\"residual_risks\"", "\"verdict\""]),
    ("{", &["\"schema_version\"", "\"comparison\"", "\"reviews\""]),
    ("{", &["sarif-schema", "\"mcp-review\"", "\"runs\""]),
    ("# MCP server review: ", &[]),
    ("# MCP servers compared", &[]),
    ("# MCP server policy for ", &[]),
    ("# Draft security reports for ", &[]),
    ("# Apply with `git apply`", &[]),
    ("# No finding has a mechanical patch", &[]),
    ("<!doctype html>", &["content=\"default-src 'none'; style-src 'unsafe-inline'\""]),
    ("Review of ", &["\nDecision: "]),
    ("Score  Tools  Decision", &[]),
    ("Gate passed", &[]),
    ("Gate failed", &[]),
    ("::", &["\n- Reviewed: "]),
    ("- ", &["- Reviewed: ", "\n- Gaps: "]),
    ("- Target 1: ", &[]),
];

pub fn kind_of(text: &str) -> Option<Kind> {
    let fits = |(start, parts): &(&str, &[&str])| {
        text.starts_with(start) && parts.iter().all(|part| text.contains(part))
    };
    if text.starts_with(PIN_TITLE) {
        Some(Kind::Pin)
    } else {
        REPORTS.iter().any(fits).then_some(Kind::Report)
    }
}
