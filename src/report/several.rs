//! Several targets in one report: a table that compares them, and then what the format can hold
//! of each.

use serde::Serialize;
use serde_json::json;

use super::{Format, Style, markdown, sarif, terminal, words};
use crate::error::Error;
use crate::facts::ItemKind;
use crate::finding::Mark;
use crate::review::{Decision, Judged, Outcome, Review, SCHEMA_VERSION};

/// A review, or the name of a target that could not be opened and the reason. Both are safe to show.
pub type Attempt = Result<Review, (String, String)>;

#[derive(Default, Serialize)]
pub struct Row {
    pub target: String,
    pub version: Option<String>,
    pub score: Option<u32>,
    pub decision: Option<Decision>,
    pub tools: Option<usize>,
    /// The open findings in words.
    pub findings: Option<String>,
    /// The scorecard's rows that fail.
    pub failing: Vec<String>,
    pub complete: bool,
    /// `None` unless a change was judged.
    pub gate: Option<Outcome>,
    pub error: Option<String>,
}

impl Row {
    fn of(attempt: &Attempt) -> Self {
        let review = match attempt {
            Ok(review) => review,
            Err((target, error)) => {
                let (target, error) = (target.clone(), Some(error.clone()));
                return Self { target, error, ..Self::default() };
            }
        };
        let commit = review.target.commit.as_ref().map(|it| it.chars().take(12).collect());
        let failing = review.scorecard.checks.iter().filter(|row| row.result == Mark::Fail);
        let tools = review.surface.iter().filter(|it| it.kind == ItemKind::Tool);
        Self {
            target: review.target.name.to_string(),
            version: review.target.version.as_ref().map(ToString::to_string).or(commit),
            score: review.scorecard.score,
            decision: Some(review.verdict.decision),
            tools: Some(tools.count()),
            findings: Some(words::tally(&review.findings)),
            failing: failing.map(|row| row.name.clone()).collect(),
            complete: !review.gaps.iter().any(|gap| gap.blocking),
            gate: (review.gate.judges == Judged::Change).then_some(review.gate.outcome),
            error: None,
        }
    }

    pub fn outcome(&self) -> String {
        let decision = self.decision.map_or("not reviewed", words::decision);
        let decision = self.gate.map_or(decision, super::gate::result);
        let is_partial = self.score.is_some() && !self.complete;
        format!("{decision}{}", if is_partial { " (incomplete)" } else { "" })
    }
}

pub fn render(attempts: &[Attempt], format: Format, style: Style) -> Result<String, Error> {
    let rows: Vec<Row> = attempts.iter().map(Row::of).collect();
    let reviews = || attempts.iter().flatten();
    let each =
        || reviews().map(|it| super::render(it, format, style)).collect::<Result<Vec<_>, _>>();
    let outcomes: Vec<String> = rows.iter().map(Row::outcome).collect();
    let context = || minijinja::value::Serde(json!({"rows": rows, "outcomes": outcomes})).into();
    Ok(match format {
        Format::Terminal if reviews().any(|it| it.gate.judges == Judged::Change) => {
            let passes = |review: &Review| review.gate.outcome == Outcome::Passed;
            let has_passed = attempts.iter().all(|it| it.as_ref().is_ok_and(passes));
            let result =
                super::gate::result(if has_passed { Outcome::Passed } else { Outcome::Failed });
            let targets = words::count(attempts.len(), "target");
            format!("{result}, over {targets}.\n\n{}", each()?.join("\n"))
        }
        Format::Terminal if style.verbose => {
            each()?.join("\n") + "\n" + &terminal::several(&rows, style)
        }
        Format::Terminal => terminal::several(&rows, style),
        Format::Markdown => markdown::several(context())? + &each()?.join("\n"),
        Format::Json => super::json(&json!({
            "schema_version": SCHEMA_VERSION,
            "comparison": rows,
            "reviews": reviews().map(Review::by_cause).collect::<Vec<_>>(),
        })),
        Format::Sarif => super::json(&sarif::several(attempts)),
        Format::Html => super::html::several(context())?,
        Format::Advisory => each()?.join("\n"),
        Format::Patch => return Err(Error::OneTargetOnly("--format patch")),
        Format::Github => each()?.concat(),
        Format::Summary => {
            let line = |(number, row): (usize, &Row)| {
                let findings = row.findings.as_ref().map(|it| format!(" Open findings: {it}."));
                format!("- Target {number}: {}.{}\n", row.outcome(), findings.unwrap_or_default())
            };
            (1..).zip(&rows).map(line).collect()
        }
    })
}
