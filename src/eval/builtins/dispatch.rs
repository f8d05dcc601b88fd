//! Routes each builtin of the library models to its implementation.

use super::Call;
use crate::eval::domain::{Alt, Args, Known, PathFacts, Traits, Value};
use crate::eval::library::{Builtin as B, Clears, Family, Model};
use crate::eval::machine::{Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    /// The argument that a model names in `at` goes before the others.
    pub(super) fn builtin(&mut self, builtin: B, model: &Model, call: &Call) -> Eval {
        let subject = model.at.as_ref().filter(|_| model.sink.is_none()).map(|at| {
            self.select(Some(at), call)
                .unwrap_or_else(|| if builtin == B::Run { Value::Nil } else { Value::unknown() })
        });
        let args = &subject
            .map_or_else(|| call.args.clone(), |subject| call.args.clone().prepended(subject));
        let span = call.span;
        match builtin {
            B::List if model.dialect.as_deref() == Some("reordered") => {
                let list = self.collection_builtin(builtin, args, span)?;
                Ok(self.data_method(&list, "sort", &Args::default(), span)?.unwrap_or(list))
            }
            B::Consume if args.get(1).is_some() => {
                self.hold(call);
                Ok(self.url_builtin(builtin, call, args))
            }
            B::Unpack
            | B::Bytes
            | B::Characters
            | B::Prototype
            | B::ComputedCall
            | B::LoadNative
            | B::LoadByPath
            | B::SearchPath => self.disguise_builtin(builtin, model, call),
            B::Require
            | B::CreateRequire
            | B::ImportModule
            | B::Submodules
            | B::DefaultExport
            | B::Later
            | B::ExportAll
            | B::ExportGetters
            | B::Awaiter
            | B::Partial
            | B::Promise
            | B::Race
            | B::Settled
            | B::Exit
            | B::Wraps
            | B::Getter
            | B::StaticMethod
            | B::ClassMethod
            | B::ContextManager
            | B::Super
            | B::ReflectCall
            | B::Docstring
            | B::FunctionName
            | B::CallNamed => self.function_builtin(builtin, call, args),
            B::Throw
            | B::Recover
            | B::Proxy
            | B::ApplyTrap
            | B::Accessor
            | B::CopyWith
            | B::Locals
            | B::SetEnvironment => self.indirect_builtin(builtin, model, call, args),
            B::GetAttribute
            | B::SetAttribute
            | B::HasAttribute
            | B::DefineProperty
            | B::Assign
            | B::IsInstance
            | B::IsList
            | B::IsFunction
            | B::TypeOf
            | B::Length
            | B::List
            | B::Dict
            | B::Map
            | B::Record
            | B::Make
            | B::Append
            | B::Copy
            | B::Globals
            | B::Members
            | B::Enumerate
            | B::Zip
            | B::Next
            | B::Any
            | B::All
            | B::Apply
            | B::Keep => self.collection_builtin(builtin, args, span),
            B::String
            | B::Number
            | B::LeadingNumber
            | B::Arithmetic
            | B::Boolean
            | B::IsNumber
            | B::IsNotNumber
            | B::Printf
            | B::PrintTo
            | B::Concat
            | B::Dedent
            | B::Serialize
            | B::Parse
            | B::Decode
            | B::Buffer
            | B::ShellJoin
            | B::Regex
            | B::RegexMethod
            | B::Replacer => self.text_builtin(builtin, call, args),
            B::PathJoin
            | B::PathConcat
            | B::PathResolve
            | B::PathReal
            | B::PathNormalise
            | B::PathParent
            | B::PathExtension
            | B::PathSplitExtension
            | B::PathSplit
            | B::PathParts
            | B::PathRelative
            | B::PathCommon
            | B::PathAssertInside
            | B::PathIsInside
            | B::PathIsAbsolute
            | B::PathExists
            | B::PathIsLocal => self.path_builtin(builtin, args, span),
            B::Url
            | B::UrlJoin
            | B::UrlHost
            | B::UrlScheme
            | B::UrlPart
            | B::UrlFromParts
            | B::QueryString
            | B::Consume
            | B::Attach
            | B::PinHost
            | B::ResolveHost
            | B::IsAddress => Ok(self.url_builtin(builtin, call, args)),
            B::Matches | B::Glob | B::Count | B::Compare => self.predicate(builtin, model, call),
            B::Write => self.write_builtin(model, call),
            B::Render => self.render(model, call),
            B::CommandArguments => Ok(self.command_arguments(call)),
            B::SetVariables => Ok(self.set_variables(model, call)),
            B::Cell => Ok(self.cell(call)),
            B::Configure | B::IsReadOnly => Ok(self.client_builtin(builtin, call)),
            B::Provide | B::Resolve | B::ResolveAll => self.container_builtin(builtin, model, call),
            B::Environment
            | B::EnvironmentVariable
            | B::LookupVariable
            | B::Option
            | B::OptionTable
            | B::ParsedOptions
            | B::Platform => Ok(self.setting_builtin(builtin, model, call)),
            B::Validate
            | B::TryValidate
            | B::ValidateInto
            | B::RegisteredTools
            | B::Argument
            | B::Definition
            | B::Redefine
            | B::Mount
            | B::Lifespan
            | B::Run
            | B::RuntimeTools
            | B::Roots => self.protocol_builtin(builtin, call, args),
        }
    }

    fn text_builtin(&mut self, builtin: B, call: &Call, args: &Args) -> Eval {
        let (first, span) = (args.at(0), call.span);
        let numeric = self.facts_for(&first, &Known::with(Traits::CONSTANT, span));
        Ok(match builtin {
            B::String => self.build_text(vec![first], span),
            // What follows the digits is ignored, so a test of the number says nothing of it.
            B::LeadingNumber if first.is_tainted() => {
                let digits = self.piece(&first, "digits");
                self.number_from(&[digits], span)
            }
            B::Number | B::LeadingNumber => {
                let number = first.map(|value| {
                    value.as_str().and_then(|text| text.trim().parse().ok()).map_or_else(
                        || {
                            if value.is_constant() {
                                value.clone()
                            } else {
                                self.number_from(std::slice::from_ref(value), span)
                            }
                        },
                        Value::Num,
                    )
                });
                match self.family {
                    Family::JavaScript => number,
                    Family::Python => {
                        self.assume(&numeric);
                        number
                    }
                    Family::Go => Value::tuple([number, self.error_unless(numeric)]),
                }
            }
            B::Arithmetic if args.positional.len() == 1 && first.is_constant() => first,
            // The least or greatest of some strings is one of them.
            B::Arithmetic
                if !self.is(Family::JavaScript)
                    && matches!(self.apis.name(call.callee.api), "min" | "max")
                    && self
                        .heap
                        .inputs_in(args.values())
                        .iter()
                        .any(|it| it.known.has(Traits::STRING)) =>
            {
                let given =
                    if args.get(1).is_some() { self.list(args.positional.clone()) } else { first };
                self.any_element(&given)
            }
            B::Arithmetic => self.number_from(&args.values().cloned().collect::<Vec<_>>(), span),
            B::Boolean => self.split(&first, span).into_value(),
            B::IsNumber => Value::test(numeric, PathFacts::default()),
            B::IsNotNumber => Value::test(PathFacts::default(), numeric),
            B::Printf => self.printf(&first, &args.skip(1), span),
            B::Concat => self
                .build_text(args.positional.iter().map(|part| part.value.clone()).collect(), span),
            B::PrintTo if first.as_lib().is_some_and(|it| !self.apis.is_known(it.api)) => {
                self.fill_arguments(args, "fmt.Fprint", true, span);
                Value::unknown()
            }
            B::PrintTo | B::Buffer => self.buffered(builtin, call, args),
            B::Dedent => self.dedent(args, span),
            B::Serialize => self.serialized(&first, span),
            B::Parse => self.parsed(&first, span),
            B::Decode => {
                let data = self.parsed(&first, span);
                if let Some(target) = args.positional.last().filter(|_| args.positional.len() > 1) {
                    self.fill(&target.value, &data, span);
                }
                self.stored = Some(data);
                Value::unknown()
            }
            B::ShellJoin => {
                let quoted = self.elements(&first);
                let quoted = self.list(quoted);
                let quoted = self.cleared(&quoted, Clears::Shell, span);
                self.joined(&quoted, &Value::str(" "), span)
            }
            B::Regex => self.regex(
                first,
                args.keyword("flags").cloned().unwrap_or_else(|| args.at(1)),
                span,
            ),
            B::RegexMethod => {
                let name = self.apis.name(call.callee.api).to_owned();
                match call
                    .callee
                    .receiver
                    .clone()
                    .filter(|receiver| self.apis.is_result(receiver.api))
                {
                    Some(regex) => self.regex_method(&Value::Lib(regex), &name, args, span)?,
                    None => {
                        let regex = self.regex(first, Value::Nil, span);
                        self.regex_method(&regex, &name, &args.skip(1), span)?
                    }
                }
            }
            B::Replacer => {
                let pairs: Vec<Value> = call
                    .callee
                    .receiver
                    .iter()
                    .flat_map(|replacer| replacer.args.values().cloned())
                    .collect();
                let mut pairs: Vec<&[Value]> = pairs.chunks_exact(2).collect();
                // All pairs apply at once, which is as if the backslash went first.
                pairs.sort_by_key(|pair| pair[0].as_str() != Some("\\"));
                pairs.into_iter().try_fold(first, |text, pair| {
                    self.replaced(&text, &pair[0], &pair[1], true, span)
                })?
            }
            _ => Value::unknown(),
        })
    }

    /// A Go error that is nil where the facts hold.
    pub fn error_unless(&mut self, facts: PathFacts) -> Value {
        Value::either(vec![Alt::new(Value::Nil, facts), Value::something().into()])
    }

    /// Go's string builders: with an argument it appends, and with none it gives the text.
    fn buffered(&mut self, builtin: B, call: &Call, args: &Args) -> Value {
        let (buffer, added) = match builtin {
            B::PrintTo if self.apis.name(call.callee.api) != "Fprintf" => (
                args.at(0),
                Some(self.build_text(args.skip(1).values().cloned().collect(), call.span)),
            ),
            B::PrintTo => (args.at(0), Some(self.printf(&args.at(1), &args.skip(2), call.span))),
            _ => {
                (call.callee.receiver.clone().map_or(Value::Nil, Value::Lib), args.get(0).cloned())
            }
        };
        if let (B::PrintTo, Some(text)) = (builtin, &added)
            && self.write_to(&buffer, text, call.span)
        {
            return Value::unknown();
        }
        let buffer =
            buffer.as_obj().and_then(|id| self.heap[id].fallback.clone()).unwrap_or(buffer);
        let buffer = self.with_held(buffer);
        let Some((lib, state)) = buffer.as_lib().and_then(|lib| Some((lib, lib.state?))) else {
            return Value::unknown();
        };
        let so_far = self.heap[state]
            .fields
            .get("%text")
            .or(lib.content.as_ref())
            .cloned()
            .unwrap_or_default();
        let Some(added) = added else {
            let text = Value::concat(
                [so_far.clone(), Value::from_origins(buffer.losses())]
                    .into_iter()
                    .take(1 + usize::from(!buffer.losses().is_empty())),
            );
            return if text.as_str() == Some("") && so_far.is_nil() {
                Value::unknown()
            } else {
                text
            };
        };
        let text = self.build_text(vec![so_far, added], call.span);
        self.heap.edit(state).fields.insert("%text".into(), text);
        Value::unknown()
    }

    /// A function or a template tag that only tidies white space.
    fn dedent(&mut self, args: &Args, span: Span) -> Value {
        let first = args.at(0);
        let pieces = if self.is_list(&first) {
            self.elements(&first).into_iter().map(|piece| piece.value).collect()
        } else {
            vec![first]
        };
        let parts = pieces
            .into_iter()
            .enumerate()
            .flat_map(|(at, piece)| [piece, args.at(at + 1)])
            .collect();
        match self.build_text(parts, span) {
            Value::Str(text) => self.build_text(vec![Value::str(&Self::dedented(&text))], span),
            other => other,
        }
    }
}
