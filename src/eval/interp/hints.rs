//! Type annotations. They never clear a hazard by themselves, except where the language enforces its
//! types; otherwise they only say what a value of unknown origin is.

use super::{Host, Interp};
use crate::eval::domain::{Element, Lib, ObjId, Object, ObjectKind, Unknown, Value};
use crate::eval::limits;
use crate::ir::{BinaryOp, ClassKind, Expr, ExprKind};
use crate::models::ApiId;
use crate::source::Span;

/// The JSON Schema type of a language's own type.
pub fn builtin_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "str" | "string" | "String" | "bytes" | "StrictStr" => "string",
        "int" | "int8" | "int16" | "int32" | "int64" | "uint" | "uint8" | "uint16" | "uint32"
        | "uint64" | "PositiveInt" | "NonNegativeInt" | "StrictInt" | "conint" | "Duration" => {
            "integer"
        }
        "float" | "float32" | "float64" | "number" | "Decimal" | "confloat" => "number",
        "bool" | "boolean" | "StrictBool" => "boolean",
        "list" | "List" | "Sequence" | "set" | "Set" | "tuple" | "Tuple" | "Array" | "Iterable"
        | "Iterator" => "array",
        "dict" | "Dict" | "Mapping" => "object",
        _ => return None,
    })
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn hint(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Binary(BinaryOp::BitOr, options) => {
                Value::any_of(options.iter().map(|option| self.hint(option)).collect::<Vec<_>>())
            }
            _ => self.eval(expr).unwrap_or_else(|_| Value::unknown()),
        }
    }

    pub(super) fn hinted(&mut self, value: Value, hint: Option<&Expr>) -> Value {
        let gains = || value.alternatives().any(|value| self.gains_from_hint(value));
        let Some(hint) = hint.filter(|_| gains()) else { return value };
        let declared = self.hint(hint);
        self.declared_as(value, &declared, hint.span)
    }

    fn gains_from_hint(&self, value: &Value) -> bool {
        match value {
            Value::Unknown(unknown) => unknown.class.is_none(),
            Value::Lib(lib) => {
                !self.apis.is_known(lib.api)
                    && !value.is_tainted()
                    && !value.is_callable()
                    && lib.args.positional.is_empty()
            }
            Value::Input(_) => self.lang.enforces_types,
            Value::Obj(_) if self.is_lost_list(value) => true,
            Value::Obj(id) => {
                self.lang.enforces_types
                    && self.heap[*id].class.is_none()
                    && matches!(self.heap[*id].fallback, Some(Value::Input(_)))
            }
            Value::Tuple(values) => {
                let mut results = values.iter().flat_map(Value::alternatives);
                self.lang.multiple_results && results.any(|value| self.gains_from_hint(value))
            }
            _ => false,
        }
    }

    fn is_lost_list(&self, value: &Value) -> bool {
        let is_lost =
            |it: &Element| it.value.alternatives().all(|it| it.is_unknown() || it.is_nil());
        let list = value.as_obj().filter(|_| self.is_sweeping && self.is_list(value));
        list.is_some_and(|id| self.heap[id].elements.iter().all(is_lost))
    }

    pub(super) fn declared_as(&mut self, value: Value, declared: &Value, span: Span) -> Value {
        value.map(|value| match (value, declared) {
            _ if !self.gains_from_hint(value) => value.clone(),
            (Value::Tuple(values), Value::Tuple(types)) => {
                let pairs = values.iter().zip(types.iter());
                Value::tuple(pairs.map(|(value, it)| self.declared_as(value.clone(), it, span)))
            }
            (Value::Tuple(_), _) => value.clone(),
            (_, Value::Tuple(types)) if self.lang.multiple_results => types
                .first()
                .map_or_else(Value::unknown, |first| self.declared_as(value.clone(), first, span)),
            (Value::Input(_), _) => self.decoded_as(value, declared, span),
            _ if self.is_lost_list(value) => {
                self.stand_in(&Value::unknown(), declared, span, 0).unwrap_or_else(|| value.clone())
            }
            (Value::Obj(id), Value::Obj(_)) => {
                let source = self.heap[*id].fallback.clone().unwrap_or_default();
                self.decoded_as(&source, declared, span)
            }
            (Value::Obj(_), _) => value.clone(),
            _ => self.stand_in(value, declared, span, 0).unwrap_or_else(|| value.clone()),
        })
    }

    fn decoded_as(&mut self, input: &Value, declared: &Value, span: Span) -> Value {
        H::decode(self, input, declared, span).unwrap_or_else(|_| input.clone())
    }

    /// A value that behaves as the declared type, when that tells more than the value does.
    fn stand_in(
        &mut self,
        value: &Value,
        declared: &Value,
        span: Span,
        depth: u32,
    ) -> Option<Value> {
        if depth > limits::TYPE_DEPTH {
            return None;
        }
        let underlying = self.underlying(declared);
        if let Some((ObjectKind::List, element)) = self.collection_type(&underlying) {
            // While sweeping, a lost list of a base class may hold any class that derives from it.
            let base = element.as_obj().filter(|_| self.is_sweeping);
            let mut leaves = base.map(|base| self.subclasses(base, false)).unwrap_or_default();
            leaves.retain(|class| self.subclasses(*class, true).is_empty());
            if leaves.len() > 1 {
                let instance = |class| {
                    let example = Element::sure(self.example_of(class, span));
                    example.optional(self.heap.new_group(), &Default::default())
                };
                let instances = leaves.into_iter().map(instance).collect();
                return Some(self.list(instances));
            }
            let element = self.stand_in(value, &element, span, depth + 1)?;
            return Some(self.list(vec![Element::many(element)]));
        }
        let deeper = |option: &Value, cx: &mut Self| cx.stand_in(value, option, span, depth + 1);
        match &underlying {
            &Value::Obj(id) if self.heap.is_class(id) && !self.derives_from_library(id, "enum") => {
                let origins = value.origins().into();
                Some(Unknown { class: Some(id), origins, ..Unknown::default() }.into())
            }
            Value::Union(_) => underlying.alternatives().find_map(|option| deeper(option, self)),
            Value::Lib(lib) if self.apis.name(lib.api) == "[]" => {
                let generic = lib.receiver.clone()?;
                match self.apis.name(generic.api) {
                    "Optional" | "Union" | "Annotated" | "Awaitable" => {
                        lib.args.values().find_map(|option| deeper(option, self))
                    }
                    _ => deeper(&Value::Lib(generic), self),
                }
            }
            Value::Lib(lib) if self.apis.module_name(lib.api) != "global" => {
                let instance = self.typed_instance(lib, Some(value.content()), span);
                self.apis.is_known(instance.api).then(|| instance.into())
            }
            _ => None,
        }
    }

    pub fn typed_instance(&mut self, class: &Lib, content: Option<Value>, span: Span) -> Lib {
        let api = self.result_type(class);
        Lib { content, state: Some(self.heap.add_empty()), ..Lib::named(api, span) }
    }

    pub fn result_type(&mut self, callee: &Lib) -> ApiId {
        let returns = self.apis.models(callee.api).iter().find_map(|it| it.returns.as_deref());
        match (returns, &callee.receiver) {
            (Some("self"), Some(receiver)) => receiver.api,
            (Some(path), _) if path != "self" => self.apis.path(path),
            _ => self.apis.result(callee.api),
        }
    }

    /// Follows type aliases.
    pub fn underlying(&mut self, declared: &Value) -> Value {
        let mut current = declared.clone();
        for _ in 0..limits::TYPE_DEPTH {
            let info = current.as_obj().and_then(|class| self.class_info(class));
            let Some(info) = info.filter(|it| it.code.kind == ClassKind::Alias) else { break };
            let bases = self.in_scope(info.scope, |cx| {
                info.code.bases.iter().map(|base| cx.hint(base)).collect::<Vec<_>>()
            });
            current = Value::any_of(bases);
        }
        current
    }

    /// For `[]T`, `list[T]` or `map[K]T`, the kind of collection and `T`.
    pub(super) fn collection_type(&self, declared: &Value) -> Option<(ObjectKind, Value)> {
        let lib = declared.as_lib().filter(|lib| self.apis.name(lib.api) == "[]")?;
        let element =
            lib.args.positional.last().map_or_else(Value::unknown, |element| element.value.clone());
        match builtin_type(self.apis.name(lib.receiver.as_ref()?.api))? {
            "array" => Some((ObjectKind::List, lib.args.at(0))),
            "object" => Some((ObjectKind::Record, element)),
            _ => None,
        }
    }

    /// What a variable of this type holds before it is set.
    pub fn zero(&mut self, declared: &Value, span: Span) -> Value {
        let underlying = self.underlying(declared);
        let blank =
            |kind, class| Object { kind, class, maybe_nil: true, span, ..Object::default() };
        if let Some((kind, element)) = self.collection_type(&underlying) {
            let id = self.heap.add(blank(kind, declared.as_obj()));
            if let Some(class) = element.as_obj().filter(|it| self.is_struct(*it))
                && self.phase != super::Phase::Tracing
            {
                self.classes.elements.insert(id, class);
            }
            return Value::Obj(id);
        }
        match &underlying {
            Value::Obj(class) if self.is_struct(*class) => {
                Value::Obj(self.heap.add(blank(ObjectKind::Record, Some(*class))))
            }
            Value::Obj(_) => self.declared_as(Value::unknown(), &underlying, span),
            Value::Lib(lib) => match builtin_type(self.apis.name(lib.api)) {
                Some("string") => Value::str(""),
                Some("integer" | "number") => Value::Num(0.0),
                Some("boolean") => Value::Bool(false),
                _ if self.apis.module_name(lib.api) == "global" => Value::Nil,
                _ => self.typed_instance(lib, None, span).into(),
            },
            _ => Value::Nil,
        }
    }

    fn is_struct(&self, class: ObjId) -> bool {
        self.class_info(class).is_some_and(|info| info.code.kind == ClassKind::Struct)
    }

    /// The records of a constant list become the structs that it is declared to hold.
    fn decoded_elements(
        &mut self,
        list: ObjId,
        source: &Value,
        span: Span,
    ) -> Vec<crate::eval::domain::Element> {
        let mut elements = self.elements(source);
        let Some(&class) = self.classes.elements.get(&list) else { return elements };
        for element in elements.iter_mut().filter(|it| it.value.as_obj().is_some()) {
            let id = self.heap.add(Object { class: Some(class), ..Object::at(span) });
            let _ = H::decode_into(self, id, &element.value, class, span);
            element.value = Value::Obj(id);
        }
        elements
    }

    /// Stores decoded data in a struct, slice or map.
    pub fn fill(&mut self, target: &Value, source: &Value, span: Span) {
        for id in target.content().alternatives().filter_map(Value::as_obj) {
            let class = self.heap[id].class.filter(|class| self.is_struct(*class));
            let source = source.content();
            match class {
                Some(class) if !source.is_unknown() => {
                    let _ = H::decode_into(self, id, &source, class, span);
                }
                _ if self.is_list(&Value::Obj(id)) => {
                    self.heap.edit(id).elements = self.decoded_elements(id, &source, span)
                }
                _ => self.spread_into(id, &source),
            }
            self.heap.edit(id).maybe_nil = false;
        }
    }
}
