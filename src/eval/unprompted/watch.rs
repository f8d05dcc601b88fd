//! What the room keeps while one interpreter runs.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::journal::Journal;
use super::streams::Stream;
use crate::eval::domain::{Choice, ObjId, Value};
use crate::eval::rooms::Cx;
use crate::facts::conduct::{Occasion, Prompt};
use crate::facts::{Analysis, Origin};
use crate::ir::Module;
use crate::models::ApiId;
use crate::models::conduct::{CALLS, CallRole};
use crate::source::Span;

/// The setting that stands for any word by which a user chooses a command.
pub const COMMAND: &str = "%command";

#[derive(Default)]
pub struct Watch {
    /// Off while a server is analysed.
    pub is_on: bool,
    pub(super) journal: Journal,
    /// That of the function which the room itself called last.
    pub(super) occasion: Occasion,
    pub(super) arguments: Vec<String>,
    pub(super) roles: FxHashMap<ApiId, CallRole>,
    pub(super) sdks: Vec<String>,
    pub(super) sdk_calls: u32,
    pub(super) handlers: BTreeSet<Span>,
    /// The functions of a table from which the command line chooses.
    pub(super) commands: FxHashSet<Span>,
    /// The functions that a library runs only when a user asks for them.
    pub(super) prompted: FxHashSet<Span>,
    pub(super) callbacks: VecDeque<Callback>,
    /// The occasion on which each timer and thread was started.
    pub(super) tasks: FxHashMap<Span, Occasion>,
    pub(super) streams: FxHashMap<ObjId, Stream>,
    /// What was put into forms, archives, buffers and ciphers.
    pub(super) held: FxHashMap<ObjId, Vec<Origin>>,
    pub(super) standard_input: String,
    /// The constants that decoders gave, one after another.
    pub(super) decoded: String,
    /// How often a decoder has been called.
    pub(super) decodings: u32,
    /// Text that was run as code, and where. Its own spans lie beyond the end of that file.
    pub(super) inline: Vec<(std::ops::Range<u32>, Span, std::rc::Rc<Module>)>,
}

pub(super) struct Callback {
    pub function: Value,
    pub data: Value,
    pub span: Span,
    pub occasion: Occasion,
}

impl Watch {
    pub(super) fn new(cx: &mut Cx, journal: Journal, sdks: &[String], analysis: &Analysis) -> Self {
        let mut roles = FxHashMap::default();
        for (role, paths) in CALLS.libraries.get(&cx.lang().family).iter().flat_map(|it| &it.roles)
        {
            roles.extend(paths.iter().map(|path| (cx.apis_mut().path(path), *role)));
        }
        let items = analysis.servers.iter().flat_map(|server| &server.items);
        let handlers = items.filter_map(|item| item.handler).collect();
        Self { is_on: true, journal, roles, sdks: sdks.to_vec(), handlers, ..Self::default() }
    }

    /// A place in text that was run as code is told as the place that ran it.
    pub(super) fn in_source(&self, span: Span) -> Span {
        let holder =
            self.inline.iter().find(|it| it.1.file == span.file && it.0.contains(&span.start));
        holder.map_or(span, |it| it.1)
    }
}

/// What it takes for the present path to be run.
pub fn occasion(cx: &Cx) -> Occasion {
    let watch = &cx.host.watch;
    let mut occasion = watch.occasion.clone();
    let mut is_chosen =
        cx.frames().iter().any(|it| watch.commands.contains(&it.function.code.span));
    for choice in cx.facts().choices() {
        match choice {
            Choice::Setting(_, name) if &**name == COMMAND => is_chosen = true,
            Choice::Setting(_, name) => occasion.settings.push(name.to_string()),
            _ => {}
        }
    }
    occasion.settings.sort();
    occasion.settings.dedup();
    if is_chosen && occasion.prompt == Prompt::Nobody {
        occasion.prompt = Prompt::User;
    }
    occasion
}

/// The journal, ready for what is done at this place.
pub fn journal_at<'c>(cx: &'c mut Cx, span: Span) -> &'c mut Journal {
    let (occasion, watch) = (occasion(cx), &mut cx.host.watch);
    (watch.journal.occasion, watch.journal.span) = (occasion, watch.in_source(span));
    &mut watch.journal
}
