//! URLs. A parsed URL stands for its text; only its host decides where a request goes.

use super::{Call, escapes, library, strings};
use crate::eval::domain::{Alt, Args, Chars, Known, Link, Traits, Value};
use crate::eval::guards;
use crate::eval::interp::Event;
use crate::eval::judge::{UrlPlace, host_in, url_place};
use crate::eval::rooms::Cx;
use crate::facts::{Hazard, Origin, Text};
use crate::lang::Failure;
use crate::models::{Clears, UrlOp};

pub fn url_builtin(cx: &mut Cx, builtin: UrlOp, call: &Call, args: &Args) -> Value {
    let (first, second) = (args.at(0).content(), args.at(1).content());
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
        UrlOp::UrlScheme => strings::piece(cx, &first, "scheme")
            .map_inputs(&mut |input| input.knowing(&Known::described(Traits::SCHEME)).into()),
        UrlOp::UrlPart => {
            let name = cx.name_of(call.callee).to_owned();
            let part = strings::piece(cx, &first, &name);
            if name.to_lowercase().starts_with("path") {
                Value::concat([Value::str("/"), part])
            } else {
                part
            }
        }
        UrlOp::UrlFromParts => {
            let part = |cx: &mut Cx, at, name| {
                args.keyword(name).cloned().unwrap_or_else(|| cx.element_at(&args.at(0), at))
            };
            if cx.is_list(&args.at(0)) || !args.named.is_empty() {
                Value::concat([
                    Value::str("https://"),
                    part(cx, 1, "Host"),
                    Value::str("/"),
                    part(cx, 2, "Path"),
                ])
            } else {
                first
            }
        }
        UrlOp::QueryString => {
            let (inputs, origins) = cx.heap().gather(args.values());
            let encoded = inputs
                .into_iter()
                .map(|input| {
                    library::cleared(cx, &Value::Input(input), Clears::UrlComponent, call.span)
                })
                .collect::<Vec<_>>();
            let text = Value::concat(std::iter::once(Value::from_origins(origins)).chain(encoded));
            cx.instance_of("global:URLSearchParams()", Some(text), call.span)
        }
        UrlOp::Consume | UrlOp::Attach => {
            cx.heap().inputs_in(args.values()).iter().for_each(|input| cx.touch(input));
            // Headers set on a request travel with it.
            if let Some(state) =
                call.callee.chain().find_map(|lib| lib.state).filter(|_| builtin == UrlOp::Attach)
            {
                cx.set(&Value::Obj(state), &Value::str(&first.sketch()), second, call.span);
            }
            Value::unknown()
        }
        UrlOp::PinHost => {
            let host = args.keyword("netloc").cloned().unwrap_or_else(|| args.at(2));
            if !host.is_nil() && !host.is_tainted() {
                cx.assume(&cx.facts_for(&first, &Known::with(Traits::HOST_FIXED, call.span)));
            }
            let moved = Value::concat([Value::str("https://"), host.clone(), Value::str("/")]);
            match call.callee.receiver.as_ref().and_then(|url| url.state) {
                _ if !host.is_tainted() => cx.refreshed(first),
                Some(state) if args.keyword("netloc").is_none() => {
                    cx.set(&Value::Obj(state), &Value::str("%content"), moved, call.span);
                    Value::Nil
                }
                _ => moved,
            }
        }
        UrlOp::ResolveHost => {
            cx.emit(Event::AddressCheck);
            first.visit_inputs(&mut |host| cx.emit(Event::ResolvedHost(host.node.clone())));
            let addresses = Value::from_origins(vec![Origin::Network(None)]);
            escapes::run_callbacks(cx, args, &addresses, call.span);
            addresses
        }
        UrlOp::IsAddress => {
            let why = "it tests the host only as a literal address, and a name can point at a private one";
            let literal_only =
                cx.facts_for(&first, &Known::weak(why, call.span, Some(Hazard::Host)));
            cx.assume(&literal_only);
            cx.emit(Event::AddressCheck);
            let digits = Chars::matching(|c| !c.is_ascii_hexdigit() && !".:".contains(c));
            let is_address = cx.facts_by(&first, |input| {
                if input.node.derives_by(Link::Host) {
                    Known::default()
                } else {
                    Known::without(digits, call.span)
                }
            });
            match cx.lang().on_bad_text {
                Failure::Throws => {
                    cx.assume(&is_address);
                    cx.refreshed(first)
                        .map_inputs(&mut |input| {
                            if input.node.derives_by(Link::Host) {
                                Value::unknown()
                            } else {
                                Value::Input(input.clone())
                            }
                        })
                        .map(|address| {
                            cx.instance_of("ipaddress:Address()", Some(address.clone()), call.span)
                        })
                }
                // `isIP` gives the address's version, or 0.
                _ if cx.name_of(call.callee) == "isIP" => Value::either(vec![
                    Alt::new(Value::something(), is_address),
                    Value::Num(0.0).into(),
                ]),
                _ => {
                    Value::either(vec![Alt::new(Value::something(), is_address), Value::Nil.into()])
                }
            }
        }
    }
}

/// A reference that starts with input, or with one slash and input, can replace the host.
fn resolved_url(cx: &Cx, base: &Value, reference: &Value) -> Value {
    reference.map(|reference| match reference.parts() {
        [Value::Input(_), ..] => reference
            .map_inputs(&mut |input| input.knowing(&Known::described(Traits::MAY_RESTART)).into()),
        [Value::Str(start), Value::Input(input), ..]
            if &**start == "/"
                && !cx.known(input).absent.has('/')
                && !cx.known(input).has(Traits::RELATIVE) =>
        {
            resolved_url(cx, base, &Value::concat(reference.parts()[1..].iter().cloned()))
        }
        [Value::Str(start), ..] if start.contains("://") => reference.clone(),
        _ => Value::concat([
            base.clone(),
            Value::str(if reference.sketch().starts_with('/') { "" } else { "/" }),
            reference.clone(),
        ]),
    })
}

fn host_of(cx: &mut Cx, url: &Value) -> Value {
    let in_host = url
        .occurrences()
        .into_iter()
        .filter(|place| matches!(url_place(&place.before), UrlPlace::Host | UrlPlace::AfterBase));
    let hosts: Vec<Value> =
        in_host.map(|place| cx.derive(&place.input, Link::Host, "").into()).collect();
    match (hosts.is_empty(), url.as_str()) {
        (true, Some(text)) => host_in(text)
            .filter(|host| !host.contains(Text::HOLE))
            .map_or_else(Value::unknown, |host| Value::str(&host)),
        (true, None) => Value::from_origins(url.origins()),
        (false, _) => Value::any_of(hosts),
    }
}
