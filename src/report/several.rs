//! Several targets in one report: a table that compares them, and then what the format can hold
//! of each.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::{Format, Style, markdown, policy, sarif, terminal, words};
use crate::catalogue::ControlKind;
use crate::error::Error;
use crate::facts::ItemKind;
use crate::finding::Mark;
use crate::powers::PowerKind;
use crate::review::{Control, Decision, Judged, Outcome, Review, SCHEMA_VERSION, ToolList};

/// A review, or the name of a target that could not be opened and the reason. Both are safe to show.
pub type Attempt = Result<Review, (String, String)>;

#[derive(Default, Serialize)]
pub struct Row {
    pub target: String,
    pub version: Option<String>,
    pub score: Option<u32>,
    pub decision: Option<Decision>,
    pub tools: Option<usize>,
    /// Those that any of its tools has, the most dangerous first.
    pub powers: BTreeSet<PowerKind>,
    /// Its controls in a few words.
    pub what_to_change: Option<String>,
    /// The open findings in words.
    pub findings: Option<String>,
    /// The scorecard's rows that fail.
    pub failing: Vec<String>,
    pub complete: bool,
    /// The code behind some tool was not seen.
    #[serde(skip)]
    is_blind: bool,
    /// `None` unless a change was judged.
    pub gate: Option<Outcome>,
    pub error: Option<String>,
}

impl Row {
    pub(super) fn of(attempt: &Attempt) -> Self {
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
            powers: review.items().flat_map(|it| &it.powers).map(|it| it.kind).collect(),
            what_to_change: Some(what_to_change(review, &review.verdict.controls)),
            is_blind: review.items().any(|it| it.kind == ItemKind::Tool && it.handler.is_none()),
            findings: Some(words::tally(&review.findings)),
            failing: failing.map(|row| row.name.clone()).collect(),
            complete: !review.gaps.iter().any(|gap| gap.blocking),
            gate: (review.gate.judges == Judged::Change).then_some(review.gate.outcome),
            error: None,
        }
    }

    /// The best comes first. No score makes up for running anything, or for not being seen into.
    fn rank(&self) -> impl Ord + use<> {
        let decision = match self.decision {
            Some(Decision::Adopt) => 0,
            Some(Decision::AdoptWithConditions) => 1,
            Some(Decision::Inconclusive) => 2,
            Some(Decision::DoNotAdopt) => 3,
            None => 4,
        };
        let is_unbounded =
            !self.complete || self.is_blind || self.powers.iter().any(|it| it.runs_anything());
        (decision, is_unbounded, Reverse(self.score))
    }

    pub fn powers_in_words(&self) -> Option<String> {
        let mut phrases = Vec::from_iter(self.powers.iter().map(|it| it.phrase()));
        if !self.complete || self.is_blind {
            phrases.push(if phrases.is_empty() { "not known" } else { "perhaps more" });
        }
        self.decision
            .map(|_| if phrases.is_empty() { "none seen".into() } else { phrases.join(", ") })
    }

    pub fn outcome(&self) -> String {
        let decision = self.decision.map_or("not reviewed", words::decision);
        let decision = self.gate.map_or(decision, super::gate::result);
        let is_partial = self.score.is_some() && !self.complete;
        format!("{decision}{}", if is_partial { " (incomplete)" } else { "" })
    }
}

pub(super) fn what_to_change(review: &Review, controls: &[Control]) -> String {
    // The same version can serve other definitions.
    let is_mutable = |id: &String| {
        review.findings.iter().any(|it| it.id == *id && it.rule == "mutable-definition")
    };
    let actions = controls.chunk_by(|a, b| a.kind == b.kind).map(|controls| {
        let values: IndexSet<_> = controls.iter().map(|it| terminal::head(&it.value, 44)).collect();
        let few_or = |noun| match values.len() {
            ..=2 => words::names(&values, 2),
            count => words::count(count, noun),
        };
        match controls[0].kind {
            ControlKind::SetOption => format!("set {}", words::names(&values, 2)),
            ControlKind::ApproveTool => format!("ask before {}", few_or("tool")),
            ControlKind::DenyTool => format!("deny {}", few_or("tool")),
            ControlKind::Mount => "sandbox it".into(),
            ControlKind::AllowHost => "limit its hosts".into(),
            ControlKind::ScopeCredential => "limit its credentials".into(),
            ControlKind::Pin if controls.iter().all(|it| it.findings.iter().any(is_mutable)) => {
                "pin its definitions".into()
            }
            ControlKind::Pin => "pin its version".into(),
            ControlKind::Review => format!("check {} by hand", words::count(values.len(), "place")),
        }
    });
    match review.verdict.decision {
        Decision::Adopt => "nothing".into(),
        Decision::AdoptWithConditions => actions.collect::<Vec<_>>().join("; "),
        Decision::DoNotAdopt => "do not run it".into(),
        Decision::Inconclusive if matches!(review.tool_list, ToolList::Relayed) => {
            "review a saved `tools/list` of its host".into()
        }
        Decision::Inconclusive => "review it by hand".into(),
    }
}

pub fn render(attempts: &[Attempt], format: Format, style: Style) -> Result<String, Error> {
    let rows: Vec<Row> = attempts.iter().map(Row::of).collect();
    let reviews = || attempts.iter().flatten();
    let each =
        || reviews().map(|it| super::render(it, format, style)).collect::<Result<Vec<_>, _>>();
    let mut ranked: Vec<&Row> = rows.iter().collect();
    ranked.sort_by_key(|row| row.rank());
    let outcomes: Vec<_> = ranked.iter().map(|row| row.outcome()).collect();
    let powers: Vec<_> = ranked.iter().map(|row| row.powers_in_words()).collect();
    let context = || {
        minijinja::value::Serde(json!({"rows": ranked, "outcomes": outcomes, "powers": powers}))
            .into()
    };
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
            each()?.join("\n") + "\n" + &terminal::several(&ranked, style)
        }
        Format::Terminal => terminal::several(&ranked, style),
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
        Format::Policy => {
            let unopened: Vec<_> = attempts.iter().filter_map(|it| it.as_ref().err()).collect();
            policy::render(&Vec::from_iter(reviews()), &unopened, style.client)?
        }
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
