//! File paths. Joining confines nothing; normalised, resolved and contained are tracked apart.

use crate::eval::domain::{
    Args, Chars, Input, Known, Link, PathFacts, Sort, Traits, Unknown, Value,
};
use crate::eval::library::{Builtin, Clears, Family};
use crate::eval::machine::{Eval, Machine};
use crate::facts::Origin;
use crate::source::Span;

impl Machine<'_> {
    pub(super) fn path_builtin(&mut self, builtin: Builtin, args: &Args, span: Span) -> Eval {
        let parts: Vec<Value> = args.positional.iter().map(|part| part.value.content()).collect();
        let (first, second) = (args.at(0).content(), args.at(1).content());
        let anchored = Traits::NORMALISED | Traits::ANCHORED;
        Ok(match builtin {
            Builtin::PathJoin => self.join_paths(&parts, true, span),
            Builtin::PathConcat => self.join_paths(&parts, false, span),
            Builtin::PathResolve => {
                let joined = self.join_paths(&parts, true, span);
                self.respelled(&joined, "absolute", anchored, span)
            }
            Builtin::PathReal => self.respelled(&first, "real", anchored | Traits::REAL, span),
            Builtin::PathNormalise => self.respelled(&first, "normal", Traits::NORMALISED, span),
            Builtin::PathParent => first.map(|path| match path.parts() {
                [start @ .., Value::Str(end)] if end.contains('/') => Value::concat(
                    start
                        .iter()
                        .cloned()
                        .chain([Value::str(end.rsplit_once('/').map_or("", |(folder, _)| folder))]),
                ),
                _ => self.respelled(path, "parent", Traits::empty(), span),
            }),
            Builtin::PathExtension | Builtin::PathSplitExtension => {
                let extension = self.piece(&first, "extension");
                let extension = extension.map_inputs(&mut |input| {
                    input.knowing(&Known { absent: Chars::of("/\\"), ..Known::default() }).into()
                });
                if builtin == Builtin::PathSplitExtension {
                    Value::tuple([first, extension])
                } else {
                    extension
                }
            }
            Builtin::PathSplit => Value::tuple([
                self.path_builtin(Builtin::PathParent, args, span)?,
                self.cleared(&first, Clears::Folders, span),
            ]),
            Builtin::PathParts => {
                let segments = self.split_text(&first, &Value::str("/"));
                self.list(segments)
            }
            Builtin::PathRelative => {
                let target = if self.is(Family::Python) { first } else { second };
                let relative = target.inputs().into_iter().map(|input| {
                    Value::from(
                        self.derive(&input, Link::Path, "relative")
                            .knowing(&Known::described(Traits::FROM_ROOT | Traits::NORMALISED)),
                    )
                });
                Some(Value::any_of(relative.collect::<Vec<_>>()))
                    .filter(Value::is_tainted)
                    .unwrap_or_else(Value::unknown)
            }
            Builtin::PathCommon => {
                let path = self.any_element(&args.at(0)).content();
                let tainted =
                    Value::any_of(path.alternatives().filter(|path| path.is_tainted()).cloned());
                self.instance_of("os:CommonPath()", Some(tainted), span)
            }
            Builtin::PathAssertInside => {
                let inside = self.inside_root(&first, span);
                self.assume(&inside);
                self.refreshed(first)
            }
            Builtin::PathExists => {
                let missing = self.facts_by(&first, |input| {
                    let is_contained = self.known(input).has(Traits::CONTAINED);
                    Known::described(if is_contained {
                        Traits::CONFINED_IF_THERE
                    } else {
                        Traits::empty()
                    })
                });
                match missing.is_empty() {
                    true => Value::from_origins(vec![Origin::File(first.sketch())]),
                    false => Value::test(PathFacts::default(), missing),
                }
            }
            Builtin::PathIsInside => {
                Value::test(self.inside_root(&first, span), PathFacts::default())
            }
            Builtin::PathIsAbsolute => match first.sketch().chars().next() {
                Some('/') if matches!(first, Value::Str(_) | Value::Text(_)) => Value::Bool(true),
                _ => Value::test(
                    self.facts_for_start(&first, &Known::described(Traits::NO_LEADING_DASH)),
                    self.facts_for_start(&first, &Known::with(Traits::RELATIVE, span)),
                ),
            },
            _ => Value::test(
                self.facts_for(&first, &Known::with(Traits::NO_PARENT | Traits::RELATIVE, span)),
                PathFacts::default(),
            ),
        })
    }

    /// `restarts` when an absolute part replaces what came before, as in Python's `join`.
    /// Otherwise the result is normalised, as in Node's and Go's.
    pub fn join_paths(&mut self, parts: &[Value], restarts: bool, span: Span) -> Value {
        let mut pieces = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            let part = part.content();
            let traits = match (at, restarts) {
                (0, true) => None,
                (0, false) => Some(Traits::NORMALISED),
                (_, true) => part
                    .parts()
                    .first()
                    .filter(|start| !start.is_constant())
                    .map(|_| Traits::MAY_RESTART),
                (_, false) => Some(Traits::NORMALISED | Traits::ANCHORED),
            };
            pieces.extend((at > 0).then(|| Value::str("/")));
            pieces.push(traits.filter(|_| part.is_tainted()).map_or(part.clone(), |traits| {
                self.respelled(&part, if at == 0 { "normal" } else { "joined" }, traits, span)
            }));
        }
        Value::concat(pieces)
    }

    fn respelled(&mut self, path: &Value, key: &str, traits: Traits, span: Span) -> Value {
        let note = match key {
            "joined" => "joined to a base path",
            "real" => "symbolic links resolved",
            "parent" => "its parent folder taken",
            _ => "normalised as a path",
        };
        path.map(|path| match path {
            Value::Unknown(unknown) => {
                Unknown { sort: Sort::Path, ..Unknown::clone(unknown) }.into()
            }
            path => path.map_inputs(&mut |input| match input.node.link() {
                Some(Link::Path)
                    if input.known.has(traits) && matches!(key, "normal" | "absolute") =>
                {
                    Value::Input(input.clone())
                }
                // Checks pass both ways between spellings, so one node serves them all.
                Some(Link::Path) if matches!(key, "normal" | "absolute") => {
                    let known = Link::Path.down(&self.known(input)).and(&Known::described(traits));
                    Input { known, ..Input::clone(input) }.passing(span, note).into()
                }
                _ => self
                    .derive(input, Link::Path, key)
                    .knowing(&Known::described(traits))
                    .passing(span, note)
                    .into(),
            }),
        })
    }
}
