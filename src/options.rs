//! What a review is asked to do, from flags and the config.

use crate::config::Config;
use crate::eval::{Evaluation, Extent};
use crate::launch::Launch;
use crate::link::Program;
use crate::load::supply::Lookups;
use crate::secrets;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A person approves every call to a local, single-user server.
    pub approved_calls: bool,
    /// The target's suppression comments apply.
    pub trust_target: bool,
    pub config: Config,
    /// Days since 1970, for acceptances that expire.
    pub today: u64,
    /// Remarks on how these options came about.
    pub notes: Vec<String>,
    pub lookups: Lookups,
    pub dependencies: Reach,
    /// What the limits of the budget are multiplied by.
    pub budget: Option<f64>,
    /// How the server will be started, if the user has said.
    pub launch: Option<Launch>,
    /// No control will be shown, so no switch need be tried.
    pub skips_trials: bool,
    /// The review will be compared with another, or pinned.
    pub compares: bool,
    /// Those that other versions of the target gave away.
    pub secrets: Vec<secrets::Value>,
}

impl Options {
    /// For a version whose controls are never shown. Its decision may be, and where every call is
    /// approved already, a switch can be the only condition.
    pub fn for_earlier_version(&self) -> Self {
        Self { skips_trials: !self.approved_calls, ..self.clone() }
    }

    /// For the analysis that is reported.
    pub fn evaluation<'p>(&'p self, program: &'p Program) -> Evaluation<'p> {
        let evaluation = Evaluation::of(program, &self.config.models);
        Evaluation { precedes_trials: !self.skips_trials, ..evaluation }
    }

    /// For the one with open settings, which under a launch is another.
    pub fn open_evaluation<'p>(&'p self, program: &'p Program) -> (Evaluation<'p>, Extent) {
        match self.launch {
            Some(_) => (Evaluation::of(program, &self.config.models), Extent::Handlers),
            None => (self.evaluation(program), Extent::Whole),
        }
    }
}

/// Where the code of a dependency may be read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    None,
    #[default]
    Installed,
    /// Also, for a published package, from the user's registry.
    Registry,
}
