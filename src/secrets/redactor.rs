//! Replaces credentials with `<redacted: type>`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};

/// Knows credentials by their form, and by value where the target's files gave them away: a
/// password that has been copied into a description no longer stands beside its name.
#[derive(Debug, Default)]
pub struct Redactor {
    values: Option<AhoCorasick>,
    kinds: Vec<&'static str>,
}

impl Redactor {
    pub fn new(known: &[(String, &'static str)]) -> Self {
        // An excerpt shows one line of a key that has several.
        let lines = known.iter().flat_map(|(value, kind)| {
            let lines = value.split(['\n', '\\', '"', '\'', '`', ' ']);
            lines.filter(|line| line.len() >= 6).map(move |line| (line, *kind))
        });
        let lines: BTreeMap<_, _> = lines.collect();
        let build =
            || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(lines.keys());
        Self {
            values: (!lines.is_empty()).then(build).and_then(Result::ok),
            kinds: lines.values().copied().collect(),
        }
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let by_form = super::find(text).into_iter().map(|secret| (secret.bytes, secret.kind));
        let by_value = self.values.iter().flat_map(|values| values.find_iter(text));
        let mut found: Vec<_> =
            by_form.chain(by_value.map(|it| (it.range(), self.kinds[it.pattern()]))).collect();
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        found.sort_by_key(|(bytes, _)| bytes.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for (bytes, kind) in found {
            if bytes.start >= done {
                redacted.extend([&text[done..bytes.start], "<redacted: ", kind, ">"]);
            }
            done = done.max(bytes.end);
        }
        Cow::Owned(redacted + &text[done..])
    }
}
