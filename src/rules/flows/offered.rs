//! Flows that give no more than a tool of the same server offers outright.

use super::purpose::{is_by_design, stated};
use crate::facts::{Flow, Hazard, Item, Server, Verdict};

/// The tools that run any query or command by design, in the default configuration.
pub struct Offers<'a> {
    flows: Vec<(&'a Item, &'a Flow)>,
    server: &'a Server,
}

impl<'a> Offers<'a> {
    pub fn of(server: &'a Server) -> Self {
        let tools = server.items.iter().filter(|item| item.enabled_by.is_none());
        let flows = tools.flat_map(|item| item.flows.iter().map(move |flow| (item, flow)));
        let is_offered = |(item, flow): &(&Item, &Flow)| {
            flow.verdict == Verdict::Open && flow.setting.is_none() && is_by_design(item, flow)
        };
        Self { flows: flows.filter(is_offered).collect(), server }
    }

    /// Whether it runs in a container that is there to be given anything.
    pub fn is_in_sandbox(&self, item: &Item, flow: &Flow) -> bool {
        let name = || self.server.name.as_deref().unwrap_or_default().to_lowercase();
        flow.is_isolated
            && flow.hazard.runs_code()
            && (name() + &stated(item, item.description.as_ref())).contains("sandbox")
    }

    /// The tool that already does all that this flow can. A client may approve a read-only tool
    /// unasked, so nothing stands in for one.
    pub fn covering(&self, item: &Item, flow: &Flow) -> Option<&'a Item> {
        (flow.hazard == Hazard::Query || self.is_in_sandbox(item, flow)).then_some(())?;
        let covers = |(tool, offer): &&(&Item, &Flow)| match flow.hazard {
            Hazard::Query => {
                !flow.whole && (offer.hazard, &offer.dialect) == (flow.hazard, &flow.dialect)
            }
            _ => self.is_in_sandbox(tool, offer),
        };
        let (tool, _) = self.flows.iter().find(covers)?;
        (item.annotations.read_only != Some(true)).then_some(tool)
    }
}
