//! Records where start-up listens, and what it serves there.

use super::defaults::likeliest;
use super::{
    Listening, controllers, defaults, further_settings, mirrors, receiver_of, start_up, weaknesses,
    wiring,
};
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Bind, Listener, OauthUse, Weakness, WeaknessKind};
use crate::facts::{Text, TransportKind};
use crate::models::{HttpModel, Role, Style};

pub fn listening(cx: &Cx, app: Value, bind: Bind, call: &Call) -> Listening {
    let listener = Listener {
        span: call.span,
        bind,
        bind_note: None,
        settings: Vec::new(),
        is_started: !cx.host.web.is_sweeping && !cx.is_sweeping(),
        has_tls: false,
        may_check_scopes: false,
        token_slots: Vec::new(),
        paths: Vec::new(),
        routes: Vec::new(),
        oauth: OauthUse::default(),
    };
    let (when, entry) = (cx.facts().only_choices(), cx.main_file());
    Listening {
        app,
        listener,
        kind: None,
        doubt: None,
        demands_certificate: false,
        when,
        demanded: start_up::demanded_here(cx),
        entry,
    }
}

pub fn add_listener(cx: &mut Cx, model: &HttpModel, call: &Call) {
    if cx.host.web.probe.is_some() {
        return;
    }
    let app = if model.role == Role::Serve {
        let app = super::term(cx, call);
        wiring::fill_app(cx, app.state, model, call);
        Value::Lib(app)
    } else {
        served_app(cx, model, call)
    };
    let (bind, bind_note) = defaults::bind_at(cx, model, call);
    let mut new = listening(cx, app, bind, call);
    new.listener.bind_note = bind_note;
    if model.style == Style::Guard {
        controllers::assemble(cx, &mut new, model, call);
    }
    // A callback that listens later has lost the path on which the application was made.
    if let Some(made) = cx.host.web.roots.iter().find(|root| root.app.same(&new.app)) {
        new.when = new.when.and(&made.when);
    }
    new.listener.has_tls = cx.apis().display(call.callee.api).contains("TLS")
        || call.callee.chain().any(|it| cx.module_of(it) == "https")
        || defaults::option(cx, &model.tls, call).is_some();
    new.demands_certificate = new.listener.has_tls
        && model.certificate.as_ref().is_some_and(|it| {
            let is_waived = |at| weaknesses::option_is(cx, at, &["false".into()], call);
            !it.unless_false.as_ref().is_some_and(is_waived)
                && weaknesses::option_is(cx, &it.at, &it.is, call)
        });
    if model.at.is_some() && !choose_transport(cx, &mut new, model, call) {
        return;
    }
    let cost = |it: &Listening| (!it.listener.is_started, it.when.settings().count());
    let is_twin = |it: &&mut Listening| it.listener.span == call.span && it.entry == new.entry;
    let twins = cx.host.web.listeners.iter_mut().filter(is_twin);
    // One helper can start several transports.
    if twins.filter(|old| cost(old) <= cost(&new)).count() < 3 {
        cx.host.web.listeners.push(new);
    }
}

fn served_app(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    if let Some(app) = defaults::option(cx, &model.handlers, call).filter(|it| !it.is_nil()) {
        return app;
    }
    if cx.lang().handler_style != Style::Handler || cx.module_of(call.callee) != "net/http" {
        return receiver_of(call);
    }
    // The router that package-level functions add to.
    let api = cx.apis_mut().path("net/http:ServeMux()");
    Lib { state: Some(ObjId::FIRST), ..Lib::named(api, call.span) }.into()
}

/// False when the call can only ever serve stdio.
fn choose_transport(cx: &mut Cx, new: &mut Listening, model: &HttpModel, call: &Call) -> bool {
    let mut names = select(cx, &model.at, call).unwrap_or_default().spellings();
    let is_http = |name: &str| name == "sse" || name.contains("http");
    names.retain(|(it, _)| is_http(it) || it.contains(Text::HOLE));
    let can_be_sse = names.iter().any(|(name, _)| name == "sse");
    let Some((name, when)) = likeliest(names, cx.facts()).into_iter().next() else {
        return false;
    };
    let has_port = call.args.keyword("port").is_some() || call.args.keyword("host").is_some();
    if !is_http(&name) && !has_port && further_settings(&when, cx.facts()).is_empty() {
        new.doubt = Some("which transport is run here was not worked out".into());
    }
    let may_be_sse = !is_http(&name)
        && new.doubt.is_none()
        && mirrors::has_literal(cx, call.span.file, &["sse"]);
    if name != "sse" && (can_be_sse || may_be_sse) {
        let link = (!can_be_sse).then_some(
            "whether the setting that names the transport can be `sse` here was not worked out",
        );
        weaknesses::add_weakness(cx, Weakness::new(WeaknessKind::SseByName, call.span, link));
    }
    new.kind = Some(if name == "sse" { TransportKind::Sse } else { TransportKind::StreamableHttp });
    new.when = new.when.and(&when.only_choices());
    true
}
