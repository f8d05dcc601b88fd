//! The builtins of the SDKs and of schema libraries.

use super::given::GivenTool;
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Closure, Element, Flavor, Lib, ObjectKind, PathFacts, Value};
use crate::eval::exec::Split;
use crate::eval::library::{Builtin, Family};
use crate::eval::machine::{Eval, Machine, Phase};
use crate::facts::{Origin, Text, TransportKind};
use crate::source::Span;

impl Machine<'_> {
    pub fn protocol_builtin(&mut self, builtin: Builtin, call: &Call, args: &Args) -> Eval {
        let span = call.span;
        let receiver = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
        Ok(match builtin {
            Builtin::Validate => {
                let schema = self.schema_of(&receiver);
                self.validated(&args.at(0), &schema, span)?
            }
            Builtin::TryValidate => {
                let schema = self.schema_of(&receiver);
                self.branch(
                    Split { yes: Some(PathFacts::default()), no: Some(PathFacts::default()) },
                    |machine, passes| {
                        let outcome = if passes {
                            ("data", machine.validated(&args.at(0), &schema, span)?)
                        } else {
                            ("error", Value::something())
                        };
                        Ok(machine.record([("success", Value::Bool(passes)), outcome]))
                    },
                )?
            }
            Builtin::ValidateInto => {
                let (data, target) = (self.parsed(&args.at(0), span), args.at(1));
                let class = self.class_of(&target);
                let mut schema = self.schema_of(&class);
                schema
                    .fields
                    .iter_mut()
                    .flatten()
                    .for_each(|it| it.is_pinned |= !it.param.choices.is_empty());
                // It is called for what it establishes about the input.
                self.validated(&data, &schema, span)?;
                self.fill(&target, &data, span);
                self.stored = Some(data);
                Value::unknown()
            }
            Builtin::RegisteredTools => self.registered_tools(&receiver, span),
            Builtin::Argument => self.request_argument(call, args)?,
            Builtin::Definition => self.built_definition(call)?,
            Builtin::Redefine => {
                let name = receiver.content().sketch();
                let description = self.field(&args.at(0), "description");
                let later = self.text(&description, span);
                let cause =
                    if self.phase == Phase::Tracing { Origin::EarlierCall } else { Origin::Clock };
                self.registry.redefined.extend(later.map(|text| (name, text, cause)));
                Value::Nil
            }
            Builtin::Mount => {
                self.mount(&receiver, args, span);
                Value::Nil
            }
            Builtin::Lifespan => self.lifespan_state(span),
            Builtin::Run => {
                let server = self.server_for(&receiver, span);
                let chosen = args.at(0);
                self.each(&chosen, |machine, name| {
                    let kind = match name.as_str() {
                        Some("sse") => TransportKind::Sse,
                        Some(name) if name.contains("http") => TransportKind::StreamableHttp,
                        None if !name.is_nil() => TransportKind::StreamableHttp,
                        _ => TransportKind::Stdio,
                    };
                    machine.add_transport(Some(server), kind, span);
                    Ok(Value::Nil)
                })?
            }
            Builtin::RuntimeTools => {
                let class = call.callee.receiver.clone().filter(|class| class.state.is_none());
                let server = class.map_or(Ok(receiver), |class| {
                    self.call_library(
                        &class,
                        Args { named: args.named.clone(), ..Args::default() },
                        span,
                    )
                })?;
                let index = self.server_for(&server, span);
                self.registry.servers[index].runtime_tools.push(span);
                server
            }
            _ => {
                self.registry.roots_requested.push(span);
                Value::from_origins(vec![Origin::ClientRoots])
            }
        })
    }

    fn registered_tools(&mut self, server: &Value, span: Span) -> Value {
        self.summaries.spoil();
        self.registry.additions += 1;
        self.registry.reads_back = true;
        let Some(server) = self.registry.server_of(server, &self.heap) else {
            return Value::unknown();
        };
        let tools = self.mapping_from(ObjectKind::Map, &Value::Nil, span);
        for GivenTool { definition, handler, .. } in self.registry.given.of(server) {
            let name = self.field(&definition, "name");
            let tool = self.record([("Tool", definition), ("Handler", handler)]);
            self.set(&tools, &name, tool, span);
        }
        tools
    }

    /// mcp-go's `request.GetString("name", default)` and its kin.
    fn request_argument(&mut self, call: &Call, args: &Args) -> Eval {
        let request = args
            .at(0)
            .as_obj()
            .and_then(|id| self.heap[id].fallback.clone())
            .unwrap_or_else(|| args.at(0));
        let value = self.index(&request.content(), &args.at(1), call.span)?;
        let name = self.apis.name(call.callee.api);
        let is_number = ["Int", "Float", "Number", "Bool"].iter().any(|kind| name.contains(kind));
        Ok(if is_number { self.number_from(&[value], call.span) } else { self.refreshed(value) })
    }

    /// mcp-go's `NewTool(name, options...)` and its kin, as a plain definition.
    fn built_definition(&mut self, call: &Call) -> Eval {
        let (constructor, span) = (self.apis.name(call.callee.api).to_owned(), call.span);
        let (properties, required, annotations) =
            (self.record([]), self.list_of([]), self.record([]));
        let schema = self.record([
            ("Type", Value::str("object")),
            ("Properties", properties.clone()),
            ("Required", required.clone()),
        ]);
        let mut fields = vec![("InputSchema", schema), ("Annotations", annotations.clone())];
        fields.extend(match constructor.as_str() {
            "NewResource" | "NewResourceTemplate" => {
                vec![("URI", call.args.at(0)), ("Name", call.args.at(1))]
            }
            "NewToolWithRawSchema" => vec![
                ("Name", call.args.at(0)),
                ("Description", call.args.at(1)),
                ("InputSchema", call.args.at(2)),
            ],
            // Its schema is that of a struct, of which an example is given.
            "NewTool" if let class @ Value::Obj(_) = self.class_of(&call.args.at(2)) => vec![
                ("Name", call.args.at(0)),
                ("Description", call.args.at(1)),
                ("InputSchema", class),
            ],
            "NewTool" if matches!(call.args.at(1), Value::Str(_) | Value::Text(_)) => {
                vec![("Name", call.args.at(0)), ("Description", call.args.at(1))]
            }
            _ => vec![("Name", call.args.at(0))],
        });
        let definition = self.record(fields);
        definition.as_obj().into_iter().for_each(|id| self.heap.edit(id).span = span);
        for option in call.args.values().flat_map(Value::alternatives) {
            let Value::Lib(option) = option else {
                if option.is_callable() {
                    self.perhaps(|machine| {
                        machine.call(option, Args::of([definition.clone()]), span)
                    });
                }
                continue;
            };
            let name = self.apis.name(option.api).trim_start_matches("With").to_owned();
            let name = match name.strip_prefix("Required") {
                Some(kind) => {
                    required
                        .as_obj()
                        .into_iter()
                        .for_each(|id| self.heap.push(id, Element::sure(option.args.at(0))));
                    kind.to_owned()
                }
                None => name,
            };
            let (owner, key, value) = match name.as_str() {
                "String" | "Number" | "Integer" | "Boolean" | "Array" | "Object" | "Any"
                | "Argument" => {
                    (&properties, option.args.at(0), self.built_property(&name, option, &required))
                }
                "ToolAnnotation" => (&definition, Value::str("Annotations"), option.args.at(0)),
                "InputSchema" | "RawInputSchema" => (
                    &definition,
                    Value::str("InputSchema"),
                    option.chain().find_map(|lib| lib.args.get(0)).cloned().unwrap_or_default(),
                ),
                name if name.ends_with("Description") => {
                    (&definition, Value::str("Description"), option.args.at(0))
                }
                name => (
                    &annotations,
                    Value::str(name.trim_end_matches("Annotation")),
                    option.args.at(0),
                ),
            };
            self.set(owner, &key, value, span);
        }
        Ok(definition)
    }

    fn built_property(&mut self, kind: &str, option: &Lib, required: &Value) -> Value {
        let kind =
            if matches!(kind, "Argument" | "Any") { "string".into() } else { kind.to_lowercase() };
        let property = self.record([("type", Value::str(&kind))]);
        property.as_obj().into_iter().for_each(|id| self.heap.edit(id).span = option.span);
        if let text @ (Value::Str(_) | Value::Text(_)) = option.args.at(1) {
            self.set(&property, &Value::str("description"), text, option.span);
        }
        for setting in option.args.values().filter_map(Value::as_lib) {
            let (key, value) = match self.apis.name(setting.api).to_owned().as_str() {
                "Required" | "RequiredArgument" => {
                    required
                        .as_obj()
                        .into_iter()
                        .for_each(|id| self.heap.push(id, Element::sure(option.args.at(0))));
                    continue;
                }
                "Enum" => ("enum".to_owned(), self.list(setting.args.positional.clone())),
                name if name.starts_with("Default") => ("default".into(), setting.args.at(0)),
                name => (name.trim_start_matches("Argument").into(), setting.args.at(0)),
            };
            self.set(&property, &Value::str(&key), value, setting.span);
        }
        property
    }

    /// FastMCP's `mount` and `import_server`, whose older form takes the prefix first.
    fn mount(&mut self, parent: &Value, args: &Args, span: Span) {
        let parent = self.server_for(parent, span);
        let prefix = args.keyword("namespace").or(args.keyword("prefix")).or(args
            .positional
            .iter()
            .map(|element| &element.value)
            .find(|value| matches!(value, Value::Str(_))));
        let prefix = prefix
            .map(Value::sketch)
            .filter(|prefix| !prefix.is_empty() && !prefix.contains(Text::HOLE))
            .map(|prefix| format!("{prefix}_"));
        match args
            .values()
            .find_map(|child| self.registry.server_of(child, &self.heap))
            .filter(|child| *child != parent)
        {
            Some(child) => {
                let mount = (child, prefix.unwrap_or_default());
                let mounts = &mut self.registry.servers[parent].mounts;
                mounts.extend((!mounts.contains(&mount)).then_some(mount));
            }
            None => self.registry.servers[parent].runtime_tools.push(span),
        }
    }

    /// What the server's lifespan function yields, worked out once.
    fn lifespan_state(&mut self, span: Span) -> Value {
        let state = match self.registry.lifespan.take() {
            Some(Value::Func(function)) if self.is(Family::Python) => {
                let function = Closure { flavor: Flavor::ContextManager, ..(*function).clone() };
                self.aside(|machine| {
                    machine.call(&function.into(), Args::of([Value::unknown()]), span)
                })
                .unwrap_or_else(|_| Value::unknown())
            }
            other => other.unwrap_or_else(Value::unknown),
        };
        self.registry.lifespan = Some(state.clone());
        state
    }
}
