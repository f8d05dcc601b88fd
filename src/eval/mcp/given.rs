//! The tools that a server can be asked for again.

use rustc_hash::FxHashMap;

use crate::eval::domain::{ObjId, Value};
use crate::eval::limits;

#[derive(Clone)]
pub struct GivenTool {
    pub server: usize,
    pub definition: Value,
    pub handler: Value,
}

#[derive(Default)]
pub struct GivenTools {
    tools: Vec<GivenTool>,
    /// A target can register without end, so a look-up must not pass every tool.
    positions: FxHashMap<(usize, Option<ObjId>), Vec<usize>>,
}

impl GivenTools {
    pub fn of(&self, server: usize) -> Vec<GivenTool> {
        self.tools.iter().filter(|tool| tool.server == server).cloned().collect()
    }

    pub fn find(&mut self, server: usize, definition: &Value) -> Option<&mut GivenTool> {
        let alike = self.positions.get(&(server, definition.identity()))?;
        let mut latest = alike.iter().rev().take(limits::DEFINITIONS_COMPARED);
        let at = *latest.find(|at| self.tools[**at].definition.same(definition))?;
        self.tools.get_mut(at)
    }

    pub fn add(&mut self, tool: GivenTool) {
        let key = (tool.server, tool.definition.identity());
        self.positions.entry(key).or_default().push(self.tools.len());
        self.tools.push(tool);
    }
}
