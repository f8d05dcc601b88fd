//! Tools of a local server whose stated job is to open or save the file that the user names.

use rustc_hash::FxHashSet;

use super::purpose::stated;
use crate::facts::{
    EffectKind, Flow, GuardKind, Hazard, Item, Origin, Server, Start, Transport, TransportKind,
    Verdict,
};
use crate::load::has_word;
use crate::rules::text::language::words_of;

const PATHS: &str = "path paths filepath filepaths file files filename filenames dir directory \
    folder";

const DOCUMENTS: &str = "file files doc document documents image images pdf pdfs workbook \
    spreadsheet presentation audio video videos csv screenshot";

const REMOVING: &str = "delete remove rm move mv rename";

/// Places whose very mention says that paths stay in them.
const ENCLOSURES: &str = "sandbox sandboxed workspace vault";

/// The words of "only inside the project folder" that limit, and those that name the place.
const LIMITS: &str = "allowed restricted confined relative within inside under only";
const PLACES: &str = "directory directories dir folder folders root roots project repository paths";

/// What a server that runs for one user, and nowhere means to keep paths in a folder, takes as paths.
pub struct NamedFiles(FxHashSet<String>);

impl NamedFiles {
    pub fn of(server: &Server) -> Self {
        let flows =
            server.items.iter().flat_map(|item| item.flows.iter().map(move |it| (item, it)));
        let named = flows.filter(|(item, flow)| is_called_a_file(item, flow));
        let arguments = named.filter_map(|(_, flow)| Some(argument_of(flow)?.to_lowercase()));
        Self(if is_unbounded_and_local(server) {
            arguments.collect()
        } else {
            FxHashSet::default()
        })
    }

    /// Beside the file that is named, that covers what else the tool does to that file's path.
    pub fn is_stated_job(&self, item: &Item, flow: &Flow) -> bool {
        let mut opened = item.flows.iter().filter(|it| self.opens(item, it));
        match flow.effect {
            _ if flow.hazard != Hazard::Path => false,
            // A tool that can overwrite any file gains nothing by clearing its own away.
            EffectKind::FileDelete => {
                let name = stated(item, None);
                let is_its_job = name.split(' ').any(|it| has_word(REMOVING, it));
                let mut written = opened.filter(|it| it.effect == EffectKind::FileWrite);
                written.any(|it| it.source == flow.source || !is_its_job && self.takes(item, flow))
            }
            _ => opened.any(|it| (it.sink, it.effect) == (flow.sink, flow.effect)),
        }
    }

    fn opens(&self, item: &Item, flow: &Flow) -> bool {
        flow.effect != EffectKind::FileDelete
            && self.takes(item, flow)
            && !crosses_network(item, flow)
    }

    fn takes(&self, item: &Item, flow: &Flow) -> bool {
        if flow.hazard != Hazard::Path
            || !argument_of(flow).is_some_and(|it| self.0.contains(&it.to_lowercase()))
        {
            return false;
        }
        let text = said_of(item, flow);
        let admits_absolute = text.contains(" absolute ") && !text.contains(" not absolute ");
        let is_free = match flow.start {
            Start::Chosen => true,
            Start::Replaceable => admits_absolute,
            Start::Fixed => false,
        };
        is_free && !claims_boundary(&text, admits_absolute)
    }
}

fn is_unbounded_and_local(server: &Server) -> bool {
    let is_stdio = |it: &Transport| it.kind == TransportKind::Stdio;
    let mut by_default = server.transports.iter().filter(|it| it.setting.is_none()).peekable();
    let is_local = match by_default.peek() {
        Some(_) => by_default.all(is_stdio),
        None => !server.transports.is_empty() && server.transports.iter().all(is_stdio),
    };
    let is_checked = |flow: &Flow| {
        flow.hazard == Hazard::Path
            && flow.whole
            && match &flow.verdict {
                Verdict::Guarded(guard) => guard.kind != GuardKind::FixedValues,
                _ => flow.faulty_guards().next().is_some(),
            }
    };
    is_local
        && server.roots_requested.is_none()
        && !server.items.iter().flat_map(|item| &item.flows).any(is_checked)
}

fn argument_of(flow: &Flow) -> Option<&str> {
    if let Origin::Argument(argument) = &flow.source { Some(argument) } else { None }
}

/// What the tool says of itself and of the argument.
fn said_of(item: &Item, flow: &Flow) -> String {
    let names = || argument_of(flow).unwrap_or_default().split('.');
    let mut params = item.all_params();
    params.retain(|it| names().any(|name| name.eq_ignore_ascii_case(&it.name)));
    let descriptions = params.iter().filter_map(|it| it.description.as_ref());
    let texts = descriptions.map(|it| stated(item, Some(it)));
    std::iter::once(stated(item, item.description.as_ref())).chain(texts).collect()
}

fn is_called_a_file(item: &Item, flow: &Flow) -> bool {
    let Some(argument) = argument_of(flow).filter(|_| flow.hazard == Hazard::Path) else {
        return false;
    };
    let words = words_of(argument);
    let has = |list| words.iter().any(|it| has_word(list, it));
    // A file name that is opened as it is given, under no folder, is a path.
    let is_path = !has("id") && (has(PATHS) || has(DOCUMENTS) && !has("name"));
    let says_which = words.len() > 1 && has(PATHS) && item.description.is_some();
    is_path && (says_which || said_of(item, flow).split(' ').any(|it| has_word(DOCUMENTS, it)))
}

fn claims_boundary(text: &str, admits_absolute: bool) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_limit = |word: &str| has_word(LIMITS, word) && !(admits_absolute && word == "relative");
    words.iter().enumerate().any(|(at, word)| {
        has_word(ENCLOSURES, word)
            || is_limit(word) && words[at + 1..].iter().take(4).any(|it| has_word(PLACES, it))
    })
}

/// Whether what is read may be sent, or what is fetched is saved under a name that was made up.
fn crosses_network(item: &Item, flow: &Flow) -> bool {
    let mut requests = item.effects.iter().filter(|effect| effect.kind == EffectKind::Network);
    let text = said_of(item, flow);
    [" upload", " send", " attach", " share", " post "].iter().any(|it| text.contains(it))
        || requests.any(|request| match flow.effect {
            // One that only fetches the same argument takes it as a file or as an address.
            EffectKind::FileRead => {
                !request.target_origins.contains(&flow.source)
                    || request.carries.iter().any(|it| matches!(it, Origin::File(_)))
            }
            _ => !flow.whole && request.target_origins.iter().any(Origin::is_argument),
        })
}
