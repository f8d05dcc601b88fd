//! Picks the routes and middleware of an application that a request goes through.

use super::model::{Role, Style};
use super::{Layer, further_settings};
use crate::eval::domain::Value;
use crate::eval::machine::{Eval, Machine};
use crate::facts::Text;

impl Machine<'_> {
    pub(super) fn run_layers(&mut self, mut layers: Vec<Layer>) -> Eval {
        let is_ordered =
            |it: &Layer| matches!(it.style, Style::Chain | Style::Context | Style::Abort);
        layers.sort_by_key(|layer| layer.role != Role::Use && !is_ordered(layer));
        self.drop_dependencies_of_mounts(&mut layers);
        for layer in &layers {
            let probe = self.probe();
            let outer = probe.place.clone();
            let path = format!("{}{}", outer.prefix, layer.path);
            if layer.role != Role::Use || !layer.path.is_empty() {
                probe.outcome.paths.push(path.clone());
            }
            let is_for_method =
                probe.method.as_ref().zip(layer.method.as_ref()).map(|(a, b)| a == b);
            let is_for_path = match &probe.path {
                _ if layer.role != Role::Route && matches!(&*layer.path, "" | "/" | "*" | "/*") => {
                    Some(true)
                }
                Some(asked) => matches(&path, asked, layer.role != Role::Route),
                None => None,
            };
            if is_for_method == Some(false) || is_for_path == Some(false) {
                continue;
            }
            let place = &mut probe.place;
            if !layer.path.is_empty() || place.route.is_none() {
                place.route = Some((layer.span, path.clone(), layer.method.clone()));
            }
            if layer.role != Role::Route {
                place.prefix = path.trim_end_matches(['/', '*']).into();
            }
            let falls_through = matches!(layer.style, Style::Chain | Style::Context);
            let is_in_the_way =
                is_for_path == Some(true) && (layer.role == Role::Use || falls_through);
            let run = |machine: &mut Self| {
                machine.assume(&layer.when);
                let mut handlers = layer.handlers.iter();
                handlers
                    .try_fold(Value::Nil, |_, it| machine.handle_with(it, layer.style, layer.span))
            };
            let result = if is_in_the_way && further_settings(&layer.when, &self.facts).is_empty() {
                run(self)
            } else {
                let facts = self.facts.clone();
                self.perhaps(run);
                self.facts = facts;
                if layer.role != Role::Use {
                    self.probe().place.doubts.clone_from(&outer.doubts);
                }
                Ok(Value::Nil)
            };
            let place = &mut self.probe().place;
            (place.prefix, place.route) = (outer.prefix, outer.route);
            result?;
        }
        Ok(Value::Nil)
    }

    /// FastAPI runs an application's dependencies for its own routes, and not for what it mounts.
    fn drop_dependencies_of_mounts(&mut self, layers: &mut [Layer]) {
        let probe = self.probe();
        let is_asked = |layer: &Layer| {
            let path = format!("{}{}", probe.place.prefix, layer.path);
            let is_match = probe.path.as_ref().and_then(|asked| matches(&path, asked, true));
            (layer.role, layer.style, is_match) == (Role::Mount, Style::Asgi, Some(true))
                && !layer.path.is_empty()
        };
        if layers.iter().any(is_asked) {
            let is_dependency = |it: &Value| {
                it.as_lib().and_then(|it| self.maker(it)).is_some_and(|it| {
                    (it.0.role, it.0.style) == (Role::Middleware, Style::Injected)
                })
            };
            layers.iter_mut().for_each(|layer| layer.handlers.retain(|it| !is_dependency(it)));
        }
    }
}

/// Whether a route's pattern takes this path. `None` when the pattern is not known.
fn matches(pattern: &str, path: &str, is_prefix: bool) -> Option<bool> {
    if pattern == path {
        return Some(true);
    } else if pattern.contains(Text::HOLE) || path.contains(Text::HOLE) {
        return None;
    }
    let mut segments = path.split('/').filter(|it| !it.is_empty());
    for wanted in pattern.split('/').filter(|it| !it.is_empty()) {
        let segment = segments.next();
        if let Some((start, _)) = wanted.split_once('*') {
            return Some(segment.unwrap_or_default().starts_with(start.trim_start_matches('{')));
        } else if segment.is_none() || !wanted.starts_with([':', '{']) && segment != Some(wanted) {
            return Some(false);
        }
    }
    Some(is_prefix || segments.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_match_by_segment() {
        assert_eq!(matches("/mcp", "/mcp/v1", true), Some(true));
        assert_eq!(matches("/mcp", "/mcp/v1", false), Some(false));
        assert_eq!(matches("/mcp", "/mcp_message", true), Some(false));
        assert_eq!(matches("/mcp/*", "/mcp", false), Some(true));
        assert_eq!(matches("/:tenant/mcp", "/a/mcp", false), Some(true));
        assert_eq!(matches("…/mcp", "/mcp", false), None);
    }
}
