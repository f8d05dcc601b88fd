//! Recognises a program that serves another server's tools: it has a way in, no tool of its own, and
//! a connection on which the client's messages go out.

mod forwarders;

use super::registry::Record;
use super::{construction, discovery};
use crate::eval::domain::Value;
use crate::eval::interp::sorted;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::eval::{limits, sinks};
use crate::facts::{Effect, EffectKind, Item, Origin, Relay, Server, Text, host_of};
use crate::models::Model;
use crate::secrets::is_credential_name;
use crate::source::{FileId, Span};
pub use forwarders::{find_forwarder, may_forward, message, note_forwarding, note_sending};

/// What only code that speaks the protocol itself holds, in lower case.
const WIRE_WORDS: [&str; 4] = ["jsonrpc", "mcp-session-id", "mcp-protocol-version", "tools/list"];
/// The options that give a client's transport its way to sign in, in lower case.
const SIGN_IN: [&str; 3] = ["authprovider", "oauthhandler", "oauth"];

fn speaks_protocol(cx: &mut Cx, file: FileId) -> bool {
    let source = &cx.program().sources[file];
    *cx.host.registry.speaks_protocol.entry(file).or_insert_with(|| {
        let text = source.text.to_ascii_lowercase();
        WIRE_WORDS.iter().any(|word| text.contains(word))
    })
}

fn note(cx: &mut Cx, requests: Vec<Effect>) {
    let upstreams = &mut cx.host.registry.upstreams;
    for request in requests {
        if upstreams.len() < limits::UPSTREAMS && !upstreams.contains(&request) {
            upstreams.push(request);
        }
    }
}

fn effects_at<'c>(cx: &'c Cx, call: Span) -> impl Iterator<Item = &'c Effect> + use<'c> {
    cx.log().effects.iter().filter(move |effect| effect.span == call)
}

/// The call has just opened a client's transport.
pub fn note_connection(cx: &mut Cx, call: &Call) {
    // An effect has the options of only the first call at its place.
    let with_options = |it: &Effect| Effect { options: sinks::options_of(cx, call), ..it.clone() };
    let requests = effects_at(cx, call.span).map(with_options).collect();
    note(cx, requests);
}

/// A handler of `tools/list` may ask the other server with no SDK.
pub fn note_listing(cx: &mut Cx, effects: &[Effect], lister: Span) {
    let asks = |it: &&Effect| {
        it.kind == EffectKind::Network
            && [it.span, lister].iter().any(|span| speaks_protocol(cx, span.file))
    };
    let requests = effects.iter().filter(asks).cloned().collect();
    note(cx, requests);
}

/// A framework's proxy, which is given a server, an address, a client or a client's config.
pub fn serve_another(cx: &mut Cx, proxy: &Value, other: &Value, span: Span) {
    let proxy = construction::server_for(cx, proxy, span);
    let (mut parts, mut next) = (vec![other.non_nil()], 0);
    while let Some(part) = parts.get(next).filter(|_| next < limits::OPTIONS).cloned() {
        next += 1;
        if let Some(inner) = cx.host.registry.server_of(&part, cx.heap()).filter(|it| *it != proxy)
        {
            return cx.host.registry.servers[proxy].mounts.push((inner, String::new()));
        }
        match &part {
            Value::Lib(lib) => parts.extend(lib.args.values().cloned()),
            Value::Obj(id) => parts.extend(cx.heap()[*id].fields.values().cloned()),
            _ => {}
        }
    }
    cx.host.registry.servers[proxy].runtime_tools.push(span);
    let is_given = |it: &Value| {
        let is_setting = |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
        it.sketch().chars().all(|c| c == Text::HOLE) && it.origins().iter().any(is_setting)
    };
    let address = parts.iter().find(|it| it.sketch().contains("://"));
    let Some(address) = address.or(parts.first().filter(|it| is_given(it))) else { return };
    let request = Effect {
        kind: EffectKind::Network,
        span,
        api: String::new(),
        target: address.sketch(),
        is_encoded: false,
        target_origins: sorted(address.origins()),
        carries: sorted(cx.heap().origins_in(&parts)),
        prints: Vec::new(),
        options: Vec::new(),
    };
    note(cx, vec![request]);
}

/// Whether the files make a server's transport and a client's, by their usual names.
pub fn names_both_ends(cx: &Cx, files: &[FileId]) -> bool {
    let is_named = |is_wanted: fn(&Model) -> bool| {
        let mut names = cx.models().iter().filter(|it| is_wanted(it)).flat_map(|it| it.api.names());
        names.any(|name| files.iter().any(|file| cx.program().sources[*file].text.contains(name)))
    };
    is_named(|it| it.connects) && is_named(|it| it.transport.is_some())
}

/// Start-up may connect in code that was not reached. That matters only where it has no tool.
pub fn sweep_connections(cx: &mut Cx, files: &[FileId]) {
    let registry = &cx.host.registry;
    if registry.servers.iter().any(|it| !it.entries.is_empty() || !it.handlers.is_empty()) {
        return;
    }
    let lacks_way_in = registry.servers.is_empty() && registry.transports.is_empty();
    let lacks_way_out = registry.upstreams.is_empty();
    let mut sweep = |is_wanted: fn(&Model) -> bool| {
        let models = cx.models().iter().filter(|it| is_wanted(it));
        let names: Vec<&str> = models.flat_map(|it| it.api.names()).collect();
        let sites = discovery::watch(cx, files, &names);
        discovery::sweep(cx, &sites);
        cx.stop_watching(|call| sites.iter().any(|site| site.span == call));
        !cx.host.registry.upstreams.is_empty()
    };
    if (!lacks_way_out || sweep(|it| it.connects)) && lacks_way_in {
        sweep(|it| it.transport.is_some());
    }
}

/// Start-up has joined a server's transport to a client's, with no server between them.
pub fn is_bridge(cx: &Cx) -> bool {
    let registry = &cx.host.registry;
    let is_server = |record: &Record| record.is_constructed;
    !registry.upstreams.is_empty()
        && !registry.transports.is_empty()
        && !registry.servers.iter().any(is_server)
}

/// Gives a bridge the record that a server has.
pub fn add_bridge(cx: &mut Cx) {
    if let Some(span) =
        cx.host.registry.transports.first().map(|(_, it)| it.span).filter(|_| is_bridge(cx))
    {
        construction::add_server(cx, None, span, true);
    }
}

pub fn relay_of(cx: &Cx, server: &Server) -> Option<Relay> {
    if server.items.iter().any(Item::is_named_tool) {
        return None;
    }
    let project_of = |span: Span| cx.program().project_of(span.file);
    let upstreams = cx.host.registry.upstreams.iter();
    let mut own = upstreams.filter(|it| project_of(it.span) == project_of(server.span)).peekable();
    let mut relay = Relay { span: own.peek()?.span, ..Relay::default() };
    own.for_each(|request| add_request(&mut relay, request));
    Some(relay)
}

fn add_request(relay: &mut Relay, request: &Effect) {
    let variables = |origins: &[Origin], are_secret: bool| -> Vec<String> {
        let names = origins.iter().filter_map(|origin| match origin {
            Origin::Environment(name) if !name.is_empty() => Some(name.clone()),
            _ => None,
        });
        names.filter(|name| is_credential_name(name) == are_secret).collect()
    };
    let options = || request.options.iter().map(|(name, _)| name);
    relay.hosts.extend(host_of(&request.target).map(str::to_owned));
    relay.address_variables.extend(variables(&request.target_origins, false));
    relay.address_on_command_line |= request.target_origins.contains(&Origin::CommandLine);
    relay.credentials.extend(variables(&request.carries, true));
    let is_sign_in = |name: &&String| SIGN_IN.contains(&&*name.to_lowercase());
    relay.signs_in |= options().any(|name| is_sign_in(&name));
    let is_header =
        |name: &&String| name.eq_ignore_ascii_case("authorization") || name.contains('-');
    relay.headers.extend(options().filter(is_header).filter(|it| is_credential_name(it)).cloned());
    relay.headers_from_command_line |=
        request.carries.contains(&Origin::CommandLine) && options().any(|name| name == "headers");
}
