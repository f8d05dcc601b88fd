//! Rules on what the model reads.

mod encodings;
mod hidden;
pub(super) mod language;
mod names;
mod passages;
mod reviewer;
mod wording;

use std::ptr::from_ref;

use rayon::prelude::*;

use passages::Owner;
pub(super) use passages::{Passage, passages};

use super::Context;
use crate::budget::Account;
use crate::finding::Results;
use crate::source::FileId;

pub fn check(context: &Context, results: &mut Results) {
    let sources = context.program.sources;
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let tools = server.items.iter().map(|item| item.name.to_lowercase()).collect();
        let mut found = names::check(server);
        let mut passages = passages(server);
        passages.retain(|it| affords(context, it.text.span.file, it.text.value.len()));
        let same_owner = |a: &Passage, b: &Passage| {
            a.items.first().map(|it| from_ref(*it)) == b.items.first().map(|it| from_ref(*it))
        };
        let check_all = |passages: &[Passage]| {
            let owner = passages[0].items.first().map(|item| Owner::of(item));
            let check = |passage: &Passage| {
                let names = passage.names(owner.as_ref(), &tools);
                let judgement = language::judge(&passage.text.value, &names);
                let hidden = hidden::check(passage, &judgement, &names, sources);
                hidden.into_iter().chain(wording::check(passage, &judgement, sources))
            };
            Vec::from_iter(passages.iter().flat_map(check))
        };
        found.par_extend(passages.par_chunk_by(same_owner).flat_map_iter(check_all));
        results.add(index, super::shared::merged(found));
    }
    results.findings.extend(hidden::in_source(context));
    results.findings.extend(reviewer::check(context));
}

/// Pays for judging one text of a file.
fn affords(context: &Context, file: FileId, bytes: usize) -> bool {
    // Even a short text takes some time, and a long one is held as tagged words.
    const LEAST_BYTES: usize = 32;
    const MOST_BYTES: u64 = 2 << 20;
    let (target, bytes) = (context.program.target, bytes.max(LEAST_BYTES) as u64);
    let cost =
        if bytes > target.budget.scaled(MOST_BYTES).max(MOST_BYTES) { u64::MAX } else { bytes };
    target.budget.afford(Account::Prose, cost, target.sources.get(file).map_or("", |it| &it.path))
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
