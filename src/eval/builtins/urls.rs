//! URLs. A parsed URL stands for its text; only its host decides where a request goes.

use super::Call;
use crate::eval::domain::{Alt, Args, Chars, Known, Link, Traits, Value};
use crate::eval::library::{Builtin, Clears, Family};
use crate::eval::machine::Machine;
use crate::eval::sinks::{Sighting, host_in};
use crate::eval::sinks::{UrlPlace, url_place};
use crate::facts::{Hazard, Origin, Text};

impl Machine<'_> {
    pub(super) fn url_builtin(&mut self, builtin: Builtin, call: &Call, args: &Args) -> Value {
        let (first, second) = (args.at(0).content(), args.at(1).content());
        match builtin {
            // With no base, the constructor throws unless the text starts with a scheme.
            Builtin::Url
                if second.is_nil()
                    && self.is(Family::JavaScript)
                    && self.apis.name(call.callee.api) == "URL" =>
            {
                self.assume(
                    &self.facts_for_start(&first, &Known::described(Traits::NO_LEADING_DASH)),
                );
                first
            }
            Builtin::Url if second.is_nil() || !self.is(Family::JavaScript) => first,
            Builtin::Url => self.resolved_url(&second, &first),
            Builtin::UrlJoin => self.resolved_url(&first, &second),
            Builtin::UrlHost => first.map(|url| self.host_of(url)),
            Builtin::UrlScheme => self
                .piece(&first, "scheme")
                .map_inputs(&mut |input| input.knowing(&Known::described(Traits::SCHEME)).into()),
            Builtin::UrlPart => {
                let name = self.apis.name(call.callee.api).to_owned();
                let part = self.piece(&first, &name);
                if name.to_lowercase().starts_with("path") {
                    Value::concat([Value::str("/"), part])
                } else {
                    part
                }
            }
            Builtin::UrlFromParts => {
                let part = |machine: &mut Self, at, name| {
                    args.keyword(name)
                        .cloned()
                        .unwrap_or_else(|| machine.element_at(&args.at(0), at))
                };
                if self.is_list(&args.at(0)) || !args.named.is_empty() {
                    Value::concat([
                        Value::str("https://"),
                        part(self, 1, "Host"),
                        Value::str("/"),
                        part(self, 2, "Path"),
                    ])
                } else {
                    first
                }
            }
            Builtin::QueryString => {
                let (inputs, origins) = self.heap.gather(args.values());
                let encoded = inputs
                    .into_iter()
                    .map(|input| {
                        self.cleared(&Value::Input(input), Clears::UrlComponent, call.span)
                    })
                    .collect::<Vec<_>>();
                let text =
                    Value::concat(std::iter::once(Value::from_origins(origins)).chain(encoded));
                self.instance_of("global:URLSearchParams()", Some(text), call.span)
            }
            Builtin::Consume | Builtin::Attach => {
                self.heap.inputs_in(args.values()).iter().for_each(|input| self.touch(input));
                // Headers set on a request travel with it.
                if let Some(state) = call
                    .callee
                    .chain()
                    .find_map(|lib| lib.state)
                    .filter(|_| builtin == Builtin::Attach)
                {
                    self.set(&Value::Obj(state), &Value::str(&first.sketch()), second, call.span);
                }
                Value::unknown()
            }
            Builtin::PinHost => {
                let host = args.keyword("netloc").cloned().unwrap_or_else(|| args.at(2));
                if !host.is_nil() && !host.is_tainted() {
                    self.assume(
                        &self.facts_for(&first, &Known::with(Traits::HOST_FIXED, call.span)),
                    );
                }
                let moved = Value::concat([Value::str("https://"), host.clone(), Value::str("/")]);
                match call.callee.receiver.as_ref().and_then(|url| url.state) {
                    _ if !host.is_tainted() => self.refreshed(first),
                    Some(state) if args.keyword("netloc").is_none() => {
                        self.set(&Value::Obj(state), &Value::str("%content"), moved, call.span);
                        Value::Nil
                    }
                    _ => moved,
                }
            }
            Builtin::ResolveHost => {
                self.observed.address_checks += 1;
                first.visit_inputs(&mut |host| {
                    self.sight(Sighting::ResolvedHost(host.node.clone()))
                });
                let addresses = Value::from_origins(vec![Origin::Network(None)]);
                self.run_callbacks(args, &addresses, call.span);
                addresses
            }
            _ => {
                let why = "it tests the host only as a literal address, and a name can point at a private one";
                let literal_only =
                    self.facts_for(&first, &Known::weak(why, call.span, Some(Hazard::Host)));
                self.assume(&literal_only);
                self.observed.address_checks += 1;
                let digits = Chars::matching(|c| !c.is_ascii_hexdigit() && !".:".contains(c));
                let is_address = self.facts_by(&first, |input| {
                    if input.node.derives_by(Link::Host) {
                        Known::default()
                    } else {
                        Known::without(digits, call.span)
                    }
                });
                match self.family {
                    Family::Python => {
                        self.assume(&is_address);
                        self.refreshed(first)
                            .map_inputs(&mut |input| {
                                if input.node.derives_by(Link::Host) {
                                    Value::unknown()
                                } else {
                                    Value::Input(input.clone())
                                }
                            })
                            .map(|address| {
                                self.instance_of(
                                    "ipaddress:Address()",
                                    Some(address.clone()),
                                    call.span,
                                )
                            })
                    }
                    // Node's gives the address's version, or 0.
                    _ if self.apis.name(call.callee.api) == "isIP" => Value::either(vec![
                        Alt::new(Value::something(), is_address),
                        Value::Num(0.0).into(),
                    ]),
                    _ => Value::either(vec![
                        Alt::new(Value::something(), is_address),
                        Value::Nil.into(),
                    ]),
                }
            }
        }
    }

    /// A reference that starts with input, or with one slash and input, can replace the host.
    fn resolved_url(&self, base: &Value, reference: &Value) -> Value {
        reference.map(|reference| match reference.parts() {
            [Value::Input(_), ..] => reference.map_inputs(&mut |input| {
                input.knowing(&Known::described(Traits::MAY_RESTART)).into()
            }),
            [Value::Str(start), Value::Input(input), ..]
                if &**start == "/"
                    && !self.known(input).absent.has('/')
                    && !self.known(input).has(Traits::RELATIVE) =>
            {
                self.resolved_url(base, &Value::concat(reference.parts()[1..].iter().cloned()))
            }
            [Value::Str(start), ..] if start.contains("://") => reference.clone(),
            _ => Value::concat([
                base.clone(),
                Value::str(if reference.sketch().starts_with('/') { "" } else { "/" }),
                reference.clone(),
            ]),
        })
    }

    fn host_of(&mut self, url: &Value) -> Value {
        let in_host = url.occurrences().into_iter().filter(|place| {
            matches!(url_place(&place.before), UrlPlace::Host | UrlPlace::AfterBase)
        });
        let hosts: Vec<Value> =
            in_host.map(|place| self.derive(&place.input, Link::Host, "").into()).collect();
        match (hosts.is_empty(), url.as_str()) {
            (true, Some(text)) => host_in(text)
                .filter(|host| !host.contains(Text::HOLE))
                .map_or_else(Value::unknown, |host| Value::str(&host)),
            (true, None) => Value::from_origins(url.origins()),
            (false, _) => Value::any_of(hosts),
        }
    }
}
