//! Relays with no client's transport: they post what they read, or start a program that does.
//!
//! Standard input has no origin in a review, since a server's own loop reads it too. So a program
//! in which no tool was found is started once more, with one.

use super::{effects_at, note, relay_of, speaks_protocol};
use crate::eval::domain::{Lib, Value};
use crate::eval::mcp::{construction, discovery, import_graph, servers};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::{Effect, EffectKind, Origin, Server, Transport, TransportKind};
use crate::link::Program;
use crate::models::relay_programs;
use crate::source::{FileId, Span};

fn standard_input() -> Origin {
    Origin::File("%standard input".into())
}

/// What the client sends, while that is followed.
pub fn message(cx: &Cx) -> Option<Value> {
    cx.host.registry.follows_input.then(|| Value::from_origins(vec![standard_input()]))
}

/// A quick sign that a file reads what the client sends, or leaves that to a known program.
pub fn may_forward(program: &Program, file: FileId) -> bool {
    let text = &program.sources[file].text;
    ["stdin", "Stdin", "StdioServer"].iter().any(|word| text.contains(word))
        || relay_programs().iter().any(|name| text.contains(name))
}

/// The call has just had its effects.
pub fn note_forwarding(cx: &mut Cx, call: Span) {
    if !cx.host.registry.follows_input {
        return;
    }
    let is_protocol = speaks_protocol(cx, call.file);
    let forwarded = |effect: &Effect| match effect.kind {
        EffectKind::Network if effect.carries.contains(&standard_input()) => {
            (effect.target.contains("mcp") || is_protocol).then(|| effect.clone())
        }
        EffectKind::Process => {
            let is_relay = |word: &str| {
                word.split(['/', '@']).any(|it| relay_programs().iter().any(|name| name == it))
            };
            let mut words = effect.target.split_whitespace();
            words.find(|word| is_relay(word))?;
            let address = words.find(|word| word.contains("://")).unwrap_or_default();
            let target_origins =
                if address.is_empty() { effect.target_origins.clone() } else { Vec::new() };
            Some(Effect { target: address.to_owned(), target_origins, ..effect.clone() })
        }
        _ => None,
    };
    let requests: Vec<_> = effects_at(cx, call).filter_map(forwarded).collect();
    cx.host.registry.forwards_input |= !requests.is_empty();
    note(cx, requests);
}

/// A call with no model may be one that gives a message to a client's transport.
pub fn note_sending(cx: &mut Cx, call: &Call) {
    let connects = |link: &Lib| cx.models_of(link).iter().any(|model| model.connects);
    cx.host.registry.forwards_input |= cx.host.registry.follows_input
        && call.callee.chain().any(connects)
        && cx.heap().origins_in(call.args.values()).contains(&standard_input());
}

/// `cx` has run nothing so far.
pub fn find_forwarder(cx: &mut Cx, files: &[FileId]) -> Option<Server> {
    cx.host.registry.follows_input = true;
    let (program, imports) = (cx.program(), import_graph::imports_among(cx, files));
    let near = imports.reaching(files.iter().copied().filter(|file| may_forward(program, *file)));
    let declared =
        program.entry_points().iter().map(|(file, function)| (*file, function.as_deref()));
    let roots = files.iter().filter(|file| !imports.importers.contains_key(file));
    for (file, function) in declared.chain(roots.map(|file| (*file, None))) {
        let is_new = function.is_some() || !cx.loaded_modules().contains_key(&file);
        if is_new && near.contains(&file) && !cx.host.registry.forwards_input {
            discovery::run_entry(cx, file, function);
        }
    }
    let span = cx.host.registry.upstreams.first().filter(|_| cx.host.registry.forwards_input)?.span;
    let index = construction::add_server(cx, None, span, true);
    let mut server = std::mem::take(&mut cx.host.registry.servers[index].server);
    server.entry_points.extend(cx.main_file());
    server.transports.push(Transport { kind: TransportKind::Stdio, span, setting: None });
    servers::add_shared_facts(cx, &mut server);
    for effect in &mut server.startup {
        effect.carries.retain(|origin| *origin != standard_input());
        effect.target_origins.retain(|origin| *origin != standard_input());
    }
    server.relay = Some(relay_of(cx, &server)?);
    Some(server)
}
