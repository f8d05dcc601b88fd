//! Builtins that load modules, wrap functions and settle promises.

use super::Call;
use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Lib, Native, Object, ObjectKind, Value,
};
use crate::eval::library::{Builtin, Family};
use crate::eval::limits;
use crate::eval::machine::{Ended, Eval, Machine};
use crate::facts::Text;
use crate::ir::Pattern;
use crate::source::{FileId, Span};

impl Machine<'_> {
    pub(super) fn function_builtin(&mut self, builtin: Builtin, call: &Call, args: &Args) -> Eval {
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
            Builtin::Require | Builtin::ImportModule => {
                self.computed_import(&first, builtin == Builtin::Require, span)
            }
            Builtin::CreateRequire => self.global("require", span),
            Builtin::Submodules => {
                let package = self.any_element(&first);
                let from = self.module_file(&package).unwrap_or(span.file);
                let names = self.files_beside(from).into_iter().filter_map(|file| self.stem(file));
                let rows: Vec<Value> = names
                    .map(|name| {
                        Value::tuple([
                            Value::unknown(),
                            Value::concat([second.clone(), Value::str(name)]),
                            Value::Bool(false),
                        ])
                    })
                    .collect();
                self.list_of(rows)
            }
            // A CommonJS module that was not compiled from ESM is its own default export.
            Builtin::DefaultExport
                if matches!(first, Value::Lib(_))
                    || !self.member(&first, "default", span)?.is_nil() =>
            {
                first
            }
            Builtin::DefaultExport => {
                let fields = [("default".into(), first.clone())].into_iter().collect();
                Value::Obj(self.heap.add(Object {
                    fields,
                    fallback: Some(first),
                    ..Default::default()
                }))
            }
            Builtin::Later => {
                let given = args.skip(
                    if matches!(self.apis.name(call.callee.api), "setTimeout" | "setInterval") {
                        2
                    } else {
                        1
                    },
                );
                self.perhaps(|machine| machine.call(&first, given.clone(), span));
                self.also_later(&first, given, true, span);
                Value::something()
            }
            Builtin::ExportAll => {
                second.as_obj().into_iter().for_each(|exports| self.spread_into(exports, &first));
                second
            }
            Builtin::ExportGetters
                if let (Some(target), Some(library)) = (
                    first.as_obj(),
                    second.as_obj().and_then(|id| self.bundled_module(id, span)),
                ) =>
            {
                self.heap.edit(target).fallback = Some(library);
                first
            }
            Builtin::ExportGetters => {
                for (name, getter) in
                    second.as_obj().map(|id| self.heap[id].fields.clone()).unwrap_or_default()
                {
                    if let Value::Func(getter) = getter {
                        self.set(
                            &first,
                            &Value::Str(name),
                            Closure { flavor: Flavor::Getter, ..Closure::clone(&getter) }.into(),
                            span,
                        );
                    }
                }
                first
            }
            Builtin::Awaiter => match args.values().last() {
                Some(Value::Func(body)) => {
                    let body = Closure {
                        this: Some(first),
                        flavor: Flavor::Static,
                        ..Closure::clone(body)
                    };
                    let positional = self.elements(&second);
                    self.call(&body.into(), Args { positional, ..Args::default() }, span)?
                }
                _ => Value::unknown(),
            },
            Builtin::Partial => Native::Partial { target: first, leading: args.skip(1) }.into(),
            Builtin::Promise => self.promise(&first, span)?,
            Builtin::Race => {
                let racers = self.elements(&first).into_iter().map(|racer| racer.value);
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
            Builtin::Settled => {
                let outcomes = self.elements(&first).into_iter().map(|promise| {
                    promise.holding(self.record([
                        ("status", Value::unknown()),
                        ("value", promise.value.clone()),
                        ("reason", Value::unknown()),
                    ]))
                });
                let outcomes = outcomes.collect();
                self.list(outcomes)
            }
            Builtin::Exit => return Err(Ended::Left),
            Builtin::Wraps if args.get(1).is_none() => {
                Native::Partial { target: Value::Lib(call.callee.clone()), leading: args.clone() }
                    .into()
            }
            Builtin::Wraps => {
                for name in ["__name__", "__doc__"] {
                    let value = self.member(&first, name, span)?;
                    self.set(&second, &Value::str(name), value, span);
                }
                self.set(&second, &Value::str("__wrapped__"), first, span);
                second
            }
            Builtin::Getter => flavored(Flavor::Getter),
            Builtin::StaticMethod => flavored(Flavor::Static),
            Builtin::ClassMethod => flavored(Flavor::ClassMethod),
            Builtin::ContextManager => flavored(Flavor::ContextManager),
            Builtin::Super => self.python_super(),
            Builtin::ReflectCall => {
                let positional: Vec<Element> = self
                    .elements(&second)
                    .into_iter()
                    .map(|value| value.holding(value.value.content()))
                    .collect();
                let results = self.call(&first, Args { positional, ..Args::default() }, span)?;
                let results = self
                    .elements(&results)
                    .into_iter()
                    .map(|result| {
                        result.holding(self.instance_of(
                            "reflect:Value()",
                            Some(result.value.clone()),
                            span,
                        ))
                    })
                    .collect();
                self.list(results)
            }
            Builtin::FunctionName => self.member(&first, "__name__", span)?,
            Builtin::CallNamed => self.call(
                &first,
                Args {
                    more_named: args.keyword("args").or(args.get(1)).cloned(),
                    ..Args::default()
                },
                span,
            )?,
            Builtin::Docstring => self.member(&first, "__doc__", span)?.map(|doc| {
                doc.as_str().map_or_else(|| doc.clone(), |text| Value::str(&Self::dedented(text)))
            }),
            _ => Value::unknown(),
        })
    }

    fn python_super(&mut self) -> Value {
        let Some(function) = self.frames.last().map(|frame| frame.function.clone()) else {
            return Value::unknown();
        };
        let this = match function.code.params.first().map(|param| &param.target) {
            Some(Pattern::Name(name)) => self.find_variable(name).map(|(_, this)| this),
            _ => None,
        };
        this.zip(function.owner)
            .map_or_else(Value::unknown, |(this, class)| Native::Super { this, class }.into())
    }

    pub fn promise(&mut self, executor: &Value, span: Span) -> Eval {
        let promise = self.settled.len();
        self.settled.push(Vec::new());
        let base = self.facts.clone();
        let reject = Lib::named(self.apis.path("global:Promise.reject"), span);
        self.perhaps(|machine| {
            machine.call(executor, Args::of([Native::Resolve(promise).into(), reject.into()]), span)
        });
        let outcomes = std::mem::take(&mut self.settled[promise]);
        if outcomes.is_empty() {
            return Ok(self.pending_promise(promise, span));
        }
        let outcomes: Vec<Alt> =
            outcomes.into_iter().map(|alt| Alt::new(alt.value, alt.when.since(&base))).collect();
        let common = outcomes.iter().map(|alt| alt.when.only_inputs()).reduce(|a, b| a.or(&b));
        self.assume(&common.unwrap_or_default());
        Ok(Value::either(outcomes))
    }

    /// A specifier with an unknown part may be any file of the target that fits the rest.
    fn computed_import(&mut self, specifier: &Value, is_require: bool, span: Span) -> Value {
        let mut modules = Vec::new();
        let spellings = specifier.spellings();
        if spellings.len() == limits::SPELLINGS {
            self.modules.computed.push(span);
        }
        for (spelling, when) in spellings {
            // `__name__` is the importing file, whatever its dotted name may be.
            let spelling = spelling
                .strip_prefix('%')
                .map_or(spelling.as_str(), |rest| {
                    rest.trim_start_matches(|c: char| c.is_ascii_digit())
                })
                .to_owned();
            if is_require {
                self.notice_odd_module(&spelling, span);
            }
            if !spelling.contains(Text::HOLE) {
                let module = if is_require {
                    self.require_module(&spelling, span)
                } else {
                    self.import_module(&spelling, span)
                };
                modules.push(Alt::new(module, when));
                continue;
            }
            let files = if specifier.is_tainted() {
                Vec::new()
            } else {
                self.files_matching(&spelling, span.file)
            };
            if files.is_empty() || files.len() > limits::COMPUTED_MODULES {
                self.modules.computed.push(span);
            }
            modules.extend(
                files
                    .into_iter()
                    .take(limits::COMPUTED_MODULES)
                    .map(|file| Alt::from(self.load(file))),
            );
        }
        if modules.is_empty() { Value::unknown() } else { Value::either(modules) }
    }

    fn files_matching(&self, spelling: &str, from: FileId) -> Vec<FileId> {
        let as_path =
            if self.is(Family::Python) { spelling.replace('.', "/") } else { spelling.to_owned() };
        let start = as_path.rsplit_once(Text::HOLE).map_or("", |(start, _)| start);
        let folder = start
            .rsplit('/')
            .find(|name| name.chars().any(char::is_alphabetic) && !name.contains(Text::HOLE))
            .filter(|_| start.contains('/'));
        let project = self.program.project_of(from);
        let fits = |file: &FileId| {
            let path = &self.program.sources[*file].path;
            *file != from
                && self.program.project_of(*file) == project
                && folder.is_some_and(|folder| {
                    path.rsplit('/').skip(1).take(2).any(|name| name == folder)
                })
        };
        self.program
            .own_files()
            .iter()
            .copied()
            .filter(|file| self.is_own_language(*file))
            .filter(fits)
            .collect()
    }

    pub fn is_own_language(&self, file: FileId) -> bool {
        self.program.sources[file].language.map(Family::of) == Some(self.family)
    }

    fn module_file(&self, module: &Value) -> Option<FileId> {
        if let ObjectKind::Module(file) = self.heap[module.as_obj()?].kind {
            Some(file)
        } else {
            None
        }
    }

    fn files_beside(&self, file: FileId) -> Vec<FileId> {
        let folder = |file: FileId| {
            self.program.sources[file].path.rsplit_once('/').map_or("", |(folder, _)| folder)
        };
        self.program
            .own_files()
            .iter()
            .copied()
            .filter(|other| *other != file && folder(*other) == folder(file))
            .collect()
    }

    fn stem(&self, file: FileId) -> Option<&str> {
        self.program.sources[file]
            .path
            .rsplit('/')
            .next()?
            .strip_suffix(".py")
            .filter(|stem| !stem.starts_with("__"))
    }
}
