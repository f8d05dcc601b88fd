//! Builtins that load modules, wrap functions and settle promises.

use super::{Call, disguises, formats};
use crate::eval::domain::{Alt, Args, Closure, Element, Flavor, Native, Object, ObjectKind, Value};
use crate::eval::interp::{Ended, Eval};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::Text;
use crate::ir::Pattern;
use crate::lang::Modules;
use crate::models::FunctionOp;
use crate::source::{FileId, Span};

pub fn function_builtin(cx: &mut Cx, builtin: FunctionOp, call: &Call, args: &Args) -> Eval {
    let (first, second, span) = (args.at(0), args.at(1), call.span);
    let flavored = |flavor| {
        first.map(|function| {
            if let Value::Func(closure) = function {
                Closure { flavor, ..Closure::clone(closure) }.into()
            } else {
                function.clone()
            }
        })
    };
    Ok(match builtin {
        FunctionOp::Require | FunctionOp::ImportModule => {
            computed_import(cx, &first, builtin == FunctionOp::Require, span)
        }
        FunctionOp::CreateRequire => cx.global("require", span),
        FunctionOp::Submodules => {
            let package = cx.any_element(&first);
            let from = module_file(cx, &package).unwrap_or(span.file);
            let names = files_beside(cx, from).into_iter().filter_map(|file| self::stem(cx, file));
            let rows: Vec<Value> = names
                .map(|name| {
                    Value::tuple([
                        Value::unknown(),
                        Value::concat([second.clone(), Value::str(name)]),
                        Value::Bool(false),
                    ])
                })
                .collect();
            cx.list_of(rows)
        }
        // A CommonJS module that was not compiled from ESM is its own default export.
        FunctionOp::DefaultExport
            if matches!(first, Value::Lib(_)) || !cx.member(&first, "default", span)?.is_nil() =>
        {
            first
        }
        FunctionOp::DefaultExport => {
            let fields = [("default".into(), first.clone())].into_iter().collect();
            Value::Obj(cx.heap_mut().add(Object {
                fields,
                fallback: Some(first),
                ..Default::default()
            }))
        }
        FunctionOp::Later => {
            let given =
                args.skip(if matches!(cx.name_of(call.callee), "setTimeout" | "setInterval") {
                    2
                } else {
                    1
                });
            cx.perhaps(|cx| cx.call(&first, given.clone(), span));
            cx.also_later(&first, given, true, span);
            Value::something()
        }
        FunctionOp::ExportAll => {
            second.as_obj().into_iter().for_each(|exports| cx.spread_into(exports, &first));
            second
        }
        FunctionOp::ExportGetters
            if let (Some(target), Some(library)) =
                (first.as_obj(), second.as_obj().and_then(|id| cx.bundled_module(id, span))) =>
        {
            cx.heap_mut().edit(target).fallback = Some(library);
            first
        }
        FunctionOp::ExportGetters => {
            for (name, getter) in
                second.as_obj().map(|id| cx.heap()[id].fields.clone()).unwrap_or_default()
            {
                if let Value::Func(getter) = getter {
                    cx.set(
                        &first,
                        &Value::Str(name),
                        Closure { flavor: Flavor::Getter, ..Closure::clone(&getter) }.into(),
                        span,
                    );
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
        FunctionOp::Partial => Native::Partial { target: first, leading: args.skip(1) }.into(),
        FunctionOp::Promise => cx.promise(&first, span)?,
        FunctionOp::Race => {
            let racers = cx.elements(&first).into_iter().map(|racer| racer.value);
            Value::any_of(
                racers
                    .filter(|racer| {
                        !racer.is_nil()
                            && (!matches!(racer.content(), Value::Unknown(_))
                                || racer.as_lib().is_some_and(|it| it.receiver.is_some())
                                || !racer.losses().is_empty())
                    })
                    .reduce(|a, b| Value::any_of([a, b]))
                    .or(Some(Value::unknown())),
            )
        }
        FunctionOp::Settled => {
            let outcomes = cx.elements(&first).into_iter().map(|promise| {
                promise.holding(cx.record([
                    ("status", Value::unknown()),
                    ("value", promise.value.clone()),
                    ("reason", Value::unknown()),
                ]))
            });
            let outcomes = outcomes.collect();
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
        FunctionOp::Super => implicit_super(cx),
        FunctionOp::ReflectCall => {
            let positional: Vec<Element> = cx
                .elements(&second)
                .into_iter()
                .map(|value| value.holding(value.value.content()))
                .collect();
            let results = cx.call(&first, Args { positional, ..Args::default() }, span)?;
            let results = cx
                .elements(&results)
                .into_iter()
                .map(|result| {
                    result.holding(cx.instance_of(
                        "reflect:Value()",
                        Some(result.value.clone()),
                        span,
                    ))
                })
                .collect();
            cx.list(results)
        }
        FunctionOp::FunctionName => cx.member(&first, "__name__", span)?,
        FunctionOp::CallNamed => cx.call(
            &first,
            Args { more_named: args.keyword("args").or(args.get(1)).cloned(), ..Args::default() },
            span,
        )?,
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
        let spelling = spelling
            .strip_prefix('%')
            .map_or(spelling.as_str(), |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()))
            .to_owned();
        if is_require {
            disguises::notice_odd_module(cx, &spelling, span);
        }
        if !spelling.contains(Text::HOLE) {
            let module = if is_require {
                cx.require_module(&spelling, span)
            } else {
                cx.import_module(&spelling, span)
            };
            modules.push(Alt::new(module, when));
            continue;
        }
        let files = if specifier.is_tainted() {
            Vec::new()
        } else {
            files_matching(cx, &spelling, span.file)
        };
        if files.is_empty() || files.len() > limits::COMPUTED_MODULES {
            cx.omissions_mut().computed_imports.push(span);
        }
        modules.extend(
            files.into_iter().take(limits::COMPUTED_MODULES).map(|file| Alt::from(cx.load(file))),
        );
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
    let project = cx.program().project_of(from);
    let fits = |file: &FileId| {
        let path = &cx.program().sources[*file].path;
        *file != from
            && cx.program().project_of(*file) == project
            && folder
                .is_some_and(|folder| path.rsplit('/').skip(1).take(2).any(|name| name == folder))
    };
    cx.program()
        .own_files()
        .iter()
        .copied()
        .filter(|file| is_own_language(cx, *file))
        .filter(fits)
        .collect()
}

pub fn is_own_language(cx: &Cx, file: FileId) -> bool {
    cx.lang().covers(cx.program().sources[file].language)
}

fn module_file(cx: &Cx, module: &Value) -> Option<FileId> {
    if let ObjectKind::Module(file) = cx.heap()[module.as_obj()?].kind { Some(file) } else { None }
}

fn files_beside(cx: &Cx, file: FileId) -> Vec<FileId> {
    let folder = |file: FileId| {
        cx.program().sources[file].path.rsplit_once('/').map_or("", |(folder, _)| folder)
    };
    cx.program()
        .own_files()
        .iter()
        .copied()
        .filter(|other| *other != file && folder(*other) == folder(file))
        .collect()
}

fn stem<'p>(cx: &Cx<'p>, file: FileId) -> Option<&'p str> {
    cx.program().sources[file]
        .path
        .rsplit('/')
        .next()?
        .strip_suffix(".py")
        .filter(|stem| !stem.starts_with("__"))
}
