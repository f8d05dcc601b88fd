//! Input in the URL of a request.

use super::Sink;
use super::flows::Judgement;
use super::hooks::Hooks;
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

/// A parameter such as `redirect_uri` is data, and no option of the client.
fn sets_redirects(option: &str) -> bool {
    let option = option.to_lowercase().replace('_', "");
    let verbs = ["allow", "follow", "max", "check"];
    let noun = verbs.iter().find_map(|verb| option.strip_prefix(verb)).unwrap_or(&option);
    matches!(noun, "redirect" | "redirects" | "redirections")
}

/// What the request does beyond its URL.
struct Request {
    follows_redirects: bool,
    /// It has its own connection logic, which may check each address.
    has_connection_hook: bool,
    hooks: Hooks,
    /// The client joins the URL to a base.
    has_base: bool,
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
            Value::Lib(lib) => self.present_content(lib).unwrap_or_else(Value::unknown).content(),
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
                    guard: known.guard.or(request.hooks.check_connection.then_some(sink.span)),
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
        let follows_redirects = options.iter().find(|(name, _)| sets_redirects(name)).map_or(
            model.redirects.unwrap_or(true),
            |(_, value)| {
                ["true", "follow"].contains(&value.as_str())
                    || value.parse::<u32>().is_ok_and(|count| count > 0)
            },
        );
        let given = call.args.values().chain(call.callee.chain().flat_map(|lib| lib.args.values()));
        let is_secret = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word)));
        let with_credentials = self.heap.origins_in(given).iter().any(is_secret)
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
            hooks: self.hooks_of(call),
            has_base: self.select(model.rest.as_ref(), call).is_some(),
            has_connection_hook: hook,
            with_credentials,
        }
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
        // Where it is resolved against a base, two slashes start another host.
        let is_appended =
            position == UrlPlace::AfterBase || !request.has_base && !known.has(Traits::MAY_RESTART);
        if known.has(Traits::HOST_FIXED) {
            Judgement::safe("its host must be one of a fixed set")
        } else if request.hooks.check_connection {
            Judgement::safe("each address is checked as the connection is made")
        } else if is_appended && known.has(Traits::LEADING_SLASH) {
            Judgement::safe("it must start with a slash, which ends the host")
        } else if stays_in_label
            && (!place.is_last
                || position == UrlPlace::AfterBase && known.absent.has('.')
                || place.before.is_empty())
        {
            Judgement::safe("it cannot hold the characters that would change the host")
        } else if request.hooks.check_addresses {
            Judgement {
                is_limited: true,
                ..Judgement::doubtful(
                    "a hook checks the addresses of each request, but DNS can answer differently when it connects",
                )
            }
        } else if request.hooks.can_refuse {
            Judgement::doubtful(
                "a hook of the client can refuse a request, and which ones was not worked out",
            )
        } else if was_resolved && request.has_connection_hook {
            Judgement {
                is_limited: true,
                ..Judgement::doubtful(
                    "the addresses are checked and the connection has a hook, but whether the hook holds it to them was not worked out",
                )
            }
        } else if was_resolved && request.follows_redirects {
            Judgement::weak(
                "it sees only the first host, and redirects are followed without a check",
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
