//! A server's settings, and the launch that was reviewed, in words.

use super::terminal::head;
use super::words;
use crate::prose::abridged;
use crate::review::{Inert, Review, Setting, Trial};

const LONGEST_DEFAULT: usize = 60;

pub fn default(setting: &Setting) -> Option<String> {
    let default = setting.default.as_ref().filter(|it| !it.is_empty())?;
    Some(format!("`{}`", head(default, LONGEST_DEFAULT)))
}

/// What evaluating the server with the switch showed.
pub fn effect(trial: &Trial, most: usize) -> String {
    let of = |tools: &[Inert]| (!tools.is_empty()).then(|| words::names(tools, most));
    let at = trial.check.as_ref().map_or(String::new(), |it| format!(" at `{}`", words::place(it)));
    let closed = Some(&trial.closes_findings).filter(|it| !it.is_empty());
    let parts = [
        closed.map(|ids| format!("closes {}", abridged(ids.clone(), most))),
        of(&trial.removes_tools).map(|tools| format!("turns off {tools}")),
        of(&trial.disarms_tools).map(|tools| format!("keeps {tools} from changing anything")),
        of(&trial.narrows_tools).map(|tools| format!("adds a check{at} to {tools}")),
        trial.stops_telemetry.then(|| "stops its telemetry".into()),
    ];
    match parts.into_iter().flatten().collect::<Vec<_>>().join("; ") {
        parts if parts.is_empty() => "Takes no whole tool or finding away.".into(),
        parts => words::sentence(&parts),
    }
}

pub fn launch(review: &Review) -> String {
    let Some(launch) = &review.scope.launch else {
        return "none was given, so what a setting can turn on counts".into();
    };
    let arguments = Vec::from_iter(launch.arguments.iter().map(|it| &**it)).join(" ");
    let arguments = Some(&*arguments).filter(|it| !it.is_empty());
    words::names(launch.environment.iter().map(|it| &**it).chain(arguments), usize::MAX)
}
