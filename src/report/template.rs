//! What the markdown and HTML templates have in common: their settings and their context.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::gate::{self, Lead};
use super::overview::Overview;
use super::{settings, words};
use crate::error::Error;
use crate::review::{Finding, Item, Review, Server, Setting};

pub fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
    environment.set_syntax(syntax.build()?);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("sentence", words::sentence);
    environment.add_filter("shortened", |text: String| super::terminal::head(&text, 400));
    Ok(environment)
}

/// The JSON report, and under `words` the phrases that the terminal also uses.
#[derive(Serialize)]
pub struct Context<'a, Extra> {
    #[serde(flatten)]
    review: &'a Review,
    words: Words,
    overview: Overview<'a>,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Serialize)]
struct Words {
    lead: Option<Lead>,
    /// The entry that accepts each open finding, by its id.
    acceptances: std::collections::BTreeMap<String, String>,
    /// The files of each of `comparisons`.
    files: Vec<String>,
    decision: &'static str,
    findings: String,
    patches: Option<String>,
    score: String,
    surface: String,
    /// One line for each of `comparisons`.
    steps: Vec<String>,
    /// One for each of `gaps`, without its place.
    gaps: Vec<String>,
    /// Labelled rows for each server.
    recon: Vec<Vec<(&'static str, String)>>,
    /// The same without what the overview says, and with the launch.
    server_details: Vec<Vec<(&'static str, String)>>,
    /// For each server, one for each of its settings.
    settings: Vec<Vec<SettingWords>>,
    /// One for each entry of `surface` and then of `unlisted`.
    items: Vec<ItemWords>,
}

#[derive(Serialize)]
struct SettingWords {
    default: Option<String>,
    /// The switch as it was tried, and what it does.
    trial: Option<String>,
}

#[derive(Serialize)]
struct ItemWords {
    powers: String,
    /// The name that users' templates may have for `powers`.
    side_effects: String,
    inputs: String,
    listed: bool,
}

pub fn context<Extra: Serialize>(review: &Review, extra: Extra) -> Serde<Context<'_, Extra>> {
    let item = |item: &Item, listed| ItemWords {
        powers: words::powers(item),
        side_effects: words::powers(item),
        inputs: words::inputs(item),
        listed,
    };
    let listed = review.surface.iter().map(|entry| item(entry, true));
    let acceptance = |it: &Finding| (it.id.clone(), gate::acceptance(it).join("\n"));
    let setting = |setting: &Setting| SettingWords {
        default: settings::default(setting),
        trial: (setting.trial.as_ref())
            .map(|it| format!("`{}`: {}", it.written(), settings::effect(it, usize::MAX))),
    };
    let of_server = |server: &Server| server.settings.iter().map(setting).collect();
    let words = Words {
        lead: Lead::of(review),
        acceptances: review.findings.iter().map(acceptance).collect(),
        files: review.comparisons.iter().map(|it| words::files(it, 40)).collect(),
        decision: words::decision(review.verdict.decision),
        findings: words::findings_line(review),
        patches: words::patches_line(review),
        score: words::score(&review.scorecard),
        surface: words::surface_line(review, None),
        steps: review.comparisons.iter().map(words::step).collect(),
        gaps: review.gaps.iter().map(words::gap).collect(),
        recon: (0..review.servers.len()).map(|index| words::recon(review, index, 30)).collect(),
        server_details: (0..review.servers.len())
            .map(|index| words::server_details(review, index, usize::MAX))
            .collect(),
        settings: review.servers.iter().map(of_server).collect(),
        items: listed.chain(review.unlisted.iter().map(|entry| item(entry, false))).collect(),
    };
    Serde(Context { review, words, overview: Overview::of(review), extra })
}

/// Splits prose at its backticks, marking the parts that are code. An odd backtick is text.
pub fn code_spans(text: &str) -> Vec<(&str, bool)> {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        parts.extend([(before, false), (code, true)]);
        rest = after;
    }
    parts.push((rest, false));
    parts.retain(|(part, _)| !part.trim().is_empty() || part.contains(' '));
    parts
}
