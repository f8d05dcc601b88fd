//! What options amount to under the default configuration, and under the SDK's version.

use super::further_settings;
use crate::eval::domain::{Alt, PathFacts, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::Bind;
use crate::models::{Head, HttpGuard, HttpModel, Selector};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Switch {
    Off,
    /// Off until this setting is changed.
    Optional(String),
    Unknown,
    On,
}

/// The options that need the fewest further settings. Of those, one that follows from a setting
/// already changed on this path displaces that setting's default.
pub(super) fn likeliest<T>(options: Vec<(T, PathFacts)>, base: &PathFacts) -> Vec<(T, PathFacts)> {
    let cost = |when: &PathFacts| {
        let further = further_settings(when, base).len();
        (further, further == 0 && when.is_default())
    };
    let least = options.iter().map(|(_, when)| cost(when)).min();
    options.into_iter().filter(|(_, when)| Some(cost(when)) == least).collect()
}

fn bind_of(host: &str) -> Bind {
    match host.trim_matches(['[', ']']) {
        "" | "0.0.0.0" | "::" | "0" => Bind::Everywhere,
        "localhost" | "::1" => Bind::Loopback,
        host if host.starts_with("127.") || host.starts_with('/') => Bind::Loopback,
        _ => Bind::Unknown,
    }
}

fn is_from_settings(value: &Value) -> bool {
    let origins = value.origins();
    !origins.is_empty()
        && origins.iter().all(|it| matches!(it, Origin::CommandLine | Origin::Environment(_)))
}

pub fn usual(cx: &Cx, value: &Value) -> Vec<Value> {
    let alts = value.alts().into_iter().map(|alt| (alt.value, alt.when)).collect();
    likeliest(alts, cx.facts()).into_iter().map(|(value, _)| value).collect()
}

/// Like `select`, but it also finds a functional option by its name, a field written to the
/// receiver, and what an unknown `**options` may hold.
pub fn option<'s>(
    cx: &mut Cx,
    selector: impl Into<Option<&'s Selector>>,
    call: &Call,
) -> Option<Value> {
    let selector = selector.into();
    let keywords = selector?.0.iter().filter_map(|(head, fields)| match head {
        Head::Keyword(name) => Some((name, fields)),
        _ => None,
    });
    let all_args = || std::iter::once(call.args).chain(call.callee.chain().map(|it| &it.args));
    for (name, fields) in keywords.clone().filter(|(it, _)| call.args.keyword(it).is_none()) {
        let given = all_args().flat_map(|args| args.values()).flat_map(Value::alternatives);
        let functional = (given.filter_map(Value::as_lib))
            .find(|it| cx.lang().functional_options && cx.name_of(it) == name)
            .map(|it| it.args.get(0).cloned().unwrap_or(Value::Bool(true)));
        let states = call.callee.chain().filter_map(|it| it.state);
        let mut states = states.map(|it| cx.host.web.settings_at(it));
        let written = states.find_map(|state| cx.heap()[state].fields.get(name).cloned());
        if let Some(value) = functional.or(written) {
            return Some(fields.iter().fold(value, |value, field| cx.field(&value, field)));
        }
    }
    let is_open = keywords.count() > 0 && all_args().any(|args| args.more_named.is_some());
    select(cx, selector, call).or_else(|| is_open.then(Value::unknown))
}

fn switch_of(cx: &Cx, value: &Value, wanted: bool) -> Switch {
    let truth = |value: &Value| match value {
        Value::Nil => Some(false),
        Value::Bool(truth) => Some(*truth),
        Value::Str(text) => Some(!text.is_empty()),
        Value::Obj(id) if cx.is_list(value) => Some(!cx.heap()[*id].elements.is_empty()),
        Value::Unknown(unknown) => unknown.truthy.then_some(true),
        _ => Some(true),
    };
    let usual: Vec<_> = self::usual(cx, value).iter().map(truth).collect();
    if usual.iter().all(|it| *it == Some(wanted)) {
        return Switch::On;
    } else if usual.iter().any(|it| *it != Some(!wanted)) {
        return Switch::Unknown;
    }
    let other = value.alts().into_iter().find(|alt| truth(&alt.value) != Some(!wanted));
    // It was chosen by a setting that is changed here, so its default may not hold any more.
    let follows_mode = |alt: &Alt| {
        further_settings(&alt.when, cx.facts()).len()
            < further_settings(&alt.when, &PathFacts::default()).len()
    };
    if other.as_ref().is_some_and(follows_mode) {
        return Switch::Unknown;
    }
    let setting = other.and_then(|alt| further_settings(&alt.when, cx.facts()).into_iter().next());
    setting.map_or(Switch::Off, Switch::Optional)
}

pub fn guard_state(cx: &mut Cx, guard: &HttpGuard, call: &Call) -> Switch {
    if !is_release(cx, guard.sdk.as_deref(), guard.since, guard.before, call) {
        return Switch::Off;
    }
    let mut conditions = Vec::new();
    let wanted = guard.when.iter().map(|it| (it, true));
    for (selector, truth) in wanted.chain(guard.unless.iter().map(|it| (it, false))) {
        let value = option(cx, Some(selector), call).unwrap_or_default();
        conditions.push(switch_of(cx, &value, truth));
    }
    if let Some(value) = option(cx, &guard.unless_false, call) {
        let value = value.map(|it| if it.is_nil() { Value::Bool(true) } else { it.clone() });
        conditions.push(switch_of(cx, &value, true));
    }
    // The check is chosen when the server is made, whatever host is stored later.
    if let Some(host) = select(cx, &guard.loopback, call) {
        conditions.push(match bind_for(cx, &host, false, "localhost").0 {
            Bind::Loopback => Switch::On,
            Bind::Everywhere => Switch::Off,
            _ => Switch::Unknown,
        });
    } else if guard.loopback.is_some()
        && call.args.at(0).as_obj().is_some_and(|id| cx.heap()[id].fields.contains_key("host"))
    {
        // `undefined` keeps the default host and `null` does not, and both are nil here.
        conditions.push(Switch::Unknown);
    }
    conditions.into_iter().min().unwrap_or(Switch::On)
}

/// The SDK of the server that the call is made on, when there is one.
pub fn sdk_of<'c>(cx: &'c Cx, call: &Call) -> Option<&'c String> {
    call.callee.chain().find_map(|lib| cx.host.web.sdks.get(&lib.span))
}

/// An open range installs the newest release that it allows.
fn is_release(
    cx: &Cx,
    sdk: Option<&str>,
    since: Option<[u64; 3]>,
    before: Option<[u64; 3]>,
    call: &Call,
) -> bool {
    let Some(sdk) = sdk else { return true };
    let versions = cx.program().version_of(call.span.file, sdk);
    let reaches = |version: [u64; 3]| versions.as_ref().is_none_or(|it| it.reaches(&version));
    sdk_of(cx, call).is_none_or(|own| own == sdk)
        && since.is_none_or(reaches)
        && !before.is_some_and(reaches)
}

/// Where a listener binds, with a note when that is the library's choice.
pub fn bind_at(cx: &mut Cx, model: &HttpModel, call: &Call) -> (Bind, Option<String>) {
    let default =
        model.binds.iter().find(|it| is_release(cx, it.sdk.as_deref(), None, it.before, call));
    let address = option(cx, &model.address, call);
    // A listener that is passed in was bound where it was made.
    let address = address.map(|it| match it.as_lib() {
        Some(lib) if cx.name_of(lib) == "Listen" => match lib.args.at(0).as_str() {
            Some("unix") => Value::str("/"),
            _ => lib.args.at(1),
        },
        _ => it,
    });
    let host = option(cx, &model.host, call).filter(|it| !it.is_callable());
    let is_socket = host.is_none() && call.args.at(0).sketch().starts_with('/');
    if is_socket || call.args.keyword("uds").is_some() {
        return (Bind::Loopback, None);
    }
    let given = address.clone().or(host).unwrap_or_default();
    let (bind, is_left_out) =
        bind_for(cx, &given, address.is_some(), default.map_or("", |it| &it.host));
    let note = is_left_out.then(|| match default.and_then(|it| it.sdk.as_ref().zip(it.before)) {
        Some((sdk, [major, minor, patch])) => format!(
            "No host is given. This is the default of `{sdk}`, which binds to loopback from {major}.{minor}.{patch}."
        ),
        None => "No host is given, and the library then listens on every interface.".into(),
    });
    (bind, note)
}

/// Also says whether the host was left out.
fn bind_for(cx: &Cx, value: &Value, has_port: bool, default: &str) -> (Bind, bool) {
    let spellings = likeliest(value.spellings(), cx.facts());
    let hosts: Vec<&str> = (spellings.iter())
        .map(|(text, _)| match text.rsplit_once(':') {
            Some((host, _)) if has_port => host,
            _ => text,
        })
        .collect();
    let binds: Vec<Bind> =
        hosts.iter().map(|host| bind_of(if host.is_empty() { default } else { host })).collect();
    let bind = match binds.first() {
        Some(first) if binds.iter().all(|it| it == first) => first.clone(),
        _ if binds.contains(&Bind::Everywhere) => Bind::Perhaps,
        // Another address is then the operator's choice.
        _ if binds.contains(&Bind::Loopback) && is_from_settings(value) => Bind::Loopback,
        _ => Bind::Unknown,
    };
    (bind, hosts.iter().all(|host| host.is_empty()))
}
