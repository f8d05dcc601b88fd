//! Builtins that load modules, wrap functions and settle promises.

use super::{Call, formats, globbed, packages, shipped, unseen};
use crate::eval::domain::{Alt, Args, Closure, Flavor, Native, Object, Value};
use crate::eval::interp::{Ended, Eval, Phase};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::Text;
use crate::ir::{ES_MODULE, Pattern};
use crate::lang::Modules;
use crate::models::FunctionOp;
use crate::source::{FileId, Span};

pub fn function_builtin(cx: &mut Cx, builtin: FunctionOp, call: &Call, args: &Args) -> Eval {
    let (first, second, span) = (args.at(0), args.at(1), call.span);
    let flavored = |flavor| {
        first.map(|function| match function {
            Value::Func(closure) => Closure { flavor, ..Closure::clone(closure) }.into(),
            other => other.clone(),
        })
    };
    Ok(match builtin {
        FunctionOp::Require | FunctionOp::ImportModule => {
            computed_import(cx, &first, builtin == FunctionOp::Require, span)
        }
        FunctionOp::CreateRequire => cx.global("require", span),
        FunctionOp::Submodules => packages::submodules(cx, call),
        FunctionOp::ImportGlob => globbed::modules(cx, &first, &second, span),
        FunctionOp::Namespace if matches!(cx.field(&first, ES_MODULE), Value::Bool(true)) => first,
        // A CommonJS module that was not compiled from ESM is its own default export.
        FunctionOp::DefaultExport | FunctionOp::Namespace
            if matches!(first, Value::Lib(_)) || !cx.member(&first, "default", span)?.is_nil() =>
        {
            first
        }
        FunctionOp::DefaultExport | FunctionOp::Namespace => {
            let fields = [("default".into(), first.clone())].into_iter().collect();
            let module = Object { fields, fallback: Some(first), ..Object::default() };
            Value::Obj(cx.heap_mut().add(module))
        }
        FunctionOp::Later => {
            let has_delay = matches!(cx.name_of(call.callee), "setTimeout" | "setInterval");
            let given = args.skip(if has_delay { 2 } else { 1 });
            cx.perhaps(|cx| cx.call(&first, given.clone(), span));
            cx.also_later(&first, given, true, span);
            Value::something()
        }
        FunctionOp::ExportAll => {
            second.as_obj().into_iter().for_each(|exports| cx.spread_into(exports, &first));
            second
        }
        FunctionOp::ExportGetters
            if let Some(library) = second.as_obj().and_then(|id| cx.bundled_module(id, span))
                && let Value::Obj(target) = first =>
        {
            cx.heap_mut().edit(target).fallback = Some(library);
            first
        }
        FunctionOp::ExportGetters => {
            let getters = second.as_obj().map(|id| cx.heap()[id].fields.clone());
            for (name, getter) in getters.unwrap_or_default() {
                if let Value::Func(getter) = getter {
                    let getter = Closure { flavor: Flavor::Getter, ..Closure::clone(&getter) };
                    cx.set(&first, &Value::Str(name), getter.into(), span);
                }
            }
            first
        }
        FunctionOp::Awaiter => match args.values().last() {
            Some(Value::Func(body)) => {
                let body =
                    Closure { this: Some(first), flavor: Flavor::Static, ..Closure::clone(body) };
                let positional = cx.elements(&second);
                cx.call(&body.into(), Args { positional, ..Args::default() }, span)?
            }
            _ => Value::unknown(),
        },
        FunctionOp::Partial => {
            // Each can be given a name of its own.
            let target = match &first {
                Value::Func(function) if cx.phase() == Phase::Discovering => {
                    let properties = cx.heap()[function.properties].clone();
                    Closure {
                        properties: cx.heap_mut().add(properties),
                        ..Closure::clone(function)
                    }
                    .into()
                }
                _ => first,
            };
            Native::Partial { target, leading: args.skip(1) }.into()
        }
        FunctionOp::Promise => cx.promise(&first, span)?,
        FunctionOp::Race => {
            let racers = cx.elements(&first).into_iter().map(|racer| racer.value);
            let is_informative = |racer: &Value| {
                !matches!(racer.content(), Value::Unknown(_))
                    || racer.as_lib().is_some_and(|it| it.receiver.is_some())
                    || !racer.losses().is_empty()
            };
            let winners = racers.filter(|racer| !racer.is_nil() && is_informative(racer));
            let winner = winners.reduce(|a, b| Value::any_of([a, b]));
            Value::any_of([winner.unwrap_or_else(Value::unknown)])
        }
        FunctionOp::Settled => {
            let mut outcomes = cx.elements(&first);
            for outcome in &mut outcomes {
                let value = ("value", outcome.value.clone());
                outcome.value =
                    cx.record([("status", Value::unknown()), value, ("reason", Value::unknown())]);
            }
            cx.list(outcomes)
        }
        FunctionOp::Exit => return Err(Ended::Left),
        FunctionOp::Wraps if args.get(1).is_none() => {
            Native::Partial { target: Value::Lib(call.callee.clone()), leading: args.clone() }
                .into()
        }
        FunctionOp::Wraps => {
            for name in ["__name__", "__doc__"] {
                let value = cx.member(&first, name, span)?;
                cx.set(&second, &Value::str(name), value, span);
            }
            cx.set(&second, &Value::str("__wrapped__"), first, span);
            second
        }
        FunctionOp::Getter => flavored(Flavor::Getter),
        FunctionOp::StaticMethod => flavored(Flavor::Static),
        FunctionOp::ClassMethod => flavored(Flavor::ClassMethod),
        FunctionOp::ContextManager => flavored(Flavor::ContextManager),
        FunctionOp::Super => match first.as_obj().filter(|id| cx.heap().is_class(*id)) {
            Some(class) if args.get(1).is_some() => Native::Super { this: second, class }.into(),
            _ => implicit_super(cx),
        },
        FunctionOp::ReflectCall => {
            let mut positional = cx.elements(&second);
            positional.iter_mut().for_each(|given| given.value = given.value.content());
            let results = cx.call(&first, Args { positional, ..Args::default() }, span)?;
            let mut results = cx.elements(&results);
            for result in &mut results {
                result.value = cx.instance_of("reflect:Value()", Some(result.value.clone()), span);
            }
            cx.list(results)
        }
        FunctionOp::FunctionName => cx.member(&first, "__name__", span)?,
        FunctionOp::CallNamed => {
            let more_named = args.keyword("args").or(args.get(1)).cloned();
            cx.call(&first, Args { more_named, ..Args::default() }, span)?
        }
        FunctionOp::Docstring => cx.member(&first, "__doc__", span)?.map(|doc| {
            doc.as_str().map_or_else(|| doc.clone(), |text| Value::str(&formats::dedented(text)))
        }),
    })
}

fn implicit_super(cx: &mut Cx) -> Value {
    let Some(function) = cx.frames().last().map(|frame| frame.function.clone()) else {
        return Value::unknown();
    };
    let this = match function.code.params.first().map(|param| &param.target) {
        Some(Pattern::Name(name)) => cx.find_variable(name).map(|(_, this)| this),
        _ => None,
    };
    this.zip(function.owner)
        .map_or_else(Value::unknown, |(this, class)| Native::Super { this, class }.into())
}

/// A specifier with an unknown part may be any file of the target that fits the rest.
fn computed_import(cx: &mut Cx, specifier: &Value, is_require: bool, span: Span) -> Value {
    let mut modules = Vec::new();
    let spellings = specifier.spellings();
    if spellings.len() == limits::SPELLINGS {
        cx.omissions_mut().computed_imports.push(span);
    }
    for (spelling, when) in spellings {
        // `__name__` is the importing file, whatever its dotted name may be.
        let unnumbered = spelling
            .strip_prefix('%')
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let spelling = unnumbered.unwrap_or(&spelling);
        if is_require {
            unseen::notice_odd_module(cx, spelling, span);
        }
        if !spelling.contains(Text::HOLE) {
            let module = if is_require {
                cx.require_module(spelling, span)
            } else {
                cx.import_module(spelling, span)
            };
            modules.push(Alt::new(module, when));
            continue;
        }
        if let Some(file) =
            shipped::module_at(cx, spelling, span.file).filter(|_| !specifier.is_tainted())
        {
            let module = cx.load(file);
            let exports =
                module.as_obj().filter(|_| is_require).and_then(|id| cx.commonjs_exports(id));
            modules.push(Alt::new(exports.unwrap_or(module), when));
            continue;
        }
        let files = if specifier.is_tainted() {
            Vec::new()
        } else {
            files_matching(cx, spelling, span.file)
        };
        if files.is_empty() || files.len() > limits::COMPUTED_MODULES {
            cx.omissions_mut().computed_imports.push(span);
        }
        let files = files.into_iter().take(limits::COMPUTED_MODULES);
        modules.extend(files.map(|file| Alt::from(cx.load(file))));
    }
    if modules.is_empty() { Value::unknown() } else { Value::either(modules) }
}

fn files_matching(cx: &Cx, spelling: &str, from: FileId) -> Vec<FileId> {
    let as_path = if cx.lang().modules == Modules::Attributes {
        spelling.replace('.', "/")
    } else {
        spelling.to_owned()
    };
    let start = as_path.rsplit_once(Text::HOLE).map_or("", |(start, _)| start);
    let folder = start
        .rsplit('/')
        .find(|name| name.chars().any(char::is_alphabetic) && !name.contains(Text::HOLE))
        .filter(|_| start.contains('/'));
    let Some(folder) = folder else { return Vec::new() };
    let program = cx.program();
    let project = program.project_of(from);
    let fits = |file: &FileId| {
        let source = &program.sources[*file];
        cx.lang().covers(source.language)
            && *file != from
            && program.project_of(*file) == project
            && source.path.rsplit('/').skip(1).take(2).any(|name| name == folder)
    };
    program.own_files().iter().copied().filter(fits).collect()
}
