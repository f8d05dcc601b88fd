//! A program that passes a client's messages on to a server somewhere else.

use std::collections::BTreeSet;

use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Relay {
    /// Where it connects.
    pub span: Span,
    /// Under the default configuration.
    pub hosts: BTreeSet<String>,
    /// The environment variables that the address is made from.
    pub address_variables: BTreeSet<String>,
    pub address_on_command_line: bool,
    /// The environment variables with secret-like names that go there.
    pub credentials: BTreeSet<String>,
    /// The headers with secret-like names that it sends.
    pub headers: BTreeSet<String>,
    /// Its headers hold something from the command line.
    pub headers_from_command_line: bool,
    /// It signs the user in with OAuth, and sends the token.
    pub signs_in: bool,
}
