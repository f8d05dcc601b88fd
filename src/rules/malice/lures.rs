//! `bundled-program`: a README that sends its reader to run a binary or an archive of the target's.

use super::has_any;
use super::package::Package;
use super::places::PLACES;
use crate::finding::Finding;
use crate::load::{has_word, paths};
use crate::rules::Context;
use crate::severity::Severity;
use crate::source::Span;

/// How far from a link the instructions for it can be.
const NEARBY_BYTES: usize = 1500;
const MAX_FILES: usize = 64;

pub fn check(context: &Context, package: &Package) -> Option<Finding> {
    let lure = &PLACES.lure;
    let is_one_of =
        |kinds: &str, name: &str| has_word(kinds, &paths::extension(name).to_ascii_lowercase());
    let listed = || context.program.target.listed_files();
    let mut shipped: Vec<_> = listed()
        .filter(|(_, name)| is_one_of(&lure.archives, name) || is_one_of(&lure.programs, name))
        .collect();
    shipped.sort_unstable();
    shipped.truncate(MAX_FILES);
    let mut found = Vec::new();
    for (&(file, text), (folder, name)) in
        package.readmes.iter().flat_map(|it| shipped.iter().map(move |file| (it, file)))
    {
        let Some((at, length)) = mention(text, name) else { continue };
        let nearby = text.floor_char_boundary(at.saturating_sub(NEARBY_BYTES / 4))
            ..text.floor_char_boundary(at + NEARBY_BYTES);
        let (nearby, path) = (&text[nearby], paths::child(folder, name));
        let orders = || nearby.lines().filter(|line| has_any(line, &lure.verbs));
        // A program that is not among the files can only be inside the archive.
        let is_inside = |word: &&str| {
            (is_one_of(&lure.programs, word) || is_one_of(&lure.launchers, word))
                && !word.contains('/')
                && listed().all(|(_, own)| own != *word)
        };
        let words = orders()
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)));
        let inside = words.map(|it| it.trim_end_matches('.')).take(NEARBY_BYTES).find(is_inside);
        let is_url =
            text[..at].rsplit(char::is_whitespace).next().is_some_and(|it| it.contains("://"));
        let is_linked =
            (is_url || text[at + length..].starts_with([')', '"'])) && orders().next().is_some();
        let (severity, what, doubt) = match (is_one_of(&lure.archives, name), inside) {
            (true, Some(program)) => {
                (Severity::Critical, format!("`{program}` from the archive `{path}`"), None)
            }
            (true, None) if is_linked && has_any(nearby, &lure.fetching) => (
                Severity::High,
                format!("what is in the archive `{path}`"),
                Some("Whether the archive holds a program."),
            ),
            (false, _) if is_linked => (Severity::Critical, format!("the program `{path}`"), None),
            (false, _) if orders().any(|line| line.contains(name)) => (
                Severity::High,
                format!("the program `{path}`"),
                Some("Whether it is built from the source beside it."),
            ),
            _ => continue,
        };
        let span = Span { file, start: at as u32, end: (at + length) as u32 };
        let title = format!("The README sends its reader to run {what}, which cannot be reviewed");
        found.push(Finding::new("bundled-program", severity, span, title).with_doubt(doubt));
    }
    found.into_iter().min_by_key(|it| std::cmp::Reverse(it.severity))
}

/// Where the text names the file, in a link if it has one.
fn mention(text: &str, name: &str) -> Option<(usize, usize)> {
    let encoded = name.replace(' ', "%20");
    let linked = [")", "\""].iter().find_map(|end| text.find(&format!("{encoded}{end}")));
    linked.map(|at| (at, encoded.len())).or_else(|| Some((text.find(name)?, name.len())))
}
