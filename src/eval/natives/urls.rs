//! URLs. A parsed URL stands for its text; only its host decides where a request goes.

use super::{Call, clearing, escapes, pieces, values};
use crate::eval::domain::{Alt, Args, Chars, Known, Link, Traits, Value};
use crate::eval::guards;
use crate::eval::interp::Event;
use crate::eval::judge::{UrlPlace, host_in, url_place};
use crate::eval::rooms::Cx;
use crate::facts::{Hazard, Origin, Text};
use crate::lang::Failure;
use crate::models::{Clears, UrlOp};

pub fn url_builtin(cx: &mut Cx, builtin: UrlOp, call: &Call, args: &Args) -> Value {
    let (first, second, span) = (args.at(0).content(), args.at(1).content(), call.span);
    match builtin {
        // With no base, the constructor throws unless the text starts with a scheme.
        UrlOp::Url
            if second.is_nil() && cx.lang().url_takes_base && cx.name_of(call.callee) == "URL" =>
        {
            cx.assume(&guards::facts_for_start(&first, &Known::described(Traits::NO_LEADING_DASH)));
            first
        }
        UrlOp::Url if second.is_nil() || !cx.lang().url_takes_base => first,
        UrlOp::Url => resolved_url(cx, &second, &first),
        UrlOp::UrlJoin => resolved_url(cx, &first, &second),
        UrlOp::UrlHost => first.map(|url| host_of(cx, url)),
        UrlOp::UrlScheme => {
            values::knowing(&pieces::piece(cx, &first, "scheme"), &Known::described(Traits::SCHEME))
        }
        UrlOp::UrlPart => {
            let name = cx.name_of(call.callee).to_owned();
            let part = pieces::piece(cx, &first, &name);
            let is_path = name.to_lowercase().starts_with("path");
            if is_path { Value::concat([Value::str("/"), part]) } else { part }
        }
        UrlOp::UrlFromParts if cx.is_list(&args.at(0)) || !args.named.is_empty() => {
            let [host, path] = [(1, "Host"), (2, "Path")].map(|(at, name)| {
                args.keyword(name).cloned().unwrap_or_else(|| cx.element_at(&args.at(0), at))
            });
            Value::concat([Value::str("https://"), host, Value::str("/"), path])
        }
        UrlOp::UrlFromParts => first,
        UrlOp::QueryString => {
            let (inputs, origins) = cx.heap().gather(args.values());
            let encoded =
                |input| clearing::cleared(cx, &Value::Input(input), Clears::UrlComponent, span);
            let text = values::text_holding(origins, inputs.into_iter().map(encoded));
            cx.instance_of("global:URLSearchParams()", Some(text), span)
        }
        UrlOp::Consume | UrlOp::Attach => {
            cx.heap().inputs_in(args.values()).iter().for_each(|input| cx.touch(input));
            // Headers set on a request travel with it.
            if let Some(state) = call.state().filter(|_| builtin == UrlOp::Attach) {
                cx.set(&Value::Obj(state), &Value::str(&first.sketch()), second, span);
            }
            Value::unknown()
        }
        UrlOp::PinHost => {
            let host = args.keyword("netloc").cloned().unwrap_or_else(|| args.at(2));
            if !host.is_nil() && !host.is_tainted() {
                cx.assume(&cx.facts_for(&first, &Known::with(Traits::HOST_FIXED, span)));
            }
            let moved = Value::concat([Value::str("https://"), host.clone(), Value::str("/")]);
            match call.callee.receiver.as_ref().and_then(|url| url.state) {
                _ if !host.is_tainted() => cx.refreshed(first),
                Some(state) if args.keyword("netloc").is_none() => {
                    cx.set(&Value::Obj(state), &Value::str("%content"), moved, span);
                    Value::Nil
                }
                _ => moved,
            }
        }
        UrlOp::ResolveHost => {
            cx.emit(Event::AddressCheck);
            first.visit_inputs(&mut |host| cx.emit(Event::ResolvedHost(host.node.clone())));
            let addresses = values::from_origin(Origin::Network(None));
            escapes::run_callbacks(cx, args, &addresses, span);
            addresses
        }
        UrlOp::IsAddress => address_test(cx, first, call),
    }
}

fn address_test(cx: &mut Cx, text: Value, call: &Call) -> Value {
    let why = "it tests the host only as a literal address, and a name can point at a private one";
    cx.assume(&cx.facts_for(&text, &Known::weak(why, call.span, Some(Hazard::Host))));
    cx.emit(Event::AddressCheck);
    let digits = Chars::matching(|c| !c.is_ascii_hexdigit() && !".:".contains(c));
    let is_address = cx.facts_by(&text, |input| match input.node.derives_by(Link::Host) {
        true => Known::default(),
        false => Known::without(digits, call.span),
    });
    if cx.lang().on_bad_text != Failure::Throws {
        // `isIP` gives the address's version, or 0.
        let refusal = if cx.name_of(call.callee) == "isIP" { Value::Num(0.0) } else { Value::Nil };
        return Value::either(vec![Alt::new(Value::something(), is_address), refusal.into()]);
    }
    cx.assume(&is_address);
    let address =
        cx.refreshed(text).map_inputs(&mut |input| match input.node.derives_by(Link::Host) {
            true => Value::unknown(),
            false => Value::Input(input.clone()),
        });
    address.map(|it| cx.instance_of("ipaddress:Address()", Some(it.clone()), call.span))
}

/// A reference that starts with input, or with one slash and input, can replace the host.
fn resolved_url(cx: &Cx, base: &Value, reference: &Value) -> Value {
    reference.map(|reference| match reference.parts() {
        [Value::Input(_), ..] => values::knowing(reference, &Known::described(Traits::MAY_RESTART)),
        [Value::Str(start), Value::Input(input), ..]
            if &**start == "/"
                && !cx.known(input).absent.has('/')
                && !cx.known(input).has(Traits::RELATIVE) =>
        {
            resolved_url(cx, base, &Value::concat(reference.parts()[1..].iter().cloned()))
        }
        [Value::Str(start), ..] if start.contains("://") => reference.clone(),
        _ => {
            let slash = if reference.sketch().starts_with('/') { "" } else { "/" };
            Value::concat([base.clone(), Value::str(slash), reference.clone()])
        }
    })
}

fn host_of(cx: &mut Cx, url: &Value) -> Value {
    let mut places = url.occurrences();
    places.retain(|place| matches!(url_place(&place.before), UrlPlace::Host | UrlPlace::AfterBase));
    let hosts: Vec<Value> =
        places.iter().map(|place| cx.derive(&place.input, Link::Host, "").into()).collect();
    match (hosts.is_empty(), url.as_str()) {
        (true, Some(text)) => host_in(text)
            .filter(|host| !host.contains(Text::HOLE))
            .map_or_else(Value::unknown, |host| Value::str(&host)),
        (true, None) => Value::from_origins(url.origins()),
        (false, _) => Value::any_of(hosts),
    }
}
