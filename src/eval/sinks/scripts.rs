//! Input in a query, a script, serialised data or a pattern.

use super::Sink;
use super::flows::Judgement;
use crate::eval::domain::{Chars, Known, Link, Occurrence, Traits, Value};
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{EffectKind, Hazard};
use crate::source::Span;

/// The quote that is open at the end of a text. Inside `raw`, a backslash escapes nothing.
pub fn open_quote(text: &str, quotes: &str, raw: char) -> Option<char> {
    let (mut open, mut is_escaped) = (None, false);
    for c in text.chars() {
        match open {
            _ if is_escaped => {}
            Some(quote) if c == quote => open = None,
            None if quotes.contains(c) => open = Some(c),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped && open != Some(raw);
    }
    open
}

/// The quote around input in a script. Only its own line is read, since comments hold stray quotes.
pub(super) fn script_quote(before: &str) -> Option<char> {
    open_quote(before.rsplit('\n').next().unwrap_or_default(), "'\"`", '\0')
}

fn stays_in(quote: char, known: &Known) -> bool {
    let harmless = known.absent.union(known.escaped);
    let can_interpolate = quote == '`' && !harmless.has('$') && !harmless.has('{');
    (known.absent.has(quote) || known.escaped.has(quote) && harmless.has('\\')) && !can_interpolate
}

/// Whether input stands in a string literal that it can break out of.
pub fn leaves_quotes(place: &Occurrence, known: &Known) -> bool {
    let is_code = place.before.contains(['(', '=']);
    is_code
        && !known.has(Traits::CONSTANT)
        && script_quote(&place.before).is_some_and(|quote| !stays_in(quote, known))
}

fn is_whole(place: &Occurrence) -> bool {
    place.is_last && place.before.trim().is_empty()
}

/// Only a statement can stand there, so the caller is meant to write one.
fn is_subquery(place: &Occurrence) -> bool {
    let opening = place.before.trim_end().strip_suffix('(');
    let keyword = opening.and_then(|before| before.split_whitespace().next_back());
    keyword.is_some_and(|word| ["from", "exists"].iter().any(|own| word.eq_ignore_ascii_case(own)))
        && open_quote(&place.before, "'\"`", '\0').is_none()
}

const STATEMENTS: [(&str, &str); 9] = [
    ("select ", " from "),
    ("insert ", "into "),
    ("update ", " set "),
    ("delete ", "from "),
    ("drop ", "table"),
    ("create ", "table"),
    ("alter ", "table"),
    ("describe ", "table"),
    ("show ", " from "),
];

fn starts_like_sql(before: &str) -> bool {
    let start =
        before.split_whitespace().take(limits::QUERY_WORDS).collect::<Vec<_>>().join(" ") + " ";
    let is_upper = start.chars().take(4).all(|c| c.is_ascii_uppercase());
    let start = start.to_lowercase();
    STATEMENTS.iter().any(|(verb, partner)| {
        start.starts_with(verb)
            && start.contains(partner)
            && (is_upper || start.contains(" where "))
    })
}

/// Whether it is SQL with input built into it.
pub fn is_built_query(value: &Value) -> bool {
    value.alternatives().any(|text| {
        matches!(text, Value::Text(_)) && text.is_tainted() && starts_like_sql(&text.sketch())
    })
}

impl Machine<'_> {
    pub(super) fn judge_query(
        &mut self,
        query: &Value,
        dialect: &str,
        is_single: bool,
        sink: &Sink,
        doubt: Option<&str>,
    ) {
        let text = query.map(|query| match query {
            Value::Obj(_) if !self.is_list(query) => {
                Value::any_of(["text", "sql", "query"].map(|name| self.field(query, name)))
            }
            other => other.clone(),
        });
        // A driver prepares a statement that has a name, and then takes only one.
        let is_prepared = is_single
            || sink.api.to_lowercase().contains("prepare")
            || ["name", "queryMode"].iter().any(|option| !self.field(query, option).is_nil());
        let setting = |words: &str| {
            self.observed
                .effects
                .iter()
                .find(|effect| {
                    effect.kind == EffectKind::Database
                        && ["ONLY", "only", "Only"].iter().any(|it| effect.target.contains(it))
                        && effect.target.to_uppercase().replace('_', " ").contains(words)
                })
                .map(|effect| effect.span)
        };
        let (transaction, pragma) = (setting("READ ONLY"), setting("QUERY ONLY"));
        for (place, mut known) in self.places(&text) {
            // Cypher takes one statement, and only plans it after this word.
            if dialect == "Cypher" && place.before.trim().eq_ignore_ascii_case("explain") {
                self.note_inspected(&Value::Input(place.input.clone()));
                continue;
            }
            let mut judgement = in_query(&place, &known);
            let is_single_statement = known.absent.has(';') || pragma.is_some() || is_prepared;
            let whole = is_whole(&place) || is_subquery(&place);
            if whole {
                // The verdict rests on the statements that this run has sent before.
                self.summaries.spoil();
            }
            match transaction.or(pragma) {
                Some(span) if whole && is_single_statement => {
                    known.guard = Some(span);
                    judgement = Judgement::safe("the database runs it as one read-only statement");
                }
                Some(span) if !is_single_statement => known = known.and(&Known::weak(
                    "a read-only transaction can be ended by a further statement in the same text",
                    span,
                    None,
                )),
                _ => {}
            }
            if doubt.is_none() || starts_like_sql(&place.before) {
                let doubt = judgement.doubt.clone().or(doubt.map(str::to_owned));
                self.add_flow(
                    Hazard::Query,
                    sink,
                    &place,
                    &known,
                    Judgement { dialect: Some(dialect.into()), whole, doubt, ..judgement },
                );
            }
        }
    }

    /// SQL with input in it can leave by an HTTP body or a vendor's client.
    pub fn notice_embedded_query(&mut self, values: &[Value], api: &str, span: Span) {
        let mut queries = Vec::new();
        for value in values {
            self.visit_texts(value, &mut |text| {
                queries.extend(is_built_query(text).then(|| text.clone()))
            });
        }
        let sink = Sink { effect: EffectKind::Database, api, span, is_isolated: false };
        for query in queries {
            self.judge_query(
                &query,
                "SQL",
                false,
                &sink,
                Some("the text looks like SQL, but what receives it is not known to run it"),
            );
        }
    }

    pub(super) fn judge_filter(&mut self, filter: &Value, dialect: &str, sink: &Sink) {
        let script = self.field(filter, "$where");
        self.judge_code(&script, Some("JavaScript"), sink);
        let conditions = if matches!(filter, Value::Obj(_)) && !self.is_list(filter) {
            self.entry_parts(filter, 1)
        } else {
            Vec::new()
        };
        let values = conditions
            .into_iter()
            .map(|condition| (condition.value, false))
            .chain([(filter.clone(), true)]);
        for (value, whole) in values.collect::<Vec<_>>() {
            let bare = Value::any_of(
                value.alternatives().filter(|value| matches!(value, Value::Input(_))).cloned(),
            );
            self.judge(&bare, Hazard::Query, sink, |_, place, known| {
                let is_text = known.has(Traits::STRING)
                    || place.input.node.derives_by(Link::Rewritten)
                    || place.input.node.derives_by(Link::Opaque);
                (!is_text).then(|| Judgement {
                    dialect: Some(dialect.into()),
                    whole,
                    ..Judgement::default()
                })
            });
        }
    }

    pub(super) fn judge_code(&mut self, script: &Value, language: Option<&str>, sink: &Sink) {
        self.judge(script, Hazard::Code, sink, |_, place, known| {
            let judgement = if language == Some("a module's name") {
                as_module_name(place, known)
            } else {
                in_script(place, known)
            };
            // A wrapper with no quotes around the input still runs all of it as it was written.
            let whole = is_whole(place)
                || script_quote(&place.before).is_none()
                    && script.inputs().len() == 1
                    && place.before.trim_end_matches(' ').ends_with(['\n', '{']);
            Some(Judgement { dialect: language.map(str::to_owned), whole, ..judgement })
        });
        if language != Some("a module's name") {
            self.judge_upstream(script, Hazard::Code, sink);
        }
    }

    pub(super) fn judge_deserialization(&mut self, data: &Value, sink: &Sink) {
        // An open file stands for its content, and the input for the choice of that file.
        let opened = data.alternatives().filter_map(Value::as_lib).flat_map(|lib| {
            lib.chain()
                .filter_map(|lib| lib.args.get(0).or(lib.content.as_ref()))
                .cloned()
                .collect::<Vec<_>>()
        });
        let sources = Value::any_of(std::iter::once(data.clone()).chain(opened));
        self.judge(&sources, Hazard::Deserialization, sink, |_, _, known| {
            Some(if known.has(Traits::CONFINED) { Judgement::doubtful("the file must lie inside a root, and whether the caller can put one there is not known") } else { Judgement::default() })
        });
        self.judge_upstream(data, Hazard::Deserialization, sink);
    }

    pub(super) fn judge_regex(&mut self, pattern: &Value, sink: &Sink) {
        self.judge(pattern, Hazard::Regex, sink, |_, place, known| {
            let is_inert = known.has(Traits::REGEX_ESCAPED)
                || known.absent.union(known.escaped).covers(Chars::of("(*+"));
            let judgement = if is_inert {
                Judgement::safe("it is escaped before it becomes a pattern")
            } else {
                Judgement::default()
            };
            Some(Judgement { whole: is_whole(place), ..judgement })
        });
    }
}

fn in_query(place: &Occurrence, known: &Known) -> Judgement {
    let in_brackets = place.before.ends_with('[').then_some(']');
    match open_quote(&place.before, "'\"`", '\0').or(in_brackets) {
        Some(quote)
            if known.absent.has(quote) || known.doubled.has(quote) || stays_in(quote, known) =>
        {
            Judgement::safe("it cannot leave its quotes")
        }
        Some(quote) if known.escaped.has(quote) => {
            Judgement::weak("it escapes the quote and not the backslash")
        }
        Some(_) if !known.doubled.is_empty() => {
            Judgement::weak("the quote that is doubled is not the one around it")
        }
        Some(_) => Judgement::default(),
        None if known.has(Traits::SQL_QUOTED) => Judgement::safe("it is quoted by the driver"),
        None if known.absent.covers(Chars::of(" ;'(")) => {
            Judgement::safe("it can only be an identifier or a number")
        }
        None if known.has(Traits::LITERAL) => Judgement::doubtful(
            "it is encoded as a JSON or Python literal, which only some query languages read the same way",
        ),
        None if !known.doubled.is_empty() => {
            Judgement::weak("doubling quotes protects nothing outside quotes")
        }
        None => Judgement::default(),
    }
}

fn in_script(place: &Occurrence, known: &Known) -> Judgement {
    match script_quote(&place.before) {
        _ if known.has(Traits::LEAVES_INNER_QUOTES) => Judgement::weak(
            "the script is only escaped as a whole, and the input can leave its quotes inside that script",
        ),
        Some(quote) if stays_in(quote, known) => {
            Judgement::safe("it cannot leave its string literal")
        }
        Some(quote) if known.escaped.has(quote) => {
            Judgement::weak("it escapes the quote and not the backslash")
        }
        None if known.has(Traits::LITERAL) => Judgement::safe("it is encoded as a literal"),
        None if known.absent.covers(Chars::of("([=`\n"))
            || known.absent.covers(Chars::matching(|c| c.is_ascii_alphabetic() || c == '[')) =>
        {
            Judgement::safe("it cannot hold the characters that code needs")
        }
        _ => Judgement::default(),
    }
}

fn as_module_name(place: &Occurrence, known: &Known) -> Judgement {
    if place.before.is_empty() {
        Judgement { is_limited: true, ..Judgement::default() }
    } else if known.has(Traits::CONTAINED) {
        Judgement::safe("it can only name a module inside a fixed folder")
    } else {
        Judgement {
            is_limited: true,
            ..Judgement::doubtful(
                "it names a module after a fixed prefix, and whether a harmful one can be reached is not known",
            )
        }
    }
}
