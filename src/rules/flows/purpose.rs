//! Whether running its input is what a tool says that it is for, and whether it claims a limit.

use crate::facts::{
    Dialect, Effect, EffectKind, Flow, GuardKind, Hazard, Item, Origin, Start, Text, Verdict,
};
use crate::load::has_word;

const BOUNDARIES: [&str; 11] = [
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
    "restricted",
];

/// The words of a tool's name and of the opening of its description, in lower case.
pub fn stated(item: &Item, description: Option<&Text>) -> String {
    let description = description.map_or("", |text| &text.value);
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

/// A limit is not claimed where the setting that opens the path also takes it out of the description.
fn claims_boundary(item: &Item, flow: &Flow) -> bool {
    let is_its_setting = |origin: &Origin| match (origin, flow.setting.as_deref()) {
        (Origin::Environment(name), Some(setting)) => name == setting,
        (Origin::CommandLine, Some(setting)) => setting.starts_with('-'),
        _ => false,
    };
    let varies = item.description.iter().flat_map(|text| &text.origins).any(is_its_setting);
    claims_in(item.description.as_ref(), item, flow) && !(varies && can_drop_claim(item, flow))
}

fn can_drop_claim(item: &Item, flow: &Flow) -> bool {
    let mut variants = item.description.iter().flat_map(|text| &text.variants);
    variants.any(|variant| !claims_in(Some(variant), item, flow))
}

fn claims_in(description: Option<&Text>, item: &Item, flow: &Flow) -> bool {
    let text = stated(item, description);
    let promises_reading = flow.hazard == Hazard::Query
        && item.annotations.read_only == Some(true)
        && flow.dialect == Some(Dialect::Sql);
    let lacks_sandbox = text.contains("sandbox") && !flow.is_isolated;
    promises_reading
        || lacks_sandbox
        || !says_it_writes(&text, flow) && BOUNDARIES.iter().any(|claim| text.contains(claim))
}

fn has_negation(text: &str) -> bool {
    text.split(' ')
        .any(|word| has_word("no not never cannot blocked rejected disallowed unless", word))
}

fn says_it_writes(text: &str, flow: &Flow) -> bool {
    flow.hazard == Hazard::Query
        && [" insert ", " update "].iter().any(|verb| text.contains(verb))
        && !text.contains(" only ")
}

/// Beside the input that the tool says it runs, that covers what else goes into the same command.
pub fn is_by_design(item: &Item, flow: &Flow) -> bool {
    let gives_as_much = |other: &&Flow| {
        other.verdict == Verdict::Open
            && (other.sink == flow.sink || other.source == flow.source)
            && (other.is_isolated, &other.dialect) == (flow.is_isolated, &flow.dialect)
            && (other.hazard == Hazard::Code) == (flow.hazard == Hazard::Code)
            && other.hazard.runs_code()
            && (flow.is_relayed || !other.is_relayed)
            && (other.setting.is_none() || other.setting == flow.setting)
    };
    is_stated_purpose(item, flow)
        || flow.hazard.runs_code()
            && item.flows.iter().filter(gives_as_much).any(|it| is_stated_purpose(item, it))
}

fn is_stated_purpose(item: &Item, flow: &Flow) -> bool {
    let nouns = match flow.hazard {
        Hazard::Shell | Hazard::Program => {
            "command commands shell terminal bash script process program"
        }
        Hazard::Query => "sql query queries statement filter pipeline aggregation cypher ddl",
        Hazard::Code => "code script javascript js python applescript snippet template",
        Hazard::Regex => "regex regexp regular pattern search grep",
        _ => return false,
    };
    if !flow.whole && flow.start != Start::Chosen {
        return false;
    }
    let text = stated(item, item.description.as_ref());
    let Origin::Argument(path) = &flow.source else { return false };
    let parameter = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_named_so =
        !matches!(flow.hazard, Hazard::Code | Hazard::Shell) && has_word(nouns, &parameter);
    let is_stated = is_named_so || nouns.split(' ').any(|noun| text.contains(&format!(" {noun} ")));
    // A check stands for a limit, unless the tool says outright that it has none.
    let takes_any = |noun| text.contains(&format!(" any {noun} "));
    let is_unlimited = flow.weak_guards.iter().all(|it| it.kind == GuardKind::Sorting)
        || text.contains(" arbitrary ")
        || says_it_writes(&text, flow) && !has_negation(&text)
        || nouns.split(' ').any(takes_any);
    let starts_command = flow.hazard == Hazard::Shell
        && flow.start == Start::Chosen
        && has_word("command commands cmd script", &parameter);
    (flow.whole || starts_command) && is_stated && is_unlimited && !claims_boundary(item, flow)
}

/// Why it is not certain that a whole statement gets past the limit that the tool claims.
pub fn doubt_about_limit(item: &Item, flow: &Flow) -> Option<String> {
    if flow.hazard != Hazard::Query || !flow.whole {
        return None;
    }
    let is_limited_twin = |other: &Flow| {
        (other.hazard, &other.source) == (flow.hazard, &flow.source)
            && matches!(other.verdict, Verdict::Guarded(_))
    };
    let may_be_other_mode = claims_boundary(item, flow)
        && can_drop_claim(item, flow)
        && item.flows.iter().any(is_limited_twin);
    let link = "the limit is claimed only in some configurations, and whether this path is taken in those was not worked out";
    let has_limit =
        claims_boundary(item, flow) || !flow.weak_guards.is_empty() && !is_by_design(item, flow);
    let inspection = (flow.was_inspected && has_limit).then_some(
        "the statement is parsed or planned first, and what is then refused was not worked out",
    );
    unseen_enforcement(item).or(inspection).or(may_be_other_mode.then_some(link)).map(str::to_owned)
}

/// A name that starts with a dash gets past a look-up only if there is such a file.
pub fn doubt_about_option(item: &Item, flow: &Flow) -> Option<String> {
    let mut earlier = item.effects.iter().take_while(|it| it.span != flow.sink);
    let looks_it_up = |it: &Effect| {
        it.kind == EffectKind::FileRead
            && it.target.starts_with(Text::HOLE)
            && it.target_origins == std::slice::from_ref(&flow.source)
    };
    let link = "it is first looked up as a file, and whether the call goes on without one was not worked out";
    (flow.hazard == Hazard::Option && earlier.any(looks_it_up)).then(|| link.into())
}

/// A promise to be read-only can be kept by the connection or the account rather than by a check.
fn unseen_enforcement(item: &Item) -> Option<&'static str> {
    let queries = item.effects.iter().filter(|effect| effect.kind == EffectKind::Database);
    let options = queries.flat_map(|effect| &effect.options);
    let is_read_only = options
        .map(|(name, value)| format!("{name}={value}").to_lowercase().replace('_', ""))
        .any(|option| {
            option.contains("readonly") && !option.ends_with("=false")
                || ["mode=ro", "authorizer"].iter().any(|sign| option.contains(sign))
        });
    let link = "the connection is opened with a read-only option, and what that still allows was not worked out";
    is_read_only.then_some(link)
}

pub fn broken_promise(item: &Item, flow: &Flow) -> bool {
    flow.hazard != Hazard::Path
        && flow.whole
        && flow.weak_guards.is_empty()
        && !flow.was_inspected
        && claims_boundary(item, flow)
}
