//! The tools that a client must ask about or deny, spelt as its rules match them.

use indexmap::IndexSet;

use super::entry::Entry;
use super::{Client, NAMES_SHOWN};
use crate::catalogue::ControlKind;
use crate::gap::Weight;
use crate::report::words;
use crate::review::{Decision, Inert};

pub struct Rules<'r> {
    pub entry: &'r Entry<'r>,
    pub ask: IndexSet<String>,
    pub deny: IndexSet<String>,
    /// Some tool that needs a rule has no name that one would match.
    pub asks_for_all: bool,
    pub caveats: Vec<String>,
}

impl<'r> Rules<'r> {
    pub fn of(entry: &'r Entry<'r>, client: Client) -> Self {
        let denied = entry.values_of(ControlKind::DenyTool);
        let mut asked = entry.values_of(ControlKind::ApproveTool);
        asked.extend(entry.risky_tools_turned_off());
        asked.retain(|name| !denied.contains(name));
        let key = &entry.key;
        let mut caveats = Vec::new();
        let mut asks_for_all = false;
        let mut spelt = |names: IndexSet<&Inert>, duty: &str| {
            let (mut matched, mut rewritten, mut unmatched) = (IndexSet::new(), vec![], vec![]);
            for name in names {
                let Some(spelling) = client.spelling(key, name) else {
                    unmatched.push(name);
                    continue;
                };
                rewritten.extend((spelling != **name).then_some(name));
                matched.insert(spelling);
            }
            if !rewritten.is_empty() {
                caveats.push(format!(
                    "{} writes `_` for some characters of {}, and so do these rules.",
                    client.name(),
                    words::names(rewritten, NAMES_SHOWN)
                ));
            }
            if !unmatched.is_empty() {
                asks_for_all = true;
                caveats.push(format!(
                    "No rule is sure to match these tools of `{key}`, so {duty}: {}.",
                    words::names(unmatched, NAMES_SHOWN)
                ));
            }
            matched
        };
        let deny = spelt(denied, "refuse each call yourself");
        let ask = spelt(asked, "read each call before you approve it");
        let review = entry.review;
        if review.verdict.decision == Decision::Inconclusive
            || review.gaps.iter().any(|gap| gap.hides_surface && gap.weight != Weight::Remark)
        {
            asks_for_all = true;
            caveats.push(format!(
                "`{key}` may have tools that were not seen, which no rule can name."
            ));
        }
        caveats.extend(asks_for_all.then(|| client.asking_for_all(key)));
        Self { entry, ask, deny, asks_for_all, caveats }
    }

    pub fn is_empty(&self) -> bool {
        self.ask.is_empty() && self.deny.is_empty() && !self.asks_for_all
    }
}
