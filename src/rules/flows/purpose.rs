//! Whether running its input is what a tool says that it is for, and whether it claims a limit.

use crate::facts::{EffectKind, Flow, Hazard, Item, Origin};

const BOUNDARIES: [&str; 12] = [
    "read only",
    "readonly",
    "only select",
    "select only",
    "select query",
    "select queries",
    "select statement",
    "allowlist",
    "whitelist",
    "allowed commands",
    "sandbox",
    "restricted",
];

/// The words of a tool's name and of the opening of its description, in lower case.
fn stated(item: &Item) -> String {
    let description = item.description.as_ref().map_or("", |text| &text.value);
    let mut text = String::from(" ");
    let mut previous = ' ';
    for c in item.name.chars().chain([' ']).chain(description.chars().take(400)) {
        if c.is_uppercase() && previous.is_lowercase() && text.len() <= item.name.len() {
            text.push(' ');
        }
        text.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
        previous = c;
    }
    text + " "
}

fn claims_boundary(item: &Item, flow: &Flow) -> bool {
    let text = stated(item);
    let promises_reading = flow.hazard == Hazard::Query
        && item.annotations.read_only == Some(true)
        && flow.dialect.as_deref() == Some("SQL");
    let writes_too = flow.hazard == Hazard::Query
        && [" insert ", " update "].iter().any(|verb| text.contains(verb))
        && !text.contains(" only ");
    promises_reading || !writes_too && BOUNDARIES.iter().any(|claim| text.contains(claim))
}

pub fn is_by_design(item: &Item, flow: &Flow) -> bool {
    let nouns: &[&str] = match flow.hazard {
        Hazard::Shell | Hazard::Program => {
            &["command", "commands", "shell", "terminal", "bash", "script", "process", "program"]
        }
        Hazard::Query => &[
            "sql",
            "query",
            "queries",
            "statement",
            "filter",
            "pipeline",
            "aggregation",
            "cypher",
            "ddl",
        ],
        Hazard::Code => {
            &["code", "script", "javascript", "js", "python", "applescript", "snippet", "template"]
        }
        Hazard::Regex => &["regex", "regexp", "regular", "pattern", "search", "grep"],
        _ => return false,
    };
    let text = stated(item);
    let parameter = if let Origin::Argument(path) = &flow.source {
        path.rsplit('.').next().unwrap_or_default().to_lowercase()
    } else {
        return false;
    };
    let is_named_so = flow.hazard != Hazard::Code
        && flow.hazard != Hazard::Shell
        && nouns.contains(&parameter.as_str());
    let is_stated = is_named_so || nouns.iter().any(|noun| text.contains(&format!(" {noun} ")));
    flow.whole && is_stated && flow.weak_guards.is_empty() && !claims_boundary(item, flow)
}

/// A promise to be read-only can be kept by the connection or the account rather than by a check.
pub fn unseen_enforcement(item: &Item, flow: &Flow) -> Option<String> {
    let options = item
        .effects
        .iter()
        .filter(|effect| effect.kind == EffectKind::Database)
        .flat_map(|effect| &effect.options);
    let is_read_only = options
        .map(|(name, value)| format!("{name}={value}").to_lowercase().replace('_', ""))
        .any(|option| {
            option.contains("readonly") && !option.ends_with("=false")
                || ["mode=ro", "authorizer"].iter().any(|sign| option.contains(sign))
        });
    let link = "the connection is opened with a read-only option, and what that still allows was not worked out";
    (flow.hazard == Hazard::Query && flow.whole && is_read_only).then(|| link.into())
}

pub fn broken_promise(item: &Item, flow: &Flow) -> bool {
    flow.whole && flow.weak_guards.is_empty() && claims_boundary(item, flow)
}
