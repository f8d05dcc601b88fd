//! What a review is asked to do, from flags and the config.

use crate::config::Config;
use crate::launch::Launch;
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
