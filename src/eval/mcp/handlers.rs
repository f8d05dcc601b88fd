//! Builds the arguments that an SDK would call a handler with.

use super::registry::Handler;
use super::schema::Schema;
use super::wire_parameters::{Part, is_used_as_context, parts_for};
use super::{adapters, definitions, validation};
use crate::eval::domain::{Args, Closure, Element, Known, Lib, MarkKind, Object, Traits, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::web;
use crate::facts::{Hazard, ItemKind, Origin};
use crate::ir::{Name, Param, ParamKind, Pattern};
use crate::lang::Receiver;
use crate::models::Takes;
use crate::source::Span;

/// One request, as the protocol has it.
pub struct Request<'r> {
    pub method: &'r str,
    pub kind: ItemKind,
    pub name: &'r str,
    /// `None` for a resource whose URI the client chooses.
    pub fixed_uri: Option<&'r str>,
    pub schema: Option<&'r Schema>,
}

pub fn invoke(cx: &mut Cx, handler: &Handler, request: &Request) -> Eval {
    let function = cx.unwrapped(&handler.function);
    let span = function.as_ref().map_or(handler.span, |function| {
        function.code.params.first().map_or(function.code.span, |param| param.span)
    });
    let origin = Origin::Argument(String::new());
    let raw = Value::Input(cx.new_input(origin, span, "the request's arguments"));
    let takes = handler.model.map_or(&[][..], |model| &model.takes);
    let is_by_name = takes.contains(&Takes::Signature);
    let arguments = match request.schema.filter(|_| handler.validates || is_by_name) {
        Some(schema) => {
            let decoded = adapters::decoded_schema(cx, &handler.function, schema);
            validation::validated(cx, &raw, decoded.as_ref().unwrap_or(schema), span)?
        }
        None => raw.clone(),
    };
    cx.set_facts(cx.facts().unpinned().and(&web::steering_facts(cx)));
    let subject = match (request.kind, request.fixed_uri) {
        (ItemKind::Resource, Some(uri)) => Value::str(uri),
        (ItemKind::Resource, None) => cx
            .new_input(Origin::Argument("uri".into()), span, "the resource's URI")
            .knowing(&Known::described(Traits::STRING))
            .into(),
        _ => Value::str(request.name),
    };
    let fields =
        [("name", subject.clone()), ("uri", subject.clone()), ("arguments", arguments.clone())];
    let params = wire_object(cx, &fields, "mcp:Params()", &raw, span);
    let mut message = vec![("params", params.clone()), ("method", Value::str(request.method))];
    if handler.model.is_none() {
        message.extend([("id", Value::something()), ("jsonrpc", Value::str("2.0"))]);
    }
    let message = wire_object(cx, &message, "mcp:Request()", &arguments, span);
    let unpacked = cx.lang().sdk_unpacks_requests.then_some(request.kind);
    let params_of_handler = function.as_ref().map_or(&[][..], |function| &function.code.params);
    let mut args = Args::default();
    for role in takes {
        let value = match role {
            Takes::Context => self::context(cx, span),
            Takes::Request => message.clone(),
            Takes::Params => params.clone(),
            Takes::Call => wire_object(cx, &fields, "mcp:Call()", &arguments, span),
            Takes::Subject if unpacked == Some(ItemKind::Resource) => {
                cx.instance_of("global:URL()", Some(subject.clone()), span)
            }
            Takes::Subject if request.kind == ItemKind::Completion => {
                cx.member(&raw, "ref", span)?
            }
            Takes::Subject => subject.clone(),
            Takes::ArgumentsIfSchema if request.schema.is_none() => continue,
            Takes::Arguments | Takes::ArgumentsIfSchema
                if unpacked == Some(ItemKind::Completion) =>
            {
                cx.member(&raw, "value", span)?
            }
            Takes::Arguments | Takes::ArgumentsIfSchema => arguments.clone(),
            Takes::LastArguments => {
                if params_of_handler.len() > 1 {
                    args.positional.push(Element::sure(self::context(cx, span)));
                }
                arguments.clone()
            }
            Takes::Signature => {
                args.named = by_signature(cx, handler, &arguments, request.kind, span)?;
                let takes_any = params_of_handler.iter().any(|it| it.kind == ParamKind::RestNamed);
                args.more_named = takes_any.then(|| raw.clone());
                continue;
            }
        };
        args.positional.push(Element::sure(value));
    }
    if handler.model.is_none() {
        args = wire_arguments(cx, handler, &message, &params);
        cx.host.registry.wire_request = Some(message);
    } else if cx.lang().enforces_types && !takes.contains(&Takes::Arguments) {
        // A typed handler behind the SDK's adapter takes the arguments next.
        args.positional.push(Element::sure(arguments));
    }
    let result = cx.call(&handler.function, args, handler.span);
    cx.host.registry.wire_request = None;
    result
}

/// A protocol object with its fields spelled as the language does, and the SDK's methods.
fn wire_object(
    cx: &mut Cx,
    fields: &[(&str, Value)],
    api: &str,
    content: &Value,
    span: Span,
) -> Value {
    let spelled = |name: &str| match name {
        _ if !cx.lang().exports_by_case => name.into(),
        "uri" | "id" | "jsonrpc" => name.to_uppercase().into(),
        _ => (name[..1].to_uppercase() + &name[1..]).into(),
    };
    let mut named: Vec<_> = fields.iter().map(|(name, it)| (spelled(name), it.clone())).collect();
    if cx.lang().exports_by_case {
        named.extend(fields.iter().map(|(name, it)| ((*name).into(), it.clone())));
    }
    let fields = named.into_iter().collect();
    let content = (cx.lang().structs && api != "mcp:Params()").then(|| content.clone());
    let fallback = Some(cx.instance_of(api, content, span));
    Value::Obj(cx.heap_mut().add(Object { fields, fallback, span, ..Object::default() }))
}

fn context(cx: &mut Cx, span: Span) -> Value {
    let context = cx.instance_of(cx.lang().context_type, None, span);
    let Value::Lib(lib) = context else { return Value::unknown() };
    Lib { truthy: true, ..Lib::clone(&lib) }.into()
}

/// The function of a hand-written loop may take the message, its parts, or nothing.
fn wire_arguments(cx: &mut Cx, handler: &Handler, message: &Value, params: &Value) -> Args {
    let Some(function) = cx.unwrapped(&handler.function) else { return Args::default() };
    let skipped =
        usize::from(cx.lang().receiver == Receiver::FirstParameter && function.this.is_some());
    let own = function.code.params.get(skipped..).unwrap_or_default();
    let argument = |part| match part {
        Some(Part::Method) => cx.field(message, "method"),
        Some(Part::Params) => params.clone(),
        Some(Part::Message) => message.clone(),
        None => Value::unknown(),
    };
    Args::of(parts_for(&function.code, own).into_iter().map(argument).collect::<Vec<_>>())
}

fn by_signature(
    cx: &mut Cx,
    handler: &Handler,
    arguments: &Value,
    kind: ItemKind,
    span: Span,
) -> Eval<Vec<(Name, Value)>> {
    let fields = arguments.as_obj().map(|id| cx.heap()[id].fields.clone());
    let mut named: Vec<_> = fields.into_iter().flatten().collect();
    if kind == ItemKind::Resource {
        // A template's variable matches no raw slash.
        let doubt = "a template variable holds no raw `/`, and whether the SDK decodes an encoded one depends on its version";
        let in_segment = match handler.confines_variables {
            true => Known::with(Traits::NO_PARENT | Traits::RELATIVE, handler.span),
            false => Known::marked(MarkKind::Unresolved(doubt.into()), span, Some(Hazard::Path)),
        };
        named.iter_mut().for_each(|(_, value)| {
            *value = value.map_inputs(&mut |input| input.knowing(&in_segment).into())
        });
    }
    let Some(function) = cx.unwrapped(&handler.function) else { return Ok(named) };
    for param in function.code.params.iter().skip(usize::from(function.this.is_some())) {
        let Pattern::Name(name) = &param.target else { continue };
        let (declared, default) = definitions::declaration_of(cx, &function, param);
        if let Some(source) = injected(cx, &function, param, &declared, default.as_ref()) {
            let value = if source.is_nil() {
                self::context(cx, span)
            } else {
                cx.perhaps(|cx| cx.call(&source, Args::default(), span))
                    .unwrap_or_else(Value::unknown)
            };
            named.push((name.clone(), value));
        }
    }
    Ok(named)
}

/// For a parameter that the SDK fills itself: the function that supplies it, or nil for the context.
pub fn injected(
    cx: &Cx,
    function: &Closure,
    param: &Param,
    declared: &Value,
    default: Option<&Value>,
) -> Option<Value> {
    let outer = || declared.alternatives().chain(default).filter_map(Value::as_lib);
    let inner = outer().flat_map(|lib| lib.args.values()).filter_map(Value::as_lib);
    let mut terms = outer().chain(inner).flat_map(|lib| lib.chain());
    let supplier = terms.find_map(|lib| match cx.name_of(lib) {
        "Context" | "CurrentContext" => Some(Value::Nil),
        "Request" | "Response" | "BackgroundTasks"
            if matches!(cx.module_of(lib), "fastapi" | "starlette") =>
        {
            Some(Value::Nil)
        }
        "Depends" | "Resolve" => Some(lib.args.get(0).cloned().unwrap_or_else(Value::unknown)),
        name if name.starts_with("Current") || name == "TokenClaim" || name == "Progress" => {
            lib.receiver.clone().map(Value::Lib)
        }
        _ => None,
    });
    // The SDKs go by the type. If that was not resolved, only its use can show a context.
    let is_unresolved = param.hint.is_some() && matches!(declared, Value::Unknown(_));
    supplier.or((is_unresolved && is_used_as_context(&function.code, param)).then_some(Value::Nil))
}
