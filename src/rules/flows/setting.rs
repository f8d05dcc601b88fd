//! What the server's settings and its runtime take from a flow's reach.

use crate::facts::{Flow, Item, Server, TransportKind};
use crate::launch::words;
use crate::link::Program;
use crate::load::paths;

/// The setting without which no tool has this name. One that picks the transport, or one in a
/// server whose every tool needs some, decides how the server starts and is no switch of a tool.
pub fn of_tool<'a>(item: &'a Item, server: &Server) -> Option<&'a str> {
    let setting = item.enabled_by.as_deref().filter(|_| !item.flows.is_empty())?;
    let mut defaults = server.items.iter().filter(|it| it.enabled_by.is_none()).peekable();
    (!picks_transport(setting, server)
        && defaults.peek().is_some()
        && defaults.all(|it| it.name != item.name))
    .then_some(setting)
}

fn picks_transport(setting: &str, server: &Server) -> bool {
    server.transports.iter().filter_map(|it| it.setting.as_deref()).any(|it| it.contains(setting))
}

/// The switch that an operator must choose to set before the flow exists. Other settings, such as a
/// credential, an address or an allowlist, are given by everyone who wants the tool to work, or
/// pick one of several ways of which only this one was followed.
pub fn opt_in<'a>(flow: &'a Flow, of_tool: Option<&'a str>, server: &Server) -> Option<&'a str> {
    let mut settings = flow.setting.as_deref().into_iter().chain(of_tool);
    settings.find(|setting| words::is_opt_in(setting) && !picks_transport(setting, server))
}

/// Whether it is deployed as a Cloudflare Worker that is bound to no private network.
pub fn has_no_private_network(server: &Server, program: &Program) -> bool {
    if server.transports.iter().any(|it| it.kind == TransportKind::Stdio) {
        return false;
    }
    let view = program.target.view();
    let is_worker_of = |folder: &str, name: &str| {
        let config = view.document(view.file_in(folder, name)?)?;
        let main = view.layout.join(folder, config["main"].as_str()?)?;
        let runs_it = (server.entry_points.iter().chain([&server.span.file]))
            .any(|file| program.sources[*file].path == main);
        Some(runs_it && !config.to_string().contains("\"vpc_"))
    };
    let folder = paths::folder(&program.sources[server.span.file].path);
    view.layout.ancestors(folder).any(|folder| {
        let names = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];
        names.iter().any(|name| is_worker_of(&folder, name) == Some(true))
    })
}
