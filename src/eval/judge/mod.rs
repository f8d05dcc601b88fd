//! Judges one input in one place of a sink's operand, by the text before it and by what is known of
//! it. Every judge is a pure function.

mod checks;
mod code;
mod options;
mod paths;
mod queries;
mod shell;
#[cfg(test)]
mod tests;
mod urls;

use crate::facts::{Dialect, GuardKind, Start};
pub use checks::marks_for;
pub use code::{
    as_module_name, as_serialised_data, in_pattern, in_script, is_whole, leaves_quotes,
    script_quote,
};
pub use options::{Before, as_option};
pub use paths::{Ending, chooses_only_folder, in_path};
pub use queries::{in_query, is_built_query, is_subquery, starts_like_sql, starts_statement};
pub use shell::{doubt_about_program, in_shell, starts_command};
pub use urls::{Hooks, Request, UrlPlace, host_in, in_host, url_place};

/// What a judge concludes about one input in one position.
#[derive(Default)]
pub struct Judgement {
    /// Why it is safe there.
    pub cleared: Option<&'static str>,
    pub doubt: Option<String>,
    /// Why the guard that was applied does not suffice here.
    pub weakness: Option<&'static str>,
    pub guard: GuardKind,
    pub dialect: Option<Dialect>,
    pub program: Option<String>,
    pub whole: bool,
    pub start: Start,
    pub with_credentials: bool,
    pub follows_redirects: bool,
    /// Exploiting it takes a precondition, such as a link inside the root.
    pub is_limited: bool,
}

impl Judgement {
    pub fn safe(why: &'static str) -> Self {
        Self { cleared: Some(why), ..Self::default() }
    }

    pub fn weak(why: &'static str) -> Self {
        Self { weakness: Some(why), ..Self::default() }
    }

    /// Exploiting it would take a precondition too.
    pub fn unlikely(what: impl Into<String>) -> Self {
        Self { is_limited: true, ..Self::doubtful(what) }
    }

    #[must_use]
    pub fn by_quoting(self) -> Self {
        Self { guard: GuardKind::Quoting, ..self }
    }

    pub fn doubtful(what: impl Into<String>) -> Self {
        Self { doubt: Some(what.into()), ..Self::default() }
    }
}
