//! `mutable-definition`: what the model is told can change after the server has been approved.

use indexmap::IndexMap;

use crate::facts::{EffectKind, Item, ItemKind, Origin, Server, Step, Text};
use crate::finding::{Finding, ObservationKind, Results};
use crate::rules::shared::effects;
use crate::rules::text::language::mentions;
use crate::severity::Severity;
use crate::source::{Sources, Span};

/// How a definition comes to differ.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cause {
    severity: Severity,
    /// Completes "depends on …".
    phrase: String,
    doubt: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// One of several texts is chosen.
    Wording,
    /// A value is filled into a text.
    Filling,
    /// The few words that name a resource.
    Label,
    Listing,
}

/// Where a text is written, and whose it is.
type Place<'a> = (Span, Option<&'a Item>);

pub fn check(
    server: &Server,
    index: usize,
    sources: &Sources,
    results: &mut Results,
) -> Vec<Finding> {
    let mut groups: IndexMap<(Cause, bool), Vec<Place>> = IndexMap::new();
    let mut configured = None;
    let mut weigh = |origins: Vec<&Origin>, part, span, item| {
        let causes = origins.iter().filter_map(|origin| cause(origin, part, server, sources));
        match causes.max() {
            Some(cause) => {
                groups.entry((cause, part == Part::Listing)).or_default().push((span, item))
            }
            None if origins.is_empty() => {}
            None => configured = configured.or(Some(span)),
        }
    };
    let of_items =
        server.items.iter().flat_map(|item| item.texts().map(move |it| (it, Some(item))));
    for (text, item) in server.instructions.iter().map(|text| (text, None)).chain(of_items) {
        let forms = text.forms();
        let part = match item {
            // Resources come and go, and are named after what they hold.
            Some(item)
                if item.kind == ItemKind::Resource && forms.iter().all(|it| is_label(it)) =>
            {
                Part::Label
            }
            _ if differ_in_wording(&forms) => Part::Wording,
            _ => Part::Filling,
        };
        let span = forms.last().map_or(text.span, |form| form.span);
        weigh(forms.iter().flat_map(|form| &form.origins).collect(), part, span, item);
    }
    for item in &server.items {
        // Where a database supplies the entries, the clock says when a cached copy expires.
        let is_fetched = item.texts().any(|text| text.origins.contains(&Origin::Database));
        let causes = item.listed_when.iter().filter(|it| !is_fetched || **it != Origin::Clock);
        weigh(causes.collect(), Part::Listing, item.span, Some(item));
    }
    if let Some(span) = configured {
        let text = "Some definitions depend on the operator's settings or on bundled files. They were reviewed as the defaults give them.";
        results.observe(index, ObservationKind::ResidualRisk, span, text);
    }
    let changed =
        groups.iter().map(|((cause, is_listing), places)| finding(cause, *is_listing, places));
    changed.chain(added_tools(server, sources)).collect()
}

fn added_tools(server: &Server, sources: &Sources) -> Option<Finding> {
    let weigh = |(span, origin): &(Span, Origin)| {
        // The model learns nothing new from words that it gave itself.
        let part = if origin.is_argument() { Part::Filling } else { Part::Wording };
        Some((cause(origin, part, server, sources)?, *span))
    };
    let (cause, span) = server.added_tools.iter().filter_map(weigh).max()?;
    let title = format!("A call can add tools whose definitions depend on {}", cause.phrase);
    Some(Finding::new("mutable-definition", cause.severity, span, title))
}

fn is_label(text: &Text) -> bool {
    text.value.split_whitespace().count() <= 8
}

/// One word that varies is a value filled in, and gives no new order.
fn differ_in_wording(forms: &[&Text]) -> bool {
    let words =
        |text: &'_ Text| text.value.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let first = words(forms[0]);
    forms[1..].iter().map(|form| words(form)).any(|other| {
        let differing = first.iter().zip(&other).filter(|(a, b)| a != b).count();
        first.len() != other.len() || differing > 1 || first.len() < 4
    })
}

fn finding(cause: &Cause, is_listing: bool, places: &[Place]) -> Finding {
    let mut tools: Vec<_> =
        places.iter().filter_map(|(_, item)| Some((*item)?.name.clone())).collect();
    tools.dedup();
    let subject = match (&tools[..], is_listing) {
        ([], _) => "The server's instruction text".into(),
        ([tool], false) => format!("The definition of `{tool}`"),
        ([tool], true) => format!("Whether `{tool}` is listed"),
        (_, false) => "The text of several definitions".into(),
        (_, true) => "Which tools are listed".into(),
    };
    let title = format!("{subject} depends on {}", cause.phrase);
    let step = |&(span, item): &Place| {
        Some(Step { span, note: format!("`{}` can change here", item?.name) })
    };
    let trace = places.iter().filter_map(step).take(12).collect();
    let finding = Finding::new("mutable-definition", cause.severity, places[0].0, title);
    Finding { tools, trace, ..finding }.with_doubt(cause.doubt)
}

/// `None` for what the operator or the package fixes.
fn cause(origin: &Origin, part: Part, server: &Server, sources: &Sources) -> Option<Cause> {
    use Severity::{High, Low, Medium};
    let by_part = |wording, filling, listing| match part {
        Part::Wording => wording,
        Part::Filling => filling,
        Part::Label => Low,
        Part::Listing => listing,
    };
    let (severity, phrase) = match origin {
        Origin::Network(Some(host)) => {
            (by_part(High, High, Low), format!("a response from `{host}`"))
        }
        Origin::Network(None) if part == Part::Filling && !makes_requests(server) => {
            let doubt = Some("whether the library asks another machine, or keeps the value itself");
            return Some(Cause { severity: Medium, phrase: "a library's answer".into(), doubt });
        }
        Origin::Network(None) => (by_part(High, High, Low), "a network response".into()),
        Origin::Database => (by_part(Medium, Medium, Low), "a database".into()),
        Origin::Process => (by_part(Medium, Low, Low), "the output of a program".into()),
        Origin::Clock => (by_part(High, Low, Medium), "the clock".into()),
        Origin::Random => (by_part(High, Low, Medium), "chance".into()),
        Origin::EarlierCall | Origin::Argument(_) => {
            (by_part(High, Medium, Medium), "earlier calls".into())
        }
        Origin::ClientIdentity => (by_part(Medium, Low, Low), "which client is connected".into()),
        Origin::Header(_) if part != Part::Listing => (Low, "the request's headers".into()),
        Origin::File(path) => return marker(path, part, server, sources),
        _ => return None,
    };
    Some(Cause { severity, phrase, doubt: None })
}

/// An awaited call to a library that has no model is taken for a request, and may be none.
fn makes_requests(server: &Server) -> bool {
    effects(server).any(|(effect, _)| effect.kind == EffectKind::Network)
}

/// A file that is neither shipped nor a settings file, such as one that marks a first run.
fn marker(path: &str, part: Part, server: &Server, sources: &Sources) -> Option<Cause> {
    let name = path.rsplit(['/', '\\', Text::HOLE]).next();
    let name = name.filter(|name| name.contains(char::is_alphanumeric))?;
    let mut writes = effects(server).filter(|(effect, _)| effect.kind == EffectKind::FileWrite);
    if mentions(name, "SETTINGS_FILE") {
        None
    } else if writes.any(|(effect, _)| effect.target.ends_with(name)) {
        let phrase = format!("the file `{path}`, which the server itself writes");
        Some(Cause { severity: Severity::High, phrase, doubt: None })
    } else if part == Part::Filling || sources.iter().any(|(_, file)| file.path.ends_with(name)) {
        None
    } else {
        let severity = if part == Part::Wording { Severity::Medium } else { Severity::Low };
        let phrase = format!("the file `{path}`");
        Some(Cause { severity, phrase, doubt: Some("Who creates that file.") })
    }
}
