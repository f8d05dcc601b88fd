//! One self-contained page. It has no script: its filters are CSS, and its policy forbids requests.

use std::collections::BTreeSet;

use minijinja::{AutoEscape, HtmlEscape, Value};
use serde::Serialize;
use serde_json::json;

use super::picture::Picture;
use super::{defuse, outline, template};
use crate::error::Error;
use crate::review::Review;

const PAGE: &str = include_str!("../../templates/report.html.j2");
const SEVERAL: &str = include_str!("../../templates/several.html.j2");
const SERVER: &str = include_str!("../../templates/server.html.j2");
const STYLE: &str = include_str!("../../templates/report.css");

#[derive(Serialize)]
struct Extra<'a> {
    picture: Picture,
    flaws: Vec<outline::Flaw<'a>>,
    /// The tools that have a finding. Selectors use their positions, never their names.
    filter_tools: Vec<&'a str>,
}

fn environment() -> Result<minijinja::Environment<'static>, Error> {
    let mut environment = template::environment()?;
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.add_template("macros", include_str!("../../templates/macros.html.j2"))?;
    environment.add_global("style", Value::from_safe_string(STYLE.into()));
    environment.add_filter("prose", |text: String| Value::from_safe_string(prose(&text)));
    Ok(environment)
}

pub fn several(context: Value) -> Result<String, Error> {
    render(SEVERAL, context)
}

pub(super) fn render(source: &str, context: Value) -> Result<String, Error> {
    let text = environment()?.render_named_str("page", source, context)?;
    Ok(defuse(&text))
}

pub fn page(review: &Review) -> Result<String, Error> {
    let mut environment = environment()?;
    let tools = review.findings.iter().flat_map(|finding| &finding.tools).map(|tool| &**tool);
    let tools = Vec::from_iter(tools.collect::<BTreeSet<_>>());
    let names: Vec<String> = tools.iter().map(ToString::to_string).collect();
    environment.add_filter("position", move |name: String| names.partition_point(|it| *it < name));
    let extra = Extra { picture: Picture::of(review), flaws: flaws(review), filter_tools: tools };
    let text = environment.render_named_str("page", PAGE, template::context(review, extra))?;
    Ok(defuse(&text))
}

/// One review's part of a page of several.
pub(super) fn section(review: &Review, number: usize) -> Result<String, Error> {
    let extra = json!({"flaws": flaws(review), "scope_of_ids": format!("server-{number}-")});
    Ok(environment()?.render_named_str("section", SERVER, template::context(review, extra))?)
}

fn flaws(review: &Review) -> Vec<outline::Flaw<'_>> {
    outline::groups(&review.findings, true).into_iter().flat_map(|it| it.flaws).collect()
}

fn prose(text: &str) -> String {
    let part = |(text, is_code)| match is_code {
        true => format!("<code>{}</code>", HtmlEscape(text)),
        false => HtmlEscape(text).to_string(),
    };
    template::code_spans(text).into_iter().map(part).collect()
}
