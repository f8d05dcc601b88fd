//! Input in the URL of a request.

use super::Judgement;
use crate::eval::domain::{Chars, Known, Occurrence, Traits};
use crate::facts::{Text, authority_of};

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
    let after_scheme = before.split_once("://").map(|(_, rest)| rest);
    let authority = after_scheme.or(before.strip_prefix("//")).unwrap_or(before);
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
    let host = authority_of(url.split_once("://")?.1);
    let with_port = host.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
    let host = with_port.map_or(host, |(host, _)| host);
    let before_hole =
        host.strip_suffix(Text::HOLE).filter(|it| it.contains('.') && !it.ends_with('.'));
    let host = before_hole.unwrap_or(host);
    (!host.is_empty()).then(|| host.to_lowercase())
}

/// What the request does beyond its URL.
#[derive(Default)]
pub struct Request {
    pub follows_redirects: bool,
    /// It has its own connection logic, which may check each address.
    pub has_connection_hook: bool,
    pub hooks: Hooks,
    /// The client joins the URL to a base.
    pub has_base: bool,
    pub with_credentials: bool,
}

/// `was_resolved` if the program has looked the host up.
pub fn in_host(
    position: UrlPlace,
    place: &Occurrence,
    known: &Known,
    request: &Request,
    was_resolved: bool,
) -> Judgement {
    let stays_in_label = known.absent.covers(Chars::of("/?#@:"));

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
        Judgement::unlikely(
            "a hook checks the addresses of each request, but DNS can answer differently when it connects",
        )
    } else if request.hooks.can_refuse {
        Judgement::doubtful(
            "a hook of the client can refuse a request, and which ones was not worked out",
        )
    } else if was_resolved && request.has_connection_hook {
        Judgement::unlikely(
            "the addresses are checked and the connection has a hook, but whether the hook holds it to them was not worked out",
        )
    } else if was_resolved && request.follows_redirects {
        Judgement::weak("it sees only the first host, and redirects are followed without a check")
    } else if was_resolved {
        Judgement::unlikely(
            "the addresses are checked before the request, but DNS can answer differently when it connects",
        )
    } else if position == UrlPlace::AfterBase {
        Judgement::unlikely(
            "it follows a base URL with no `/` between, and how that base ends is not known",
        )
    } else {
        Judgement::default()
    }
}

#[derive(Default)]
pub struct Hooks {
    /// The address that is connected to is looked at.
    pub check_connection: bool,
    /// Each request's host is looked up, which the connection then does again.
    pub check_addresses: bool,
    pub can_refuse: bool,
}
