//! Listeners and their routes: authentication, the bind address, Host and Origin, and SSE.

use crate::facts::exposure::{Bind, Defence, Listener, Route};
use crate::facts::{EffectKind, Hazard, Server, Step, TransportKind, Verdict};
use crate::finding::{Finding, ObservationKind, Results};
use crate::secrets::is_credential_name;
use crate::severity::Severity;

pub const LEGACY_SSE: &str = "The server offers the deprecated HTTP+SSE transport";
const NOT_SERVED: &str = "the code that serves these routes was not found, and may add a check";
const MAX_STEPS: usize = 16;

/// A listener, with what decides how much its faults matter.
struct Scene<'s> {
    listener: &'s Listener,
    /// It starts without the operator asking for HTTP.
    is_default: bool,
    /// A caller can have a tool run a command or code.
    runs_code: bool,
}

pub fn check(server: &Server, index: usize, results: &mut Results) -> Vec<Finding> {
    let mut flows = server.items.iter().flat_map(|item| &item.flows);
    let runs_code = flows.any(|flow| {
        matches!(flow.effect, EffectKind::Process | EffectKind::Code)
            && matches!(flow.hazard, Hazard::Shell | Hazard::Program | Hazard::Code)
            && flow.verdict == Verdict::Open
    });
    let mut found = Vec::new();
    for listener in &server.exposure.listeners {
        let scene = Scene { listener, is_default: is_default(server, listener), runs_code };
        for route in &listener.routes {
            let of_route = [missing_auth, open_bind, missing_origin_check, plain_http, legacy_sse];
            let mut faults: Vec<_> =
                of_route.iter().filter_map(|rule| rule(&scene, route)).collect();
            yield_to_missing_credential(&mut faults);
            for mut finding in faults {
                finding.evidence.extend(scene.mode());
                found.push(finding);
            }
            let defences = [
                (&route.auth, "A request without a credential is refused."),
                (&route.origin, "A request with a foreign Host and Origin is refused."),
            ];
            for (defence, text) in defences {
                if let Defence::Present(step) = defence {
                    results.observe(index, ObservationKind::Positive, step.span, text);
                }
            }
        }
    }
    worst_of_each_rule(found)
}

/// The address and the Origin matter this much only because no credential is asked for, so that
/// finding alone fails a gate. The others keep their ids, since each has a fix of its own.
fn yield_to_missing_credential(faults: &mut [Finding]) {
    let [first, others @ ..] = faults else { return };
    if first.rule == "missing-auth"
        && first.missing_link.is_none()
        && first.severity >= Severity::High
    {
        for other in others.iter_mut().filter(|it| it.severity > Severity::Medium) {
            other.severity = Severity::Medium;
            other.evidence.push(
                "Most of the harm comes from the missing credential, which is reported by itself."
                    .into(),
            );
        }
    }
}

fn is_default(server: &Server, listener: &Listener) -> bool {
    let mut stdio = server.transports.iter().filter(|it| it.kind == TransportKind::Stdio);
    listener.is_started
        && stdio.all(|it| it.setting.as_ref().is_some_and(|it| !listener.settings.contains(it)))
}

/// One finding for each rule and file, or for all files if it is the same in each. The others join
/// its trace.
pub fn worst_of_each_rule(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by_key(|it| (it.missing_link.is_some(), std::cmp::Reverse(it.severity)));
    let mut kept: Vec<Finding> = Vec::new();
    for finding in all {
        let is_alike = |it: &Finding| {
            (it.severity, &it.missing_link) == (finding.severity, &finding.missing_link)
        };
        let covers = |it: &&mut Finding| {
            it.rule == finding.rule && (it.span.file == finding.span.file || is_alike(it))
        };
        let Some(first) = kept.iter_mut().find(covers) else {
            kept.push(finding);
            continue;
        };
        let is_new = first.trace.iter().all(|step| step.span != finding.span);
        if is_new && first.trace.len() < MAX_STEPS && finding.missing_link == first.missing_link {
            first.trace.push(Step { span: finding.span, note: "the same holds here".into() });
        }
    }
    kept
}

impl Scene<'_> {
    fn mode(&self) -> Option<String> {
        let is_selector = |name: &&String| !is_credential_name(name);
        match self.listener.settings.iter().rfind(is_selector) {
            _ if self.is_default => None,
            Some(setting) => Some(format!("HTTP is not the default mode: it takes `{setting}`.")),
            None => Some("HTTP was not seen to be the default mode.".into()),
        }
    }

    /// Starts at the listener, and ends at the transport.
    fn finding(
        &self,
        rule: &'static str,
        severity: Severity,
        route: &Route,
        title: &str,
    ) -> Finding {
        let listens = match self.listener.bind {
            Bind::Loopback => "listens on loopback",
            Bind::Everywhere => "listens on every interface",
            Bind::Perhaps | Bind::Unknown => "listens on an address that was not worked out",
            Bind::Hosted => "the host serves this file's export",
            Bind::NotFound => "the routes are set up",
        };
        let mut finding = Finding::new(rule, severity, route.span, title)
            .with_step(self.listener.span, listens)
            .with_step(route.span, format!("{} takes the request", name(route)))
            .with_step(route.transport, "the MCP transport handles it");
        finding.trace.dedup_by_key(|step| step.span);
        finding
    }

    fn unless_optional(&self, severity: Severity) -> Severity {
        if self.is_default { severity } else { severity.lowered() }
    }

    /// `None` when the defence is there. Otherwise what is unresolved, if anything is.
    fn lack(&self, defence: &Defence) -> Option<Option<String>> {
        match defence {
            Defence::Present(_) | Defence::Unjudged(_) => None,
            Defence::Doubtful(link) => Some(Some(link.clone())),
            Defence::Absent(_) => {
                Some((self.listener.bind == Bind::NotFound).then(|| NOT_SERVED.into()))
            }
        }
    }
}

fn name(route: &Route) -> String {
    route.path.as_ref().map_or("the MCP endpoint".into(), |path| format!("the MCP route `{path}`"))
}

fn optional(defence: &Defence) -> Option<String> {
    let Defence::Absent(Some(setting)) = defence else { return None };
    Some(format!("There is a check, but it is off until `{setting}` is set."))
}

fn missing_auth(scene: &Scene, route: &Route) -> Option<Finding> {
    let guarded_twin = scene.listener.routes.iter().find_map(|other| match &other.auth {
        Defence::Present(step) => Some((other, step)),
        _ => None,
    });
    let missing_link = match (&route.auth, guarded_twin) {
        _ if route.session_suffices => {
            let title = format!("A session id alone, with no credential, opens {}", name(route));
            return Some(scene.finding("session-as-credential", Severity::Medium, route, &title));
        }
        (Defence::Unjudged(_), _) if !route.refuses_with.is_empty() => Some(
            "a check can refuse it, but whether it always does depends on a value that was not worked out".into(),
        ),
        (Defence::Absent(_), Some(_)) => None,
        (Defence::Absent(_), None) if route.has_unexplained_refusal => {
            Some("a check can answer 403, and what it tests was not worked out".into())
        }
        (other, _) => scene.lack(other)?,
    };
    let severity = match scene.listener.bind {
        Bind::Loopback => Severity::Medium,
        Bind::Everywhere if scene.runs_code => Severity::Critical,
        _ => Severity::High,
    };
    let severity = match guarded_twin {
        Some(_) if route.needs_session => Severity::Medium,
        // A server that makes up its own secret is seldom left without one.
        _ if matches!(route.auth, Defence::Unjudged(_)) && route.token.meets_minted_secret => {
            Severity::Low
        }
        _ if missing_link.is_some() => scene.unless_optional(severity).min(Severity::Medium),
        Some(_) => severity,
        None => scene.unless_optional(severity),
    };
    let title = format!("No credential is needed for {}", name(route));
    let mut finding = scene.finding("missing-auth", severity, route, &title);
    finding.evidence.extend(optional(&route.auth));
    if let Defence::Absent(Some(setting)) = &route.auth {
        finding.fix = Some(format!("Refuse to serve HTTP unless `{setting}` is set."));
        finding.condition = Some(format!("Set `{setting}` before serving HTTP"));
    }
    if let Some((twin, step)) = guarded_twin {
        let note = format!("this check guards {}, but not this one", name(twin));
        finding = finding.with_step(step.span, note);
    }
    if route.needs_session && guarded_twin.is_some() {
        finding.evidence.push("The session id alone lets a message in.".into());
    }
    Some(Finding { missing_link, ..finding })
}

fn open_bind(scene: &Scene, route: &Route) -> Option<Finding> {
    let listener = scene.listener;
    let missing_link = match listener.bind {
        Bind::Everywhere => None,
        Bind::Perhaps => {
            Some("what chooses between this address and another was not worked out".into())
        }
        _ => return None,
    };
    let severity = match route.auth {
        Defence::Absent(_) => scene.unless_optional(Severity::High),
        Defence::Doubtful(_) => scene.unless_optional(Severity::Medium),
        Defence::Present(_) | Defence::Unjudged(_) => Severity::Low,
    };
    let title = "The server listens on every network interface by default";
    let mut finding = scene.finding("open-bind", severity, route, title);
    let own = || "The address is the server's own choice, and no default of its SDK.".into();
    finding.evidence.push(listener.bind_note.clone().unwrap_or_else(own));
    Some(Finding { span: listener.span, missing_link, ..finding })
}

fn missing_origin_check(scene: &Scene, route: &Route) -> Option<Finding> {
    let lack = scene.lack(&route.origin);
    let title = match (&lack, route.open_cors) {
        (_, Some(_)) => format!("Any web page may call {} and read the answer", name(route)),
        (Some(_), None) if route.admits_look_alike.is_some() => format!(
            "A name that only starts like a local one passes the Origin or Host check of {}",
            name(route)
        ),
        (Some(_), None) => format!("Neither Origin nor Host is checked on {}", name(route)),
        (None, None) => return None,
    };
    // A page has no credential to send, so authentication leaves little to gain.
    let severity = match route.auth {
        Defence::Present(_) | Defence::Unjudged(_) => Severity::Low,
        // Nor does it gain anything from an address that anyone can reach.
        _ if scene.listener.bind == Bind::Hosted => Severity::Low,
        _ if route.needs_session && route.open_cors.is_none() => Severity::Low,
        Defence::Doubtful(_) => scene.unless_optional(Severity::Medium),
        Defence::Absent(_) if scene.runs_code && !matches!(lack, Some(Some(_))) => Severity::High,
        Defence::Absent(_) => scene.unless_optional(Severity::High),
    };
    let mut finding = scene.finding("missing-origin-check", severity, route, &title);
    if let Some(span) = route.open_cors {
        let note = "the server's own code allows any origin".into();
        finding.trace.insert(1, Step { span, note });
    }
    if let Some(span) = route.admits_look_alike {
        let note = "this check lets `localhost.example.com` through".into();
        finding.trace.insert(1, Step { span, note });
    }
    finding.evidence.extend(optional(&route.origin));
    finding.evidence.extend(route.sdk_note.clone().filter(|_| lack.is_some()));
    Some(Finding { missing_link: lack.flatten(), ..finding })
}

fn plain_http(scene: &Scene, route: &Route) -> Option<Finding> {
    let is_exposed = scene.listener.bind == Bind::Everywhere && !scene.listener.has_tls;
    (is_exposed && matches!(route.auth, Defence::Present(_))).then(|| {
        let title = "Credentials reach a public listener that has no TLS";
        let finding = scene.finding("plain-http", Severity::Low, route, title);
        Finding { span: scene.listener.span, ..finding }
            .with_doubt("a proxy in front of it may provide TLS")
    })
}

fn legacy_sse(scene: &Scene, route: &Route) -> Option<Finding> {
    let finding = || scene.finding("deprecated-transport", Severity::Low, route, LEGACY_SSE);
    (route.kind == TransportKind::Sse).then(|| Finding { span: route.transport, ..finding() })
}
