//! Each server: what it is built with, its tools' powers, and its settings.

use indexmap::IndexMap;

use super::page::{BOLD, DIM, PLAIN, Page};
use crate::prose::abridged;
use crate::report::{settings, words};
use crate::review::{Review, Server};

/// How many names of one list are shown unless `verbose`.
const NAMES_SHOWN: usize = 12;

pub fn all(page: &mut Page, review: &Review, verbose: bool) {
    let most = if verbose { usize::MAX } else { NAMES_SHOWN };
    for (index, server) in review.servers.iter().enumerate() {
        page.heading(&format!("Server {} ({})", server.name, words::place(&server.location)));
        for (label, value) in words::server_details(review, index, most) {
            page.field(label, &value);
        }
        powers(page, review, index, most);
        own_settings(page, server, most);
    }
}

/// The tools that have the same powers share a line, the most dangerous first.
fn powers(page: &mut Page, review: &Review, server: usize, most: usize) {
    let mut items: Vec<_> = review
        .surface
        .iter()
        .chain(&review.unlisted)
        .filter(|item| item.server == server)
        .collect();
    items.sort_by_key(|item| (item.powers.is_empty(), item.powers.first().map(|it| it.kind)));
    let mut groups: IndexMap<String, Vec<_>> = IndexMap::new();
    items.iter().for_each(|item| groups.entry(words::powers(item)).or_default().push(&item.name));
    if !groups.is_empty() {
        let is_cut = groups.values().any(|names| names.len() - 1 > most);
        page.heading(if is_cut {
            "Powers (the `surface` command lists every tool)"
        } else {
            "Powers"
        });
    }
    for (powers, names) in groups {
        page.bullet(&format!("{}: {powers}", words::names(names, most)));
    }
}

fn own_settings(page: &mut Page, server: &Server, most: usize) {
    if !server.settings.is_empty() {
        page.heading("Settings");
    }
    let mut others = Vec::new();
    for setting in &server.settings {
        let default =
            settings::default(setting).map_or(String::new(), |it| format!(" (default {it})"));
        match &setting.trial {
            Some(trial) => {
                page.hang((PLAIN, "  "), (BOLD, &format!("`{}`{default}", trial.written())));
                page.tagged(PLAIN, "    ", &settings::effect(trial, most));
            }
            None => others.push(format!("`{}`{default}", setting.name)),
        }
    }
    if !others.is_empty() {
        page.tagged(DIM, "  Not tried: ", &abridged(others, most));
    }
}
