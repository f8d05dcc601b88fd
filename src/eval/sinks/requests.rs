//! Input in the URL of a request.

use super::{Sink, effects, flows, hooks, scripts};
use crate::eval::domain::{INPUT_MARKER, Link, Node, Occurrence, Traits, Value};
use crate::eval::judge::{Judgement, Request, UrlPlace, in_host, url_place};
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::facts::{Hazard, Origin};
use crate::models::SinkModel;

const CREDENTIALS: [&str; 3] = ["authorization", "api-key", "cookie"];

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
    let subject = url_operand(subject, call);
    let url = url_in(cx, subject);
    let base = select(cx, &model.rest, call);
    let url = match &base {
        Some(base) if base.is_tainted() => Value::concat([base.clone(), Value::str("/"), url]),
        _ => url,
    };
    let prepared = subject.as_lib().into_iter().flat_map(|request| request.args.values());
    let given = call.args.values().chain(prepared);
    let given: Vec<Value> = given.filter(|it| !it.content().same(&url)).cloned().collect();
    scripts::notice_embedded_query(cx, &given, sink.api, call.span);
    if url.is_tainted() {
        let request = request(cx, model, call);
        judge_url(cx, &url, &request, sink);
    }
    under(base, url)
}

/// The same URL, with nothing judged.
pub fn address_of(cx: &mut Cx, subject: &Value, model: &SinkModel, call: &Call) -> Value {
    let url = url_in(cx, url_operand(subject, call));
    under(select(cx, &model.rest, call), url)
}

/// Some clients take either the URL or the method first.
fn url_operand<'v>(subject: &'v Value, call: &Call<'v>) -> &'v Value {
    let is_method = |word: &Value| {
        word.as_str().is_some_and(|it| effects::HTTP_METHODS.contains(&&*it.to_uppercase()))
    };
    call.args.get(1).filter(|_| subject.alternatives().all(is_method)).unwrap_or(subject)
}

fn url_in(cx: &mut Cx, subject: &Value) -> Value {
    subject.map(|subject| match subject {
        Value::Obj(_) => url_from_parts(cx, subject),
        Value::Lib(lib) => {
            natives::present_content(cx, lib).unwrap_or_else(Value::unknown).content()
        }
        other => other.content(),
    })
}

fn under(base: Option<Value>, url: Value) -> Value {
    match base.filter(|base| !base.is_tainted() && !url.sketch().contains("://")) {
        Some(base) => Value::concat([base, url]),
        None => url,
    }
}

pub fn judge_url(cx: &mut Cx, url: &Value, request: &Request, sink: &Sink) {
    for (place, mut known) in flows::places(cx, url) {
        let before_inputs =
            place.before.split_once(INPUT_MARKER).map(|(start, _)| url_place(start));
        let (hazard, mut judgement) = match url_place(&place.before) {
            UrlPlace::Query => continue,
            UrlPlace::Path if before_inputs == Some(UrlPlace::Host) => continue,
            UrlPlace::Path if known.absent.has('/') || known.has(Traits::NO_PARENT) => {
                (Hazard::UrlPath, Judgement::safe("it cannot leave its segment of the URL"))
            }
            UrlPlace::Path => (Hazard::UrlPath, Judgement::default()),
            // What followed the separator now goes on with the host that was checked.
            UrlPlace::AfterBase if is_rejoined(&place) => {
                let why = "its pieces are joined again afterwards, which can spell another host";
                (Hazard::Host, Judgement::weak(why))
            }
            position => {
                let resolved = &cx.log().resolved_hosts;
                let was_resolved = place.input.node.lineage().any(|it| resolved.contains(&it.id));
                (Hazard::Host, in_host(position, &place, &known, request, was_resolved))
            }
        };
        known.guard = known.guard.or(request.hooks.check_connection.then_some(sink.span));
        judgement.with_credentials = request.with_credentials;
        judgement.follows_redirects = request.follows_redirects;
        flows::add_flow(cx, hazard, sink, &place, &known, judgement);
    }
}

fn is_rejoined(place: &Occurrence) -> bool {
    let is_cut = |node: &Node| node.link() == Some(Link::Split) && matches!(&*node.key, "#" | "?");
    place.before.chars().all(|c| c == INPUT_MARKER) && place.input.node.lineage().any(is_cut)
}

fn url_from_parts(cx: &mut Cx, options: &Value) -> Value {
    let mut first = |names: &[&str]| {
        names.iter().map(|name| cx.field(options, name)).find(|value| !value.is_nil())
    };
    first(&["url", "uri"]).map(|url| url.content()).unwrap_or_else(|| {
        let host = first(&["hostname", "host"]).unwrap_or_else(Value::unknown);
        let path = first(&["path"]).unwrap_or_default();
        Value::concat([Value::str("https://"), host, Value::str("/"), path])
    })
}

/// Whether each form of a value is the caller's argument, with at most constant text around it.
fn is_callers_own(value: &Value) -> bool {
    let is_own = |form: &Value| match form {
        Value::Input(input) => {
            let fetched = [Link::Opaque, Link::Carried, Link::Answer];
            matches!(input.node.origin, Origin::Argument(_))
                && !fetched.into_iter().any(|link| input.node.derives_by(link))
        }
        Value::Text(_) => form.parts().iter().all(|it| it.is_constant() || is_callers_own(it)),
        other => other.is_nil() || other.as_str() == Some(""),
    };
    value.is_tainted() && value.alternatives().all(is_own)
}

fn request(cx: &mut Cx, model: &SinkModel, call: &Call) -> Request {
    let options = effects::options_with_values(cx, call);
    let names = || options.iter().map(|(name, ..)| name.to_lowercase());
    let follows_redirects = match options.iter().find(|(name, ..)| sets_redirects(name)) {
        Some((_, value, _)) => {
            ["true", "follow"].contains(&value.as_str())
                || value.parse::<u32>().is_ok_and(|count| count > 0)
        }
        None => model.follows_redirects,
    };
    let given = call.args.values().chain(call.callee.chain().flat_map(|lib| lib.args.values()));
    let is_secret = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word)));
    let with_credentials = cx.heap().origins_in(given).iter().any(is_secret)
        || names().zip(&options).any(|(name, (.., value))| {
            CREDENTIALS.iter().any(|word| name.contains(word)) && !is_callers_own(value)
        });
    Request {
        follows_redirects,
        hooks: hooks::hooks_of(cx, call),
        has_base: select(cx, &model.rest, call).is_some(),
        has_connection_hook: names().any(|name| hooks::is_connector(&name))
            && !hooks::has_stock_connectors(cx, call),
        with_credentials,
    }
}
