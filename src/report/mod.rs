//! Renders a review. Only this stage knows a format, and it sees nothing but the review.

use std::path::Path;

use crate::review::Review;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

pub fn render(review: &Review, format: Format) -> String {
    match format {
        Format::Json => json(review),
    }
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("the model has only string keys") + "\n"
}
