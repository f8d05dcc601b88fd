//! Picks the routes and middleware of an application that a request goes through.

use super::{Layer, dispatch, further_settings, request};
use crate::eval::domain::Value;
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::facts::Text;
use crate::models::{Role, Style};

pub fn run_layers(cx: &mut Cx, mut layers: Vec<Layer>) -> Eval {
    let is_ordered = |it: &Layer| matches!(it.style, Style::Chain | Style::Context | Style::Abort);
    layers.sort_by_key(|layer| layer.role != Role::Use && !is_ordered(layer));
    drop_dependencies_of_mounts(cx, &mut layers);
    for layer in &layers {
        let probe = request::probe(cx);
        let outer = probe.place.clone();
        let path = format!("{}{}", outer.prefix, layer.path);
        if layer.role != Role::Use || !layer.path.is_empty() {
            probe.outcome.paths.push(path.clone());
        }
        let is_for_method = probe.method.as_ref().zip(layer.method.as_ref()).map(|(a, b)| a == b);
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
        let is_in_the_way = is_for_path == Some(true) && (layer.role == Role::Use || falls_through);
        let run = |cx: &mut Cx| {
            cx.assume(&layer.when);
            let mut handlers = layer.handlers.iter();
            handlers.try_fold(Value::Nil, |_, it| {
                dispatch::handle_with(cx, it, layer.style, layer.span)
            })
        };
        let result = if is_in_the_way && further_settings(&layer.when, cx.facts()).is_empty() {
            run(cx)
        } else {
            let facts = cx.facts().clone();
            cx.perhaps(run);
            cx.set_facts(facts);
            if layer.role != Role::Use {
                request::probe(cx).place.doubts.clone_from(&outer.doubts);
            }
            request::probe(cx).place.caps.clone_from(&outer.caps);
            Ok(Value::Nil)
        };
        let place = &mut request::probe(cx).place;
        (place.prefix, place.route) = (outer.prefix, outer.route);
        result?;
    }
    Ok(Value::Nil)
}

/// FastAPI runs an application's dependencies for its own routes, and not for what it mounts.
fn drop_dependencies_of_mounts(cx: &mut Cx, layers: &mut [Layer]) {
    let probe = request::probe(cx);
    let is_asked = |layer: &Layer| {
        let path = format!("{}{}", probe.place.prefix, layer.path);
        let is_match = probe.path.as_ref().and_then(|asked| matches(&path, asked, true));
        (layer.role, layer.style, is_match) == (Role::Mount, Style::Asgi, Some(true))
            && !layer.path.is_empty()
    };
    if layers.iter().any(is_asked) {
        let is_dependency = |it: &Value| {
            let made_by = it.as_lib().and_then(|it| super::maker(cx, it));
            made_by
                .is_some_and(|(it, _)| (it.role, it.style) == (Role::Middleware, Style::Injected))
        };
        layers.iter_mut().for_each(|layer| layer.handlers.retain(|it| !is_dependency(it)));
    }
}

/// Whether a route's pattern takes this path. `None` when the pattern is not known.
pub fn matches(pattern: &str, path: &str, is_prefix: bool) -> Option<bool> {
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
