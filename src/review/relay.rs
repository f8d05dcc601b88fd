//! Where a relay sends the client's messages, and with which credentials.

use serde::Serialize;

use super::inert::{Inert, Scrubber};
use super::model::Place;
use crate::facts;
use crate::gap::{Gap, Weight};
use crate::prose::{abridged, ticked};
use crate::source::Sources;

const REVIEW_THE_LIST: &str = "Save that server's `tools/list` result to a file, and review it in \
    the relay's place with `mcp-review tools.json`";
const NAMES_SHOWN: usize = 6;
const COMMAND_LINE: &str = "the command line";

#[derive(Clone, Debug, Serialize)]
pub struct Relay {
    /// Where it connects.
    pub location: Place,
    /// Under the default configuration. Empty when it has no default, or that is not known.
    pub hosts: Vec<Inert>,
    /// The environment variables, or the command line, by which the user gives the address.
    pub address_from: Vec<Inert>,
    /// The environment variables with secret-like names that go there.
    pub credentials: Vec<Inert>,
    /// The headers with secret-like names that it sends.
    pub headers: Vec<Inert>,
    /// It signs the user in with OAuth, and sends the token.
    pub signs_in: bool,
}

pub fn describe(relay: &facts::Relay, scrubber: &Scrubber) -> Relay {
    let variables = relay.address_variables.iter().map(String::as_str);
    Relay {
        location: scrubber.place(relay.span),
        hosts: scrubber.all(&relay.hosts),
        address_from: scrubber
            .all(variables.chain(relay.address_on_command_line.then_some(COMMAND_LINE))),
        credentials: scrubber.all(&relay.credentials),
        headers: scrubber.all(&relay.headers),
        signs_in: relay.signs_in,
    }
}

pub fn gap(relay: &facts::Relay, sources: &Sources) -> Gap {
    let reason = format!(
        "this is a relay to {}, so its tools are that server's and were not reviewed; {}",
        destination(relay),
        what_is_sent(relay)
    );
    Gap::at(sources, relay.span, Weight::Blocking, reason, REVIEW_THE_LIST).hiding_surface()
}

fn destination(relay: &facts::Relay) -> String {
    let mut settings = ticked(&relay.address_variables);
    settings.extend(relay.address_on_command_line.then(|| COMMAND_LINE.to_owned()));
    let [hosts, settings] = [ticked(&relay.hosts), settings].map(|it| abridged(it, NAMES_SHOWN));
    match (hosts.is_empty(), settings.is_empty()) {
        (false, true) => format!("the MCP server at {hosts}"),
        (false, false) => {
            format!("the MCP server at {hosts} (you can change the address with {settings})")
        }
        (true, false) => format!("an MCP server whose address you give with {settings}"),
        (true, true) => "an MCP server whose address is not a constant of its code".into(),
    }
}

fn what_is_sent(relay: &facts::Relay) -> String {
    let mut sent = ticked(&relay.credentials);
    if sent.is_empty() {
        sent.extend(relay.headers.iter().map(|name| format!("a header `{name}`")));
    }
    sent.extend(
        relay.headers_from_command_line.then(|| format!("header values from {COMMAND_LINE}")),
    );
    sent.extend(relay.signs_in.then(|| "the token of an OAuth sign-in".to_owned()));
    match sent.is_empty() {
        true => "no credential was seen to go there".into(),
        false => format!("it sends that server {}", abridged(sent, NAMES_SHOWN)),
    }
}
