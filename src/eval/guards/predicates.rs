//! Library functions and string methods that test or measure text.

use std::rc::Rc;

use globset::GlobBuilder;

use super::Anchoring;
use super::comparisons::is_character;
use crate::eval::builtins::Call;
use crate::eval::domain::{Alt, Args, Known, Lib, Link, Value};
use crate::eval::library::{Builtin, Family, Model};
use crate::eval::machine::{Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    /// A method of an input that has a row under `text:`.
    pub fn modelled_text_method(
        &mut self,
        text: &Value,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        if !text.is_tainted() {
            return Ok(None);
        }
        let module = self.apis.module("text");
        let api = self.apis.member(module, name);
        // What a library made of an input may be anything, with methods of the same names.
        if self.apis.models(api).is_empty()
            || text.inputs().iter().any(|input| input.node.derives_by(Link::Opaque))
        {
            return Ok(None);
        }
        let method = Rc::new(Lib { content: Some(text.clone()), ..Lib::named(api, span) });
        self.call_library(&method, args.clone(), span).map(Some)
    }

    pub fn predicate(&mut self, builtin: Builtin, model: &Model, call: &Call) -> Eval {
        let span = call.span;
        let text = self.select(model.at.as_ref(), call).unwrap_or_else(|| call.args.at(0));
        let (text, other) = (text.content(), self.select(model.rest.as_ref(), call));
        let other = other.unwrap_or_default().content();
        let is_not_zero = match builtin {
            Builtin::Count => self.contains(&text, &other, span)?,
            Builtin::Compare => {
                let same = self.equal(&text, &other, span);
                self.split(&same, span).negated().into_value()
            }
            Builtin::Glob => return Ok(self.glob_test(&text, &other, span)),
            _ => return Ok(self.pattern_test(&text, model.pattern.as_deref(), span)),
        };
        let split = self.split(&is_not_zero, span);
        let some = split.yes.map(|when| Alt::new(Value::something(), when));
        let none = split.no.map(|when| Alt::new(Value::Num(0.0), when));
        Ok(Value::either(some.into_iter().chain(none).collect()))
    }

    fn pattern_test(&mut self, text: &Value, source: Option<&str>, span: Span) -> Value {
        let source = source.unwrap_or_default();
        let class = self.patterns.read(source).map(|it| it.singles).filter(|it| !it.is_empty());
        match (class, text) {
            (Some(class), Value::Input(input)) if is_character(input) => {
                let without = |absent| self.facts_for(text, &Known::without(absent, span));
                Value::test(without(class.complement()), without(class))
            }
            _ => {
                let source = Value::str(source);
                let (yes, no) = self.pattern_facts(text, &source, Anchoring::Both, span);
                Value::test(yes, no)
            }
        }
    }

    fn glob_test(&mut self, text: &Value, glob: &Value, span: Span) -> Value {
        self.touch_all(text);
        let stops_at_slash = self.is(Family::Go);
        let source = glob.as_str().and_then(|glob| {
            let glob = GlobBuilder::new(glob).literal_separator(stops_at_slash).build().ok()?;
            Some(glob.regex().trim_start_matches("(?-u)").to_owned())
        });
        let (yes, no) = match source {
            Some(source) => self.tried(text, &source, Anchoring::AsWritten, span),
            None => self.unjudged_against(text, glob, span),
        };
        Value::test(yes, no)
    }
}
