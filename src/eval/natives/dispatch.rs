//! Routes each builtin of the library models to its implementation.

use super::{
    Call, Method, clients, collections, containers, conversions, disguises, functions, held,
    indirect, methods, paths, rendering, select, settings, shipped, urls, writers,
};
use crate::eval::domain::{Args, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::{guards, mcp, sinks};
use crate::models::{Builtin, BuiltinModel, Facility, Form, Protocol, UrlOp};

/// The argument that a row names in `at` goes before the others.
pub fn builtin(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Eval {
    let absent = || {
        if model.kind == Builtin::Protocol(Protocol::Run) { Value::Nil } else { Value::unknown() }
    };
    let subject = model.at.as_ref().map(|at| select(cx, at, call).unwrap_or_else(absent));
    let args = &subject.map_or_else(|| call.args.clone(), |subject| call.args.prepended(subject));
    let span = call.span;
    match model.kind {
        Builtin::Collection(op) if model.form == Some(Form::Reordered) => {
            let list = collections::collection_builtin(cx, op, args, span)?;
            let sort = Method { name: "sort", args: &Args::default(), span };
            Ok(methods::data_method(cx, &list, sort)?.unwrap_or(list))
        }
        Builtin::Url(op) => {
            if op == UrlOp::Consume && args.get(1).is_some() {
                held::hold(cx, call);
            }
            Ok(urls::url_builtin(cx, op, call, args))
        }
        Builtin::Disguise(op) => disguises::disguise_builtin(cx, op, model, call),
        Builtin::Function(op) => functions::function_builtin(cx, op, call, args),
        Builtin::Indirection(op) => indirect::indirect_builtin(cx, op, model, call, args),
        Builtin::Collection(op) => collections::collection_builtin(cx, op, args, span),
        Builtin::Text(op) => conversions::text_builtin(cx, op, model.form, call, args),
        Builtin::Path(op) => paths::path_builtin(cx, op, args, span),
        Builtin::Predicate(op) => guards::predicate(cx, op, model, call),
        Builtin::Facility(Facility::InspectLink) => {
            guards::note_link_test(cx, model, call);
            Ok(Value::unknown())
        }
        Builtin::Facility(Facility::ScreenRequests) => {
            guards::note_screen(cx, model, call);
            Ok(Value::unknown())
        }
        Builtin::Facility(Facility::ScanRow) => Ok(guards::scan_row(cx, call)),
        Builtin::Facility(Facility::Embedded) => Ok(shipped::embedded(cx, &args.at(0), span)),
        Builtin::Facility(Facility::Document) => Ok(shipped::document(cx, &args.at(0), span)),
        Builtin::Injection(op) => containers::container_builtin(cx, op, model, call),
        Builtin::Setting(op) => Ok(settings::setting_builtin(cx, op, model, call)),
        Builtin::Protocol(op) => mcp::protocol_builtin(cx, op, call, args),
        Builtin::Facility(Facility::Write) => writers::write_builtin(cx, model, call),
        Builtin::Facility(Facility::Render) => rendering::render(cx, model, call),
        Builtin::Facility(Facility::CommandArguments) => Ok(sinks::command_arguments(cx, call)),
        Builtin::Facility(Facility::SetVariables) => Ok(sinks::set_variables(cx, model, call)),
        Builtin::Facility(Facility::Cell) => Ok(clients::cell(cx, call)),
        Builtin::Facility(op @ (Facility::Configure | Facility::IsReadOnly)) => {
            Ok(clients::client_builtin(cx, op, call))
        }
    }
}
