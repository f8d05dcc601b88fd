//! Gathers the gaps of every stage, and the losses of every handler, into one list.

use std::collections::{BTreeMap, BTreeSet};

use super::inert::Scrubber;
use super::{Inputs, Review, ToolList, model};
use crate::facts::ItemKind;
use crate::gap::{Gap, LIST_TOOLS, Weight};

/// The heaviest come first.
pub fn describe(review: &mut Review, inputs: &Inputs, scrubber: &Scrubber) {
    let reported = inputs.gaps.iter().chain(&inputs.analysis.gaps).cloned();
    let mut gaps = merged(reported.chain(losses(inputs)));
    gaps.sort_by_key(|gap| gap.weight);
    super::abridge::gaps(&mut gaps, inputs.options.budget);
    let relays = inputs.analysis.servers.iter().filter_map(|server| server.relay.as_ref());
    gaps.splice(..0, merged(relays.map(|relay| super::relay::gap(relay, inputs.sources))));
    review.gaps = gaps.iter().map(|gap| scrubbed(gap, scrubber)).collect();
    if let Some(gap) = nothing_to_review(review) {
        review.gaps.insert(0, scrubbed(&gap, scrubber));
    }
    review.tool_list = tool_list(review);
    let named: BTreeSet<_> = (review.gaps.iter())
        .filter(|gap| gap.weight != Weight::Remark && !gap.hides_surface)
        .flat_map(|gap| &gap.tools)
        .collect();
    for item in review.surface.iter_mut().chain(&mut review.unlisted).chain(&mut review.unnamed) {
        item.traced_in_full &= !named.contains(&item.name);
    }
}

fn tool_list(review: &Review) -> ToolList {
    // A gap that names its tools is about their text or their code.
    let may_hide_tools = |gap: &model::Gap| {
        gap.tools.is_empty() && (gap.hides_surface || gap.blocking && &*gap.path != ".")
    };
    let is_tool = |item: &model::Item| item.kind == ItemKind::Tool;
    match (review.lacks_surface(), review.servers.iter().any(|it| it.relay.is_some())) {
        (true, true) => ToolList::Relayed,
        (true, false) => ToolList::Unknown,
        _ if review.gaps.iter().any(may_hide_tools) || review.unnamed.iter().any(is_tool) => {
            ToolList::Partial
        }
        _ => ToolList::Complete,
    }
}

fn losses<'a>(inputs: &'a Inputs) -> impl Iterator<Item = Gap> + 'a {
    let items = inputs.analysis.servers.iter().flat_map(|server| &server.items);
    items.flat_map(|item| {
        item.losses.iter().map(|loss| {
            let weight = Weight::blocking_if(loss.blocking, Weight::Open);
            Gap::at(inputs.sources, loss.span, weight, &loss.what, loss.remedy)
                .for_tools([&item.name])
        })
    })
}

/// One gap for each place and reason, with all its tools and its greatest weight.
fn merged(gaps: impl Iterator<Item = Gap>) -> Vec<Gap> {
    let mut places: BTreeMap<_, Gap> = BTreeMap::new();
    for mut gap in gaps {
        let tools = std::mem::take(&mut gap.tools);
        let (place, weight) = ((gap.path.clone(), gap.line, gap.reason.clone()), gap.weight);
        let kept = places.entry(place).or_insert(gap);
        kept.weight = kept.weight.min(weight);
        kept.tools.extend(tools);
    }
    for gap in places.values_mut() {
        gap.tools.sort();
        gap.tools.dedup();
    }
    places.into_values().collect()
}

fn nothing_to_review(review: &Review) -> Option<Gap> {
    if review.servers.is_empty() {
        let reason = "no MCP server was found in TypeScript, JavaScript, Python or Go";
        let remedy = "Name the server's own folder, or a saved `tools/list` result, as the target";
        return Some(Gap::new("", Weight::Blocking, reason, remedy));
    }
    let reason = match review.unnamed.is_empty() {
        true => "no tool was seen, so none was reviewed",
        false => "no tool was seen by name, so only the handler of all calls was reviewed",
    };
    (review.lacks_surface() && !review.has_gap(Weight::Blocking))
        .then(|| Gap::new("", Weight::Blocking, reason, LIST_TOOLS).hiding_surface())
}

pub(super) fn scrubbed(gap: &Gap, scrubber: &Scrubber) -> model::Gap {
    model::Gap {
        path: scrubber.text(&gap.path),
        line: gap.line,
        reason: scrubber.text(&gap.reason),
        blocking: gap.weight == Weight::Blocking,
        weight: gap.weight,
        tools: scrubber.all(&gap.tools),
        remedy: gap.remedy,
        hides_surface: gap.hides_surface,
    }
}

impl model::Gap {
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.to_string(), |line| format!("{}:{line}", self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::Sample;
    use super::super::{Decision, Outcome};
    use super::*;
    use crate::facts::Loss;
    use crate::finding::Mark;

    fn outcome(review: &Review) -> (Decision, Outcome) {
        (review.verdict.decision, review.gate.outcome)
    }

    fn with_loss(blocking: bool) -> Review {
        let mut sample = Sample::clean();
        let span = sample.find("exec(");
        for item in &mut sample.analysis.servers[0].items[..2] {
            item.losses.push(Loss { span, what: "lost".into(), remedy: "Look", blocking });
        }
        sample.review()
    }

    #[test]
    fn a_loss_is_one_gap_that_names_its_tools_and_sets_a_condition() {
        let review = with_loss(false);
        let [gap] = &review.gaps[..] else { panic!("{:?}", review.gaps) };
        assert_eq!(Vec::from_iter(gap.tools.iter().map(|it| &**it)), ["ping", "read_note"]);
        assert_eq!(outcome(&review), (Decision::AdoptWithConditions, Outcome::Passed));
        assert_eq!(
            &*review.verdict.conditions[0],
            "Look: `src/net.ts:2`, for `ping` and `read_note`."
        );
        let row = review.scorecard.checks.iter().find(|row| row.name == "Handler input").unwrap();
        assert_eq!(row.result, Mark::Unknown);
        assert_eq!(outcome(&with_loss(true)), (Decision::AdoptWithConditions, Outcome::Incomplete));
    }

    #[test]
    fn a_remark_decides_nothing() {
        let mut sample = Sample::clean();
        sample.analysis.gaps.push(Gap::new("link", Weight::Remark, "a link", "Look"));
        assert_eq!(outcome(&sample.review()), (Decision::Adopt, Outcome::Passed));
    }

    #[test]
    fn with_no_tool_only_a_whole_list_of_prompts_is_conclusive() {
        let prompts = |gap: Option<Gap>| {
            let mut sample = Sample::clean();
            sample.analysis.servers[0].items.iter_mut().for_each(|it| it.kind = ItemKind::Prompt);
            sample.analysis.gaps.extend(gap);
            outcome(&sample.review())
        };
        assert_eq!(prompts(None), (Decision::Adopt, Outcome::Passed));
        let made_later = Gap::new("a.py", Weight::Open, "later", LIST_TOOLS).hiding_surface();
        assert_eq!(prompts(Some(made_later)), (Decision::Inconclusive, Outcome::Incomplete));
    }
}
