//! The routes of a FastAPI application, as its OpenAPI document names them.

use super::Layer;
use crate::eval::domain::{Args, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::Text;
use crate::models::{Role, Style};
use crate::source::Span;

pub struct Operation {
    pub id: Value,
    pub method: String,
    pub path: String,
    /// Nil when the handler's docstring is the description.
    pub description: Value,
    pub tags: Vec<String>,
    pub handler: Value,
    pub span: Span,
}

/// What the routers above a route add to it.
#[derive(Clone, Default)]
struct Above {
    prefix: String,
    tags: Vec<String>,
    depth: u32,
}

/// Also says whether every router was followed.
pub fn operations(cx: &mut Cx, app: &Value) -> (Vec<Operation>, bool) {
    let (mut found, mut is_complete) = (Vec::new(), true);
    let (mut pending, mut left) = (vec![(app.clone(), Above::default())], limits::OPERATIONS);
    while let Some((router, above)) = pending.pop() {
        let router = router.non_nil();
        let router = router
            .as_lib()
            .filter(|it| above.depth < limits::ROUTER_DEPTH && super::maker(cx, it).is_some());
        let Some(router) = router else {
            is_complete = false;
            continue;
        };
        let Some(above) = below(cx, &above, &router.args) else { continue };
        let layers =
            router.state.and_then(|it| cx.host.web.layers.get(&it)).cloned().unwrap_or_default();
        for layer in layers.iter().filter(|it| it.style == Style::Injected) {
            if left == 0 {
                return (found, false);
            }
            left -= 1;
            let Some(inner) = below(cx, &above, &layer.options) else { continue };
            let Some(handler) = layer.handlers.last() else { continue };
            match layer.role {
                Role::Mount => pending.push((handler.clone(), inner)),
                Role::Route if handler.is_callable() => {
                    found.push(operation(cx, layer, handler, inner))
                }
                _ => {}
            }
        }
    }
    (found, is_complete)
}

/// `None` for what is left out of the document.
fn below(cx: &mut Cx, above: &Above, options: &Args) -> Option<Above> {
    if matches!(options.keyword("include_in_schema"), Some(Value::Bool(false))) {
        return None;
    }
    let prefix = options.keyword("prefix").map(Value::sketch).unwrap_or_default();
    let tags = cx.elements(options.keyword("tags").unwrap_or(&Value::Nil));
    Some(Above {
        prefix: format!("{}{prefix}", above.prefix),
        tags: above.tags.iter().cloned().chain(tags.iter().map(|it| it.value.sketch())).collect(),
        depth: above.depth + 1,
    })
}

fn operation(cx: &mut Cx, layer: &Layer, handler: &Value, above: Above) -> Operation {
    let option = |name| layer.options.keyword(name).filter(|it| !it.is_nil()).cloned();
    let listed = option("methods").map(|methods| cx.element_at(&methods, 0).sketch());
    let method = layer.method.clone().or(listed).unwrap_or_else(|| "get".into());
    let path = format!("{}{}", above.prefix, layer.path);
    let id = option("operation_id").unwrap_or_else(|| {
        let name = option("name").or_else(|| cx.member(handler, "__name__", layer.span).ok());
        let place = format!("{}{path}", name.unwrap_or_default().sketch());
        let place = place.replace(|c: char| !c.is_alphanumeric() && c != Text::HOLE, "_");
        Value::str(&format!("{place}_{}", method.to_lowercase()))
    });
    let description = match (option("summary"), option("description")) {
        (Some(summary), given) => {
            let rest = given.or_else(|| cx.member(handler, "__doc__", layer.span).ok());
            let rest = rest.filter(|it| !it.is_nil()).map(|rest| [Value::str("\n\n"), rest]);
            Value::concat(std::iter::once(summary).chain(rest.into_iter().flatten()))
        }
        (None, given) => given.unwrap_or_default(),
    };
    Operation {
        id,
        method: method.to_uppercase(),
        path,
        description,
        tags: above.tags,
        handler: handler.clone(),
        span: layer.span,
    }
}
