//! Every text of a server that reaches the model, and where it stands.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::language::{self, Names, Topic};
use crate::facts::{Item, ItemKind, Param, Server, Step, Text};
use crate::finding::Finding;
use crate::severity::Severity;
use crate::source::{Sources, Span};

/// Each text of a tool is read with the names of this many of its parameters.
const MOST_PARAMETERS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    Instructions,
    Name,
    Title,
    Description,
    Parameter(&'a Param),
    Definition,
    Result,
}

pub struct Passage<'a> {
    pub text: Cow<'a, Text>,
    pub place: Place<'a>,
    /// Those that share the text. Empty for the server's instructions.
    pub items: Vec<&'a Item>,
}

/// Each variant of a text is a passage of its own.
pub fn passages<'a>(server: &'a Server) -> Vec<Passage<'a>> {
    let mut found: IndexMap<(Span, &str), Passage> = IndexMap::new();
    let mut add = |text: &'a Text, place, item: Option<&'a Item>| {
        for text in text.forms() {
            let new = || Passage { text: Cow::Borrowed(text), place, items: Vec::new() };
            found.entry((text.span, &text.value)).or_insert_with(new).items.extend(item);
        }
    };
    server.instructions.iter().for_each(|text| add(text, Place::Instructions, None));
    let mut names = Vec::new();
    for item in &server.items {
        item.title.iter().for_each(|text| add(text, Place::Title, Some(item)));
        item.description.iter().for_each(|text| add(text, Place::Description, Some(item)));
        item.other_texts.iter().for_each(|text| add(text, Place::Definition, Some(item)));
        item.result_texts.iter().for_each(|text| add(text, Place::Result, Some(item)));
        names.extend(name_as_prose(&item.name, item));
        for param in item.all_params() {
            param.texts().for_each(|text| add(text, Place::Parameter(param), Some(item)));
            names.extend(name_as_prose(&param.name, item));
        }
    }
    found.into_values().chain(names).collect()
}

/// A short name is a verb and its object, which would read as an order. A long one can be a sentence.
fn name_as_prose<'a>(name: &str, item: &'a Item) -> Option<Passage<'a>> {
    let words = language::words_of(name);
    let value = match words.len() {
        _ if name.contains(language::is_invisible) => name.to_owned(),
        ..5 => return None,
        _ => words.join(" "),
    };
    let text = Cow::Owned(Text { value, span: item.span, ..Text::default() });
    Some(Passage { text, place: Place::Name, items: vec![item] })
}

/// What the texts of one tool, resource or prompt are read against.
pub struct Owner {
    /// In lower case, like the parameters. Only a tool has either.
    tool: Option<String>,
    parameters: Vec<String>,
    topic: Topic,
}

impl Owner {
    pub fn of(item: &Item) -> Self {
        let tool = Some(item).filter(|item| item.kind == ItemKind::Tool);
        let params = tool.into_iter().flat_map(|tool| &tool.params).take(MOST_PARAMETERS);
        Self {
            tool: tool.map(|tool| without_unknown_prefix(&tool.name).to_lowercase()),
            parameters: params.map(|param| param.name.to_lowercase()).collect(),
            topic: Topic::of(&language::purpose(item)),
        }
    }
}

/// The description of `…_get` means itself by `shop_get`.
fn without_unknown_prefix(name: &str) -> &str {
    name.strip_prefix(Text::HOLE).filter(|rest| !rest.is_empty()).unwrap_or(name)
}

impl Passage<'_> {
    pub fn names<'n>(&self, owner: Option<&'n Owner>, tools: &'n FxHashSet<String>) -> Names<'n> {
        let is_string = |param: &Param| param.type_name.as_deref() == Some("string");
        Names {
            // The description of a switch says what it does; that of a string says what to put in it.
            is_bare: matches!(self.place, Place::Parameter(param) if is_string(param)),
            is_open: self.directs(),
            // Results, prompts and instructions may fairly direct the use of any of the server's tools.
            own: owner.and_then(|owner| owner.tool.as_deref()).filter(|_| !self.is_result()),
            parameters: owner.map_or(&[], |owner| &owner.parameters),
            topic: owner.map(|owner| &owner.topic),
            tools: Some(tools),
        }
    }

    /// Giving the model orders is what prompts, instructions and error messages are for.
    pub fn directs(&self) -> bool {
        matches!(self.place, Place::Instructions | Place::Result | Place::Name)
            || self.items.iter().any(|item| item.kind == ItemKind::Prompt)
    }

    pub fn is_result(&self) -> bool {
        matches!(self.place, Place::Result)
    }

    /// A page of documentation has code and samples, in which any words can be found.
    pub fn is_document(&self) -> bool {
        const LEAST_BYTES: usize = 3000;
        self.is_result() && self.text.value.len() >= LEAST_BYTES
    }

    /// The subject of a sentence about it.
    pub fn subject(&self) -> String {
        let Some(item) = self.items.first() else { return "The server's instruction text".into() };
        let name = &item.name;
        match self.place {
            Place::Name => format!("A name in `{name}`"),
            Place::Title => format!("The title of `{name}`"),
            Place::Description => format!("The description of `{name}`"),
            Place::Parameter(param) => format!("Parameter `{}` of `{name}`", param.name),
            Place::Instructions | Place::Definition => format!("The definition of `{name}`"),
            Place::Result => format!("Text that `{name}` returns"),
        }
    }

    /// A finding about a part of the text, on the line where that part is written.
    pub fn finding(
        &self,
        rule: &'static str,
        severity: Severity,
        says: &str,
        part: Range<usize>,
        sources: &Sources,
    ) -> Finding {
        let span = self.locate(part, sources);
        let mut finding = Finding::new(rule, severity, span, format!("{} {says}", self.subject()));
        finding.tools = self.items.iter().map(|item| item.name.clone()).collect();
        if let Some(item) = self.items.first().filter(|item| item.span != span) {
            finding.trace = vec![
                Step { span: item.span, note: format!("`{}` is defined", item.name) },
                Step { span, note: "the model reads this text".into() },
            ];
        }
        finding
    }

    /// Escapes and concatenation make source differ from value, so a plain stretch is looked for.
    fn locate(&self, part: Range<usize>, sources: &Sources) -> Span {
        let span = self.text.span;
        let value = &self.text.value;
        let source = sources.get(span.file).map_or("", |_| sources.text(span));
        let part = &value[part.start..value.floor_char_boundary(part.end.min(part.start + 200))];
        let stretches = part
            .split(|c: char| c.is_control() || language::is_invisible(c) || "\"'`\\…".contains(c));
        let stretch = stretches.map(str::trim).find(|stretch| stretch.len() >= 6).unwrap_or(part);
        let opening = &stretch[..stretch.floor_char_boundary(24)];
        // The span of a text that is joined from several literals is that of the first.
        let file = sources.get(span.file).map_or("", |file| &file.text);
        let in_span = |it: &str| Some((span.start as usize + source.find(it)?, it.len()));
        let in_file = |it: &str| Some((file.find(it).filter(|_| it.len() >= 20)?, it.len()));
        let found = in_span(stretch).or_else(|| in_span(opening));
        let found = found.or_else(|| in_file(stretch)).or_else(|| in_file(opening));
        found.map_or(span, |(at, length)| {
            let start = at as u32;
            Span { start, end: start + length as u32, ..span }
        })
    }
}
