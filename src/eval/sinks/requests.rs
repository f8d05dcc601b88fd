//! Input in the URL of a request.

use super::Sink;
use super::flows::Judgement;
use crate::eval::builtins::Call;
use crate::eval::domain::{Chars, INPUT_MARKER, Known, Occurrence, Traits, Value};
use crate::eval::library::Model;
use crate::eval::machine::Machine;
use crate::facts::{Hazard, Origin, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UrlPlace {
    Host,
    /// Right after a base that does not end in a slash, where text can extend the host.
    AfterBase,
    Path,
    Query,
}

/// Where in a URL the text after this prefix falls.
pub fn url_place(before: &str) -> UrlPlace {
    let before = before.trim_start();
    let authority = before
        .split_once("://")
        .map(|(_, rest)| rest)
        .or(before.strip_prefix("//"))
        .unwrap_or(before);
    if before.contains(['?', '#']) {
        UrlPlace::Query
    } else if authority.is_empty() {
        UrlPlace::Host
    } else if authority.contains('/') {
        UrlPlace::Path
    } else {
        UrlPlace::AfterBase
    }
}

pub fn host_in(url: &str) -> Option<String> {
    let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?;
    let host = host
        .rsplit_once(':')
        .filter(|(_, port)| !port.contains(']'))
        .map_or(host, |(host, _)| host);
    let host = host
        .strip_suffix(Text::HOLE)
        .filter(|host| host.contains('.') && !host.ends_with('.'))
        .unwrap_or(host);
    (!host.is_empty()).then(|| host.to_lowercase())
}

/// What the request does beyond its URL.
struct Request {
    follows_redirects: bool,
    /// It has its own connection logic, which may check each address.
    has_connection_hook: bool,
    /// That logic is the project's own, and looks at the address.
    checks_on_connect: bool,
    with_credentials: bool,
}

impl Machine<'_> {
    /// Returns the URL, with the client's base if it has one.
    pub(super) fn make_request(
        &mut self,
        subject: &Value,
        model: &Model,
        call: &Call,
        sink: &Sink,
    ) -> Value {
        let url = subject.map(|subject| match subject {
            Value::Obj(_) => self.url_from_parts(subject),
            other => other.content(),
        });
        let base = self.select(model.rest.as_ref(), call);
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
        self.notice_embedded_query(&given, sink.api, call.span);
        if url.is_tainted() {
            let request = self.request(model, call);
            for (place, known) in self.places(&url) {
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
                    position => (Hazard::Host, self.in_host(position, &place, &known, &request)),
                };
                let known = Known {
                    guard: known.guard.or(request.checks_on_connect.then_some(sink.span)),
                    ..known
                };
                self.add_flow(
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

    fn url_from_parts(&mut self, options: &Value) -> Value {
        let mut first = |names: &[&str]| {
            names.iter().map(|name| self.field(options, name)).find(|value| !value.is_nil())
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

    fn request(&mut self, model: &Model, call: &Call) -> Request {
        let options = self.options_of(call);
        let named = |words: &[&str]| {
            options
                .iter()
                .find(|(name, _)| words.iter().any(|word| name.to_lowercase().contains(word)))
        };
        let follows_redirects =
            named(&["redirect"]).map_or(model.redirects.unwrap_or(true), |(_, value)| {
                ["true", "follow"].contains(&value.as_str())
                    || value.parse::<u32>().is_ok_and(|count| count > 0)
            });
        let given = call.args.values().chain(call.callee.chain().flat_map(|lib| lib.args.values()));
        let is_secret = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word)));
        let with_credentials = self.gather(given).1.iter().any(is_secret)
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
            checks_on_connect: self.checks_on_connect(call),
            has_connection_hook: hook,
            with_credentials,
        }
    }

    /// Runs the functions that the request's agent or dialer calls before it connects.
    fn checks_on_connect(&mut self, call: &Call) -> bool {
        const HOOKS: [&str; 5] = ["lookup", "connect", "Control", "ControlContext", "DialContext"];
        let made = call
            .callee
            .chain()
            .flat_map(|lib| lib.args.values().chain(lib.args.named.iter().map(|(_, value)| value)));
        let mut pending: Vec<(bool, Value)> =
            call.args.values().chain(made).map(|value| (false, value.clone())).collect();
        let before = self.observed.address_checks;
        let mut next = 0;
        while let Some((is_hook, value)) = pending.get(next).cloned().filter(|_| next < 96) {
            next += 1;
            let named = |(name, value): (&crate::ir::Name, &Value)| {
                (HOOKS.contains(&&**name), value.clone())
            };
            match value.non_nil().by_default() {
                hook @ Value::Func(_) if is_hook => {
                    let unknowns = crate::eval::domain::Args {
                        positional: vec![crate::eval::domain::Element::many(Value::unknown())],
                        ..Default::default()
                    };
                    self.perhaps(|machine| machine.call(hook, unknowns, call.span));
                }
                Value::Obj(id) if self.heap[*id].class.is_none() => {
                    pending.extend(self.heap[*id].fields.iter().take(16).map(named))
                }
                Value::Lib(lib) if self.apis.name(lib.api) == "FilteringAgent" => return true,
                Value::Lib(lib) => {
                    for args in lib.chain().take(4).map(|lib| &lib.args) {
                        pending.extend(
                            args.named.iter().map(|(name, value)| named((name, value))).chain(
                                args.positional.iter().map(|given| (false, given.value.clone())),
                            ),
                        );
                    }
                }
                _ => {}
            }
        }
        self.observed.address_checks > before
    }

    fn in_host(
        &self,
        position: UrlPlace,
        place: &Occurrence,
        known: &Known,
        request: &Request,
    ) -> Judgement {
        let stays_in_label = known.absent.covers(Chars::of("/?#@:"));
        let was_resolved =
            place.input.node.lineage().any(|node| self.observed.resolved_hosts.contains(&node.id));
        if known.has(Traits::HOST_FIXED) {
            Judgement::safe("its host must be one of a fixed set")
        } else if request.checks_on_connect {
            Judgement::safe("each address is checked as the connection is made")
        } else if position == UrlPlace::AfterBase && known.has(Traits::LEADING_SLASH) {
            Judgement::safe("it must start with a slash, which ends the host")
        } else if stays_in_label
            && (!place.is_last
                || position == UrlPlace::AfterBase && known.absent.has('.')
                || place.before.is_empty())
        {
            Judgement::safe("it cannot hold the characters that would change the host")
        } else if was_resolved && request.has_connection_hook {
            Judgement {
                is_limited: true,
                ..Judgement::doubtful(
                    "the addresses are checked and the connection has a hook, but whether the hook holds it to them was not worked out",
                )
            }
        } else if was_resolved && request.follows_redirects {
            Judgement::weak(
                "the addresses are checked once, but redirects are followed without a check",
            )
        } else if was_resolved {
            Judgement {
                is_limited: true,
                ..Judgement::doubtful(
                    "the addresses are checked before the request, but DNS can answer differently when it connects",
                )
            }
        } else if position == UrlPlace::AfterBase {
            Judgement {
                is_limited: true,
                ..Judgement::doubtful(
                    "it follows a base URL with no `/` between, and how that base ends is not known",
                )
            }
        } else {
            Judgement::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_fixed_once_the_prefix_has_ended_it() {
        assert_eq!(url_place(""), UrlPlace::Host);
        assert_eq!(url_place("https://"), UrlPlace::Host);
        assert_eq!(url_place("https://example.com"), UrlPlace::AfterBase);
        assert_eq!(url_place("https://example.com/"), UrlPlace::Path);
        assert_eq!(url_place("…/items/"), UrlPlace::Path);
        assert_eq!(url_place("https://example.com?q="), UrlPlace::Query);
    }
}
