//! Input in the URL of a request.

use super::{Sink, effects, flows, hooks, scripts};
use crate::eval::domain::{INPUT_MARKER, Known, Traits, Value};
use crate::eval::judge::{Judgement, Request, UrlPlace, in_host, url_place};
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::facts::{Hazard, Origin};
use crate::models::SinkModel;

/// A parameter such as `redirect_uri` is data, and no option of the client.
fn sets_redirects(option: &str) -> bool {
    let option = option.to_lowercase().replace('_', "");
    let verbs = ["allow", "follow", "max", "check"];
    let noun = verbs.iter().find_map(|verb| option.strip_prefix(verb)).unwrap_or(&option);
    matches!(noun, "redirect" | "redirects" | "redirections")
}

/// Returns the URL, with the client's base if it has one.
pub fn make_request(
    cx: &mut Cx,
    subject: &Value,
    model: &SinkModel,
    call: &Call,
    sink: &Sink,
) -> Value {
    let url = subject.map(|subject| match subject {
        Value::Obj(_) => url_from_parts(cx, subject),
        Value::Lib(lib) => {
            natives::present_content(cx, lib).unwrap_or_else(Value::unknown).content()
        }
        other => other.content(),
    });
    let base = select(cx, &model.rest, call);
    let url = base
        .as_ref()
        .filter(|base| base.is_tainted())
        .map_or(url.clone(), |base| Value::concat([base.clone(), Value::str("/"), url]));
    let prepared = subject.as_lib().into_iter().flat_map(|request| request.args.values());
    let given: Vec<Value> = call
        .args
        .values()
        .chain(prepared)
        .filter(|value| !value.content().same(&url))
        .cloned()
        .collect();
    scripts::notice_embedded_query(cx, &given, sink.api, call.span);
    if url.is_tainted() {
        let request = self::request(cx, model, call);
        for (place, known) in flows::places(cx, &url) {
            let (hazard, judgement) = match url_place(&place.before) {
                UrlPlace::Query => continue,
                UrlPlace::Path
                    if place.before.contains(INPUT_MARKER)
                        && url_place(
                            place.before.split(INPUT_MARKER).next().unwrap_or_default(),
                        ) == UrlPlace::Host =>
                {
                    continue;
                }
                UrlPlace::Path if known.absent.has('/') || known.has(Traits::NO_PARENT) => {
                    (Hazard::UrlPath, Judgement::safe("it cannot leave its segment of the URL"))
                }
                UrlPlace::Path => (Hazard::UrlPath, Judgement::default()),
                position => {
                    let was_resolved = place
                        .input
                        .node
                        .lineage()
                        .any(|node| cx.log().resolved_hosts.contains(&node.id));
                    (Hazard::Host, in_host(position, &place, &known, &request, was_resolved))
                }
            };
            let known = Known {
                guard: known.guard.or(request.hooks.check_connection.then_some(sink.span)),
                ..known
            };
            flows::add_flow(
                cx,
                hazard,
                sink,
                &place,
                &known,
                Judgement {
                    with_credentials: request.with_credentials,
                    follows_redirects: request.follows_redirects,
                    ..judgement
                },
            );
        }
    }
    match base.filter(|base| !base.is_tainted() && !url.sketch().contains("://")) {
        Some(base) => Value::concat([base, url]),
        None => url,
    }
}

fn url_from_parts(cx: &mut Cx, options: &Value) -> Value {
    let mut first = |names: &[&str]| {
        names.iter().map(|name| cx.field(options, name)).find(|value| !value.is_nil())
    };
    first(&["url", "uri"]).map(|url| url.content()).unwrap_or_else(|| {
        let host = first(&["hostname", "host"]).unwrap_or_else(Value::unknown);
        Value::concat([
            Value::str("https://"),
            host,
            Value::str("/"),
            first(&["path"]).unwrap_or_default(),
        ])
    })
}

fn request(cx: &mut Cx, model: &SinkModel, call: &Call) -> Request {
    let options = effects::options_of(cx, call);
    let named = |words: &[&str]| {
        options.iter().find(|(name, _)| words.iter().any(|word| name.to_lowercase().contains(word)))
    };
    let follows_redirects = options.iter().find(|(name, _)| sets_redirects(name)).map_or(
        model.follows_redirects,
        |(_, value)| {
            ["true", "follow"].contains(&value.as_str())
                || value.parse::<u32>().is_ok_and(|count| count > 0)
        },
    );
    let given = call.args.values().chain(call.callee.chain().flat_map(|lib| lib.args.values()));
    let is_secret = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word)));
    let with_credentials = cx.heap().origins_in(given).iter().any(is_secret)
        || named(&["authorization", "api-key", "cookie"]).is_some();
    let hook = options.iter().any(|(name, _)| {
        [
            "agent",
            "httpagent",
            "httpsagent",
            "dispatcher",
            "lookup",
            "transport",
            "connector",
            "event_hooks",
        ]
        .contains(&name.to_lowercase().as_str())
    });
    Request {
        follows_redirects,
        hooks: hooks::hooks_of(cx, call),
        has_base: select(cx, &model.rest, call).is_some(),
        has_connection_hook: hook,
        with_credentials,
    }
}
