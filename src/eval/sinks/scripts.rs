//! Input in a query, a script, serialised data or a pattern.

use super::statements::Driver;
use super::{Sink, flows, statements};
use crate::eval::domain::{Known, Link, Traits, Value};
use crate::eval::judge::{
    Judgement, as_module_name, as_serialised_data, in_pattern, in_query, in_script, is_built_query,
    is_subquery, is_whole, script_quote, starts_like_sql, starts_statement,
};
use crate::eval::natives;
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, EffectKind, Hazard};
use crate::source::Span;

pub fn judge_query(
    cx: &mut Cx,
    query: &Value,
    dialect: &Dialect,
    driver: Driver,
    sink: &Sink,
    doubt: Option<&str>,
) {
    let text = query.map(|query| match query {
        Value::Obj(_) if !cx.is_list(query) => {
            Value::any_of(["text", "sql", "query"].map(|name| cx.field(query, name)))
        }
        other => other.clone(),
    });
    // A driver prepares a statement that has a name, and then takes only one.
    let is_prepared = driver.takes_one_statement
        || sink.api.to_lowercase().contains("prepare")
        || ["name", "queryMode"].iter().any(|option| !cx.field(query, option).is_nil())
        || statements::has_values(cx, query);
    let setting = |words: &str| {
        let setting = cx.log().effects.iter().find(|effect| {
            effect.kind == EffectKind::Database
                && ["ONLY", "only", "Only"].iter().any(|it| effect.target.contains(it))
                && effect.target.to_uppercase().replace('_', " ").contains(words)
        });
        setting.map(|effect| effect.span)
    };
    let (transaction, pragma) = (setting("READ ONLY").or(driver.read_only), setting("QUERY ONLY"));
    for (place, mut known) in flows::places(cx, &text) {
        // Cypher takes one statement, and only plans it after this word.
        if *dialect == Dialect::Cypher && place.before.trim().eq_ignore_ascii_case("explain") {
            statements::note_inspected(cx, &Value::Input(place.input.clone()));
            continue;
        }
        let mut judgement = in_query(&place, &known, driver.backslash_escapes);
        let is_single_statement = known.absent.has(';') || pragma.is_some() || is_prepared;
        let whole = starts_statement(&place) || is_subquery(&place);
        if whole {
            // The verdict rests on the statements that this run has sent before.
            cx.prevent_reuse();
        }
        // What is left to one `SELECT` is a function, or a privilege, that writes.
        judgement.is_limited |= whole && is_single_statement && known.has(Traits::STARTS_AS_READ);
        match transaction.or(pragma) {
            Some(span) if whole && is_single_statement => {
                known.guard = Some(span);
                judgement = Judgement::safe("the database runs it as one read-only statement");
            }
            Some(_)
                if whole && cx.log().searched_for_separator.contains(&place.input.node.origin) =>
            {
                let doubt = "it runs in a read-only transaction after a search for `;`, and whether that search stops a second statement was not worked out";
                judgement.doubt = Some(doubt.into());
            }
            Some(span) if !is_single_statement => {
                let why =
                    "a read-only transaction can be ended by a further statement in the same text";
                known = known.and(&Known::weak(why, span, None));
            }
            _ => {}
        }
        if doubt.is_none() || starts_like_sql(&place.before) {
            let doubt = judgement.doubt.clone().or(doubt.map(str::to_owned));
            let judgement = Judgement { dialect: Some(dialect.clone()), whole, doubt, ..judgement };
            flows::add_flow(cx, Hazard::Query, sink, &place, &known, judgement);
        }
    }
}

/// SQL with input in it can leave by an HTTP body or a vendor's client.
pub fn notice_embedded_query(cx: &mut Cx, values: &[Value], api: &str, span: Span) {
    let mut queries = Vec::new();
    for value in values {
        natives::visit_texts(cx, value, &mut |text| {
            queries.extend(is_built_query(text).then(|| text.clone()))
        });
    }
    let sink =
        Sink { effect: EffectKind::Database, api, span, is_isolated: false, is_relayed: false };
    let doubt = "the text looks like SQL, but what receives it is not known to run it";
    for query in queries {
        judge_query(cx, &query, &Dialect::Sql, Driver::default(), &sink, Some(doubt));
    }
}

pub fn judge_filter(cx: &mut Cx, filter: &Value, dialect: &Dialect, sink: &Sink) {
    if !cx.is_list(filter) {
        return judge_conditions(cx, filter, dialect, sink);
    }
    // A list is a pipeline, whose stages can write and can join other collections.
    for stage in cx.elements(filter) {
        let matching = match &stage.value {
            Value::Obj(_) => cx.field(&stage.value, "$match"),
            stage => stage.clone(),
        };
        judge_conditions(cx, &matching, dialect, sink);
    }
}

fn judge_conditions(cx: &mut Cx, filter: &Value, dialect: &Dialect, sink: &Sink) {
    let script = cx.field(filter, "$where");
    judge_code(cx, &script, Some(&Dialect::of_filter_scripts()), sink);
    let is_mapping = matches!(filter, Value::Obj(_)) && !cx.is_list(filter);
    let conditions = if is_mapping { cx.entry_parts(filter, 1) } else { Vec::new() };
    for (value, whole) in conditions.iter().map(|it| (&it.value, false)).chain([(filter, true)]) {
        let bare = value.alternatives().filter(|value| matches!(value, Value::Input(_)));
        let bare = Value::any_of(bare.cloned());
        flows::judge_places(cx, &bare, Hazard::Query, sink, |place, known| {
            let is_text = known.has(Traits::STRING)
                || place.input.node.derives_by(Link::Rewritten)
                || place.input.node.derives_by(Link::Opaque);
            let dialect = Some(dialect.clone());
            (!is_text).then(|| Judgement { dialect, whole, ..Judgement::default() })
        });
    }
}

pub fn judge_code(cx: &mut Cx, script: &Value, language: Option<&Dialect>, sink: &Sink) {
    flows::judge_places(cx, script, Hazard::Code, sink, |place, known| {
        let judgement = match language {
            Some(Dialect::ModuleName) => as_module_name(place, known),
            _ => in_script(place, known),
        };
        // A wrapper with no quotes around the input still runs all of it as it was written.
        let whole = is_whole(place)
            || script_quote(&place.before).is_none()
                && script.inputs().len() == 1
                && place.before.trim_end_matches(' ').ends_with(['\n', '{']);
        Some(Judgement { dialect: language.cloned(), whole, ..judgement })
    });
    if language != Some(&Dialect::ModuleName) {
        flows::judge_upstream(cx, script, Hazard::Code, sink);
    }
}

pub fn judge_deserialization(cx: &mut Cx, data: &Value, sink: &Sink) {
    // An open file stands for its content, and the input for the choice of that file.
    let links = data.alternatives().filter_map(Value::as_lib).flat_map(|lib| lib.chain());
    let opened = links.filter_map(|lib| lib.args.get(0).or(lib.content.as_ref()));
    let sources = Value::any_of(std::iter::once(data).chain(opened).cloned());
    flows::judge_places(cx, &sources, Hazard::Deserialization, sink, |_, known| {
        Some(as_serialised_data(known))
    });
    flows::judge_upstream(cx, data, Hazard::Deserialization, sink);
}

pub fn judge_regex(cx: &mut Cx, pattern: &Value, sink: &Sink) {
    flows::judge_places(cx, pattern, Hazard::Regex, sink, |place, known| {
        Some(in_pattern(place, known))
    });
}
