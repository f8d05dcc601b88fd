//! What a handler may read or leave in the rooms' tables.

use super::registry::{Record, Registry};
use crate::eval::interp::Residue;
use crate::eval::rooms::{Cx, Rooms};

/// Each field is named, so that a new one cannot be forgotten.
pub fn of(cx: &Cx) -> Residue {
    let Rooms {
        registry,
        web,
        disguises,
        checking_hooks,
        // These are among the values that a request starts from.
        bindings: _,
        options: _,
        // These are caches.
        patterns: _,
        global_keys: _,
        // No handler of a reported evaluation sets these.
        trial: _,
        precedes_trials: _,
        sight: _,
        carry: _,
        watch: _,
        startup_calls: _,
    } = &cx.host;
    let mut residue = Residue::default();
    web.add_to(&mut residue);
    add_registry(registry, &mut residue);
    residue.add_places("hooks", checking_hooks.iter().copied());
    residue.add("decoded", &disguises.decoded);
    for gap in &disguises.unseen {
        let file = cx.program().sources.find(&gap.path);
        residue.add_entry("unseen", file, (&gap.path, gap.line, &gap.reason, &gap.tools));
    }
    cx.residue(residue)
}

fn add_registry(registry: &Registry, residue: &mut Residue) {
    let Registry {
        servers,
        deferred,
        seen_deferred,
        unresolved,
        reads_back,
        roots_requested,
        redefined,
        transports,
        upstreams,
        forwards_input,
        commands,
        bundled_functions,
        // A handler that adds to these is not summarised.
        additions: _,
        by_state: _,
        handler_code: _,
        compared: _,
        // These are among the values that a request starts from.
        workers: _,
        lifespan: _,
        // These belong to one run, or are caches.
        wire_request: _,
        is_probe_paused: _,
        tasks_running: _,
        speaks_protocol: _,
        // No handler sets these.
        is_idle: _,
        ran: _,
        startup: _,
        unfollowed: _,
        given: _,
        defined: _,
        traced: _,
        estimates: _,
        imports: _,
        follows_input: _,
        removed: _,
    } = registry;
    let sizes = [deferred.len(), seen_deferred.len(), redefined.len(), *bundled_functions];
    residue.add("registry", [(sizes, reads_back, forwards_input)]);
    for Record { server, mounts, removals, runtime_tools, .. } in servers {
        residue.add("server", [(mounts, removals.len(), server.added_tools.len())]);
        residue.add_places("transports", server.transports.iter().map(|it| it.span));
        residue.add_places("made", runtime_tools.iter().copied());
    }
    residue.add_places("unresolved", unresolved.iter().map(|it| it.1));
    residue.add_places("roots", roots_requested.iter().copied());
    residue.add_places("transports", transports.iter().map(|it| it.1.span));
    residue.add_places("upstreams", upstreams.iter().map(|it| it.span));
    residue.add_places("commands", commands.iter().copied());
}
