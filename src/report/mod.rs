//! Renders a review. Only this stage knows a format, and it sees nothing but the review.

mod advisory;
pub mod entries;
mod gate;
mod github;
mod html;
pub mod markdown;
mod outline;
mod overview;
mod patch;
mod picture;
mod policy;
mod sarif;
mod settings;
pub mod several;
mod summary;
mod template;
pub mod terminal;
#[cfg(test)]
mod tests;
mod words;

use std::path::Path;

use crate::error::Error;
use crate::review::{Review, defuse};
pub use policy::Client;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Source excerpts and the decision, for a person at a terminal
    Terminal,
    /// The whole review as a document
    Markdown,
    /// The whole review as one self-contained page
    Html,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The whole review as data; also a baseline
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// Drafts of private reports to the maintainer
    Advisory,
    /// Counts only, for public logs
    Summary,
    /// The mechanical fixes, for `git apply`
    Patch,
    /// The controls, as settings to paste into a client
    Policy,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        match name.rsplit_once('.')?.1 {
            "json" if name.ends_with(".sarif.json") => Some(Self::Sarif),
            "json" => Some(Self::Json),
            "sarif" => Some(Self::Sarif),
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "patch" | "diff" => Some(Self::Patch),
            "txt" => Some(Self::Terminal),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    pub width: usize,
    /// Shows on the terminal what is otherwise folded into counts.
    pub verbose: bool,
    /// Replaces the markdown template.
    pub template: Option<&'a str>,
    /// Whose settings the policy is written as.
    pub client: Client,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Self { width: 80, verbose: false, template: None, client: Client::default() }
    }
}

/// Terminal text has colour codes, which the writer strips where they are not wanted.
pub fn render(review: &Review, format: Format, style: Style) -> Result<String, Error> {
    Ok(match format {
        Format::Terminal => terminal::review(review, style),
        Format::Markdown => markdown::review(review, style)?,
        Format::Html => html::page(review)?,
        Format::Advisory => advisory::drafts(review)?,
        Format::Sarif => json(&sarif::log(review)),
        Format::Json => json(&review.by_cause()),
        Format::Github => github::annotations(review),
        Format::Summary => summary::counts(review),
        Format::Patch => patch::all(review),
        Format::Policy => policy::render(&[review], &[], style.client)?,
    })
}

pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("the model has only string keys");
    // `##` can only be inside a string, where this escape keeps it from a CI runner.
    text.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[") + "\n"
}
