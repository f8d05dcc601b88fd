//! Drafts of private reports to a maintainer, one for each Confirmed flaw. We never send them.

use serde::Serialize;

use super::outline::{self, Flaw};
use super::{markdown, template};
use crate::error::Error;
use crate::review::{Finding, Item, Review, Server, Status};
use crate::severity::Severity;

const TEMPLATE: &str = include_str!("../../templates/advisory.md.j2");

/// Each SDK, and the repository whose private advisory form takes its reports.
const SDK_REPOSITORIES: &[(&str, &str)] = &[
    ("@modelcontextprotocol/sdk", "modelcontextprotocol/typescript-sdk"),
    ("@modelcontextprotocol/server", "modelcontextprotocol/typescript-sdk"),
    ("mcp", "modelcontextprotocol/python-sdk"),
    ("github.com/modelcontextprotocol/go-sdk", "modelcontextprotocol/go-sdk"),
    ("github.com/mark3labs/mcp-go", "mark3labs/mcp-go"),
];

#[derive(Serialize)]
struct Drafts<'a> {
    drafts: Vec<Draft<'a>>,
    /// The maintainer may be their author, so they get no draft.
    deliberate: Vec<&'a Finding>,
}

#[derive(Serialize)]
struct Draft<'a> {
    #[serde(flatten)]
    flaw: Flaw<'a>,
    server: Option<&'a Server>,
    items: Vec<&'a Item>,
    /// The line at fault is in a copy of the SDK that the target ships.
    in_sdk: bool,
    sdk_route: Option<String>,
}

pub fn drafts(review: &Review) -> Result<String, Error> {
    let is_flaw = |finding: &&Finding| {
        finding.status == Status::Confirmed
            && finding.severity >= Severity::Medium
            && !finding.by_design
            && !finding.advice
            && finding.rule != "pin-drift"
    };
    let flaws = review.findings.iter().chain(&review.known).filter(is_flaw);
    let (deliberate, mistakes): (Vec<_>, Vec<_>) = flaws.partition(|it| it.definition.deliberate);
    let flaws = outline::groups(mistakes, true).into_iter().flat_map(|group| group.flaws);
    let drafts = flaws.map(|flaw| draft(review, flaw)).collect();
    markdown::render(TEMPLATE, template::context(review, Drafts { drafts, deliberate }))
}

fn draft<'a>(review: &'a Review, flaw: Flaw<'a>) -> Draft<'a> {
    let finding = flaw.finding;
    let server = review.servers.get(finding.server.unwrap_or_default());
    let sdk = server.and_then(|server| server.sdk.as_deref());
    let is_in = |sdk: &str| {
        let folders = ["node_modules", "site-packages", "vendor"];
        folders.iter().any(|folder| finding.location.path.contains(&format!("{folder}/{sdk}/")))
    };
    let repository = SDK_REPOSITORIES.iter().find(|(name, _)| Some(*name) == sdk);
    let items = review.items().filter(|item| flaw.tools.contains(&&item.name)).take(3).collect();
    let sdk_route =
        repository.map(|(_, it)| format!("https://github.com/{it}/security/advisories/new"));
    Draft { flaw, server, items, in_sdk: sdk.is_some_and(is_in), sdk_route }
}
