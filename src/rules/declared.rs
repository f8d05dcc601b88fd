//! The rules, built in or from a config, that say what they match among the facts.

use super::Context;
use crate::catalogue::Rule;

use crate::finding::{Finding, Results};
use crate::source::Span;

pub fn check(rules: &'static [Rule], context: &Context, results: &mut Results) {
    for (rule, matcher) in rules.iter().filter_map(|rule| Some((rule, rule.matches.as_ref()?))) {
        for (index, server) in context.analysis.servers.iter().enumerate() {
            let mut tools = indexmap::IndexMap::<Span, Vec<String>>::new();
            for item in &server.items {
                for span in matcher.places(item) {
                    tools.entry(span).or_default().push(item.name.clone());
                }
            }
            let at = |span| Finding::new(&rule.id, rule.severity, span, &rule.title);
            let found = tools.into_iter().map(|(span, tools)| Finding { tools, ..at(span) });
            results.add(index, found);
        }
    }
}
