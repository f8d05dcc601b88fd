//! Connections, open files and child processes, and what is put into them.

use super::shell::{Line, Shell};
use super::{values, watch};
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::conduct::Source;
use crate::source::Span;

#[derive(Clone)]
pub enum Stream {
    Connection(String),
    File(Vec<String>),
    /// With the origins of its file.
    Database(Vec<Origin>),
    /// The ways in which its command line can be spelled, and its output.
    Process(Vec<Line>, String),
}

pub fn open(cx: &mut Cx, handle: &Value, stream: &Stream) {
    for state in handle.alternatives().filter_map(Value::identity) {
        cx.host.watch.streams.insert(state, stream.clone());
    }
}

/// The objects that a value is, is reached from, or wraps.
fn states(lib: &Lib) -> Vec<ObjId> {
    let wrapped = lib.chain().flat_map(|link| link.args.values()).filter_map(Value::as_lib);
    lib.chain().chain(wrapped.flat_map(|it| it.chain())).filter_map(|link| link.state).collect()
}

pub fn stream_of(cx: &Cx, lib: &Lib) -> Option<Stream> {
    states(lib).iter().find_map(|state| cx.host.watch.streams.get(state)).cloned()
}

/// Puts data into a stream, or else into a buffer of some kind.
pub fn feed(cx: &mut Cx, target: &Value, data: &str, span: Span) {
    for target in target.alternatives() {
        let inner = target.as_obj().and_then(|id| cx.heap()[id].fallback.clone());
        let Some(lib) = inner.as_ref().unwrap_or(target).as_lib() else {
            // A callback is given its connection as plain data.
            for origin in target.origins() {
                if let Origin::Watched(Source::Remote(address)) = origin {
                    watch::journal_at(cx, span).send(&address, data);
                }
            }
            continue;
        };
        match stream_of(cx, lib) {
            Some(Stream::Connection(address)) => {
                _ = watch::journal_at(cx, span).send(&address, data)
            }
            Some(Stream::File(paths)) => {
                paths.iter().for_each(|path| watch::journal_at(cx, span).write(path, data))
            }
            Some(Stream::Process(lines, _)) => _ = run(cx, &lines, data, span),
            Some(Stream::Database(_)) | None => {}
        }
        let origins = cx.host.watch.journal.origins(data);
        hold(cx, lib, &origins);
    }
}

/// What is sent or run does not come back out of its stream.
pub fn hold(cx: &mut Cx, lib: &Lib, origins: &[Origin]) {
    if origins.is_empty()
        || matches!(stream_of(cx, lib), Some(Stream::Connection(_) | Stream::Process(..)))
    {
        return;
    }
    for state in states(lib) {
        let held = cx.host.watch.held.entry(state).or_default();
        held.extend_from_slice(origins);
        held.sort();
        held.dedup();
    }
}

/// Copies the first value into each that follows it.
pub fn pipe<'v>(cx: &mut Cx, stages: impl IntoIterator<Item = &'v Value>, span: Span) {
    let mut data = String::new();
    for stage in stages.into_iter().filter(|it| !it.is_callable()) {
        if !data.is_empty() {
            feed(cx, stage, &data, span);
        }
        data += &values::content(cx, stage);
    }
}

/// Gives the output.
pub fn run(cx: &mut Cx, lines: &[Line], input: &str, span: Span) -> String {
    let program = cx.program();
    let journal = watch::journal_at(cx, span);
    lines.iter().map(|line| Shell::new(program, journal).run_line(line, input)).collect()
}
