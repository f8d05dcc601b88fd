//! The controls that have been chosen so far, each with the sentence that tells it.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use crate::catalogue::ControlKind;
use crate::facts::ItemKind;
use crate::prose::{abridged, joined, ticked};
use crate::review::inert::{Inert, Scrubber};
use crate::review::{Control, Finding, Item, Review, Trial};

/// A tool, by its server and its name.
pub type Tool<'r> = (Option<usize>, &'r Inert);

/// A control's kind, its server and its value.
type ControlKey = (ControlKind, Option<usize>, Inert);

pub struct Plan<'r> {
    pub review: &'r Review,
    scrubber: &'r Scrubber<'r>,
    /// Those that are recommended, each with its server.
    pub switches: Vec<(usize, &'r Trial)>,
    /// Those items that are tools, and those whose names are not known.
    tools: FxHashSet<Tool<'r>>,
    unnamed: FxHashSet<Tool<'r>>,
    conditions: Vec<(ControlKind, String)>,
    controls: IndexMap<ControlKey, (Control, IndexSet<String>)>,
}

impl<'r> Plan<'r> {
    pub fn new(review: &'r Review, scrubber: &'r Scrubber) -> Self {
        Self {
            review,
            scrubber,
            switches: Vec::new(),
            tools: review.items().filter(|it| it.kind == ItemKind::Tool).map(tool_of).collect(),
            unnamed: review.unnamed.iter().map(tool_of).collect(),
            conditions: Vec::new(),
            controls: IndexMap::new(),
        }
    }

    pub fn tell(&mut self, kind: ControlKind, sentence: &str, findings: &[&Finding]) {
        let ids = abridged(ids(findings), 4);
        let ids = if ids.is_empty() { ids } else { format!(" ({ids})") };
        self.conditions.push((kind, format!("{}{ids}.", sentence.trim_end_matches('.'))));
    }

    /// A control that is there already keeps its reason, and gains the findings.
    pub fn add(
        &mut self,
        kind: ControlKind,
        server: Option<usize>,
        value: &str,
        reason: &str,
        findings: Vec<String>,
    ) {
        let (value, reason) = (self.scrubber.text(value), self.scrubber.text(reason));
        // A client cannot approve or deny a tool by a name that no tool has.
        let is_for_tool = matches!(kind, ControlKind::ApproveTool | ControlKind::DenyTool);
        let kind = if is_for_tool && self.unnamed.contains(&(server, &value)) {
            ControlKind::Review
        } else {
            kind
        };
        let new = Control { kind, value: value.clone(), reason, findings: Vec::new(), server };
        let control = self.controls.entry((kind, server, value)).or_insert((new, IndexSet::new()));
        control.1.extend(findings);
    }

    /// A client has no rule for a resource or a prompt.
    pub fn is_tool(&self, tool: Tool) -> bool {
        self.tools.contains(&tool)
    }

    pub fn has(&self, kind: ControlKind, (server, name): Tool) -> bool {
        self.controls.contains_key(&(kind, server, name.clone()))
    }

    pub fn switches_of(&self, server: Option<usize>) -> impl Iterator<Item = &'r Trial> {
        self.switches.iter().filter(move |it| Some(it.0) == server).map(|it| it.1)
    }

    /// Whether a switch removes it, or it is denied.
    pub fn is_off(&self, tool: Tool) -> bool {
        self.has(ControlKind::DenyTool, tool)
            || self.review.is_denied(tool.1)
            || self.switches_of(tool.0).any(|it| it.removes_tools.contains(tool.1))
    }

    /// Whether no call to it goes unseen.
    pub fn is_watched(&self, tool: Tool) -> bool {
        self.review.scope.approved_calls
            || self.is_off(tool)
            || self.has(ControlKind::ApproveTool, tool)
    }

    /// The listed tools that are not off.
    pub fn tools(&self) -> impl Iterator<Item = &'r Item> {
        let tools = self.review.surface.iter().filter(|item| item.kind == ItemKind::Tool);
        tools.filter(|item| !self.is_off(tool_of(item)))
    }

    /// In the order in which they are to be tried.
    pub fn finish(&mut self) -> (Vec<Inert>, Vec<Control>) {
        self.conditions.sort_by_key(|(kind, _)| *kind);
        let conditions: IndexSet<_> = self.conditions.iter().map(|it| &it.1).collect();
        let whole = |(control, findings): (_, IndexSet<_>)| Control {
            findings: Vec::from_iter(findings),
            ..control
        };
        let mut controls: Vec<_> = self.controls.drain(..).map(|it| whole(it.1)).collect();
        controls.sort_by_key(|control| control.kind);
        (self.scrubber.all(conditions), controls)
    }
}

pub fn tool_of(item: &Item) -> Tool<'_> {
    (Some(item.server), &item.name)
}

pub fn ids(findings: &[&Finding]) -> Vec<String> {
    let ids: IndexSet<_> = findings.iter().map(|finding| finding.told_as()).collect();
    ids.into_iter().map(str::to_owned).collect()
}

/// A long list is cut, since the controls and the policy have every name.
pub fn names<'a>(names: impl IntoIterator<Item = &'a Inert>) -> String {
    const MOST_NAMES: usize = 8;
    let names = ticked(IndexSet::<_>::from_iter(names));
    match names.len() {
        0 => "the server".into(),
        1..=MOST_NAMES => joined(names, "and"),
        _ => abridged(names, MOST_NAMES - 3),
    }
}
