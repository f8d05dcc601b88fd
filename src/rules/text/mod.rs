//! Rules on what the model reads.

mod encodings;
mod hidden;
pub(super) mod language;
mod names;
mod passages;
mod reviewer;
mod wording;

use rustc_hash::FxHashMap;

use passages::Owner;
pub(super) use passages::{Passage, passages};

use super::Context;
use crate::finding::Results;

pub fn check(context: &Context, results: &mut Results) {
    let sources = context.program.sources;
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let tools = server.items.iter().map(|item| item.name.to_lowercase()).collect();
        let mut found = names::check(server);
        let mut owners = FxHashMap::default();
        for passage in passages(server) {
            let owner = passage.items.first().map(|&item| {
                &*owners.entry(std::ptr::from_ref(item)).or_insert_with(|| Owner::of(item))
            });
            let names = passage.names(owner, &tools);
            let judgement = language::judge(&passage.text.value, &names);
            found.extend(hidden::check(&passage, &judgement, &names, sources));
            found.extend(wording::check(&passage, &judgement, sources));
        }
        results.add(index, super::shared::merged(found));
    }
    results.findings.extend(hidden::in_source(context));
    results.findings.extend(reviewer::check(context));
}

/// A piece of the target's text, on one line. It is cut between words, so that no secret is left
/// in a form that redaction would not know.
fn quote(text: &str) -> String {
    const LONGEST: usize = 300;
    let mut quoted = String::new();
    for word in text.split_whitespace() {
        let room = LONGEST.saturating_sub(quoted.len());
        if word.len() > room {
            if !word.is_ascii() {
                quoted.push_str(&word[..word.floor_char_boundary(room)]);
            }
            quoted.push('…');
            break;
        }
        quoted.push_str(word);
        quoted.push(' ');
    }
    format!("“{}”", quoted.trim_end())
}
