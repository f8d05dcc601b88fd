//! Tools of a local server whose stated job is to open or save the file that the user names.

use super::purpose::stated;
use crate::facts::{EffectKind, Flow, Hazard, Item, Origin, Server, TransportKind, Verdict};
use crate::load::has_word;
use crate::rules::text::language::words_of;

/// Ways to say that paths stay in some folder.
const BOUNDARIES: [&str; 12] = [
    " allowed ",
    " sandbox",
    " workspace",
    " restricted ",
    " confined ",
    " relative to ",
    " within ",
    " inside ",
    " root ",
    " vault ",
    " project ",
    " only ",
];

const PATHS: &str = "path paths filepath file files filename dir directory folder";

const DOCUMENTS: &str = "file files doc document documents image images pdf workbook spreadsheet \
    presentation audio video csv";

/// Whether it runs for one user, and nowhere means to keep paths in a folder.
pub fn is_unbounded_and_local(server: &Server) -> bool {
    let mut by_default = server.transports.iter().filter(|it| it.setting.is_none()).peekable();
    let is_checked = |flow: &Flow| {
        flow.hazard == Hazard::Path
            && flow.whole
            && (matches!(flow.verdict, Verdict::Guarded(_))
                || flow.faulty_guards().next().is_some())
    };
    by_default.peek().is_some()
        && by_default.all(|it| it.kind == TransportKind::Stdio)
        && server.roots_requested.is_none()
        && !server.items.iter().flat_map(|item| &item.flows).any(is_checked)
}

pub fn is_stated_job(item: &Item, flow: &Flow) -> bool {
    let Origin::Argument(argument) = &flow.source else { return false };
    let name = argument.rsplit('.').next().unwrap_or_default();
    let of_parameter = item.params.iter().filter(|it| it.name == name);
    let of_parameter = of_parameter.filter_map(|it| it.description.as_ref());
    let mut text = stated(item, item.description.as_ref());
    text.extend(of_parameter.map(|it| stated(item, Some(it))));
    let words = words_of(name);
    // A file name that is opened as it is given, under no folder, is a path.
    let has = |list| words.iter().any(|it| has_word(list, it));
    let is_path = !has("id") && (has(PATHS) || has(DOCUMENTS) && !has("name"));
    // What is read may be what is sent.
    let leaves_machine = flow.effect == EffectKind::FileRead
        && item.effects.iter().any(|effect| effect.kind == EffectKind::Network)
        || [" upload", " send", " attach", " share", " post "].iter().any(|it| text.contains(it));
    flow.hazard == Hazard::Path
        && flow.whole
        && flow.effect != EffectKind::FileDelete
        && is_path
        && text.split(' ').any(|word| has_word(DOCUMENTS, word))
        && !BOUNDARIES.iter().any(|claim| text.contains(claim))
        && !leaves_machine
}
