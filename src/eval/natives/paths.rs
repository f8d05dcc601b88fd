//! File paths. Joining confines nothing; normalised, resolved and contained are tracked apart.

use std::rc::Rc;

use super::{Call, clearing, packages, pieces, values};
use crate::eval::domain::{
    Args, Chars, Input, Known, Link, PathFacts, Sort, Traits, Unknown, Value,
};
use crate::eval::guards;
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::models::{Clears, PathOp};
use crate::source::Span;

pub fn path_builtin(cx: &mut Cx, builtin: PathOp, args: &Args, span: Span) -> Eval {
    let parts: Vec<Value> = args.positional.iter().map(|part| part.value.content()).collect();
    let (first, second) = (args.at(0).content(), args.at(1).content());
    let anchored = Traits::NORMALISED | Traits::ANCHORED;
    Ok(match builtin {
        PathOp::PathJoin => join_paths(cx, &parts, true, span),
        PathOp::PathConcat => {
            let joined = join_paths(cx, &parts, false, span);
            from_top(cx, &joined, span).unwrap_or(joined)
        }
        PathOp::PathResolve => {
            let joined = join_paths(cx, &parts, true, span);
            from_top(cx, &joined, span)
                .unwrap_or_else(|| respelled(cx, &joined, "absolute", anchored, span))
        }
        PathOp::PathReal => respelled(cx, &first, "real", anchored | Traits::REAL, span),
        PathOp::PathNormalise => from_top(cx, &first, span)
            .unwrap_or_else(|| respelled(cx, &first, "normal", Traits::NORMALISED, span)),
        PathOp::PathParent => first.map(|path| match path.parts() {
            [start @ .., Value::Str(end)] if let Some((folder, _)) = end.rsplit_once('/') => {
                Value::concat(start.iter().cloned().chain([Value::str(folder)]))
            }
            _ => respelled(cx, path, "parent", Traits::empty(), span),
        }),
        PathOp::PathSibling if second.as_str().is_some() && !first.is_tainted() => {
            let folder = path_builtin(cx, PathOp::PathParent, args, span)?;
            join_paths(cx, &[folder, second], true, span)
        }
        PathOp::PathSibling => first,
        PathOp::PathOfPackage => packages::package_folder(&first),
        PathOp::PathExtension if let Some(name) = file_name(&first) => {
            Value::str(split_extension(name).1)
        }
        PathOp::PathSplitExtension if let Some(path) = first.as_str() => {
            let (stem, extension) = split_extension(path);
            Value::tuple([Value::str(stem), Value::str(extension)])
        }
        PathOp::PathExtension | PathOp::PathSplitExtension => {
            let extension = pieces::piece(cx, &first, "extension");
            let bare_name = Known { absent: Chars::of("/\\"), ..Known::default() };
            let extension = values::knowing(&extension, &bare_name);
            if builtin == PathOp::PathSplitExtension {
                Value::tuple([first, extension])
            } else {
                extension
            }
        }
        PathOp::PathSplit => Value::tuple([
            path_builtin(cx, PathOp::PathParent, args, span)?,
            clearing::cleared(cx, &first, Clears::Folders, span),
        ]),
        PathOp::PathParts => {
            let segments = pieces::split_text(cx, &first, &Value::str("/"));
            cx.list(segments)
        }
        PathOp::PathRelative => {
            let target = if cx.lang().relative_path_first { first } else { second };
            let known = Known::described(Traits::FROM_ROOT | Traits::NORMALISED);
            let derived =
                |input: Rc<Input>| cx.derive(&input, Link::Path, "relative").knowing(&known).into();
            let relative = Value::any_of(target.inputs().into_iter().map(derived));
            if relative.is_tainted() { relative } else { Value::unknown() }
        }
        PathOp::PathCommon => {
            let path = cx.any_element(&args.at(0)).content();
            let tainted =
                Value::any_of(path.alternatives().filter(|path| path.is_tainted()).cloned());
            cx.instance_of("os:CommonPath()", Some(tainted), span)
        }
        PathOp::PathAssertInside => {
            let inside = guards::inside_root(cx, &first, span);
            cx.assume(&inside);
            cx.refreshed(first)
        }
        PathOp::PathExists => {
            let missing =
                cx.facts_by(&first, |input| match cx.known(input).has(Traits::CONTAINED) {
                    true => Known::described(Traits::CONFINED_IF_THERE),
                    false => Known::default(),
                });
            match missing.is_empty() {
                true => values::from_origin(Origin::File(first.sketch())),
                false => Value::test(PathFacts::default(), missing),
            }
        }
        PathOp::PathIsInside => guards::shows(guards::inside_root(cx, &first, span)),
        PathOp::PathIsAbsolute => match first.sketch().chars().next() {
            Some('/') if matches!(first, Value::Str(_) | Value::Text(_)) => Value::Bool(true),
            _ => Value::test(
                guards::facts_for_start(&first, &Known::described(Traits::NO_LEADING_DASH)),
                guards::facts_for_start(&first, &Known::with(Traits::RELATIVE, span)),
            ),
        },
        PathOp::PathIsLocal => {
            let local = Known::with(Traits::NO_PARENT | Traits::RELATIVE, span);
            guards::shows(cx.facts_for(&first, &local))
        }
    })
}

/// The last step of a path that holds no input, where that is known.
fn file_name(path: &Value) -> Option<&str> {
    match path.parts() {
        [Value::Str(whole)] => whole.rsplit('/').next(),
        [.., Value::Str(end)] if !path.is_tainted() => Some(end.rsplit_once('/')?.1),
        _ => None,
    }
}

fn split_extension(path: &str) -> (&str, &str) {
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    path.split_at(path.rfind('.').filter(|dot| *dot > name).unwrap_or(path.len()))
}

/// That step, without the ending that the call leaves off.
pub fn constant_name(cx: &Cx, path: &Value, call: &Call) -> Option<Value> {
    let path = path.content();
    let name = file_name(&path)?;
    Some(Value::str(match call.args.at(1).as_str() {
        Some(ending) => name.strip_suffix(ending).unwrap_or(name),
        None if cx.name_of(call.callee) == "stem" => split_extension(name).0,
        None => name,
    }))
}

/// `restarts` when an absolute part replaces what came before, as in `os.path.join`.
/// Otherwise the result is normalised, as in `path.join`.
pub fn join_paths(cx: &mut Cx, parts: &[Value], restarts: bool, span: Span) -> Value {
    let mut pieces = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let part = part.content();
        let traits = match (at, restarts) {
            (0, true) => None,
            (0, false) => Some(Traits::NORMALISED),
            (_, true) if part.parts().first().is_none_or(Value::is_constant) => None,
            (_, true) => Some(Traits::MAY_RESTART),
            (_, false) => Some(Traits::NORMALISED | Traits::ANCHORED),
        };
        pieces.extend((at > 0).then(|| Value::str("/")));
        pieces.push(traits.filter(|_| part.is_tainted()).map_or(part.clone(), |traits| {
            respelled(cx, &part, if at == 0 { "normal" } else { "joined" }, traits, span)
        }));
    }
    Value::concat(pieces)
}

/// Normalising `"/" + name` leaves no `..`. The slash becomes part of the input, since it is no
/// base: the result is any absolute path until it is put under one.
fn from_top(cx: &mut Cx, path: &Value, span: Span) -> Option<Value> {
    let [Value::Str(start), Value::Input(name)] = path.parts() else { return None };
    let known = cx.known(name);
    let is_held = known.traits.intersects(Traits::RELATIVE | Traits::CONTAINED | Traits::CONSTANT);
    if is_held || known.absent.has('/') || !start.chars().all(|c| c == '/') {
        return None;
    }
    let traits =
        Traits::NORMALISED | Traits::NO_PARENT | Traits::LEADING_SLASH | Traits::NO_LEADING_DASH;
    let rooted = cx.derive(name, Link::Path, "rooted").knowing(&Known::with(traits, span));
    Some(rooted.passing(span, "normalised as an absolute path").into())
}

fn respelled(cx: &mut Cx, path: &Value, key: &str, traits: Traits, span: Span) -> Value {
    let note = match key {
        "joined" => "joined to a base path",
        "real" => "symbolic links resolved",
        "parent" => "its parent folder taken",
        _ => "normalised as a path",
    };
    path.map(|path| match path {
        Value::Unknown(unknown) => Unknown { sort: Sort::Path, ..Unknown::clone(unknown) }.into(),
        path => path.map_inputs(&mut |input| match input.node.link() {
            Some(Link::Path) if input.known.has(traits) && matches!(key, "normal" | "absolute") => {
                Value::Input(input.clone())
            }
            // Checks pass both ways between spellings, so one node serves them all.
            Some(Link::Path) if matches!(key, "normal" | "absolute") => {
                let traits = traits | input.known.traits & Traits::MAY_RESTART;
                let known = Link::Path.down(&cx.known(input)).and(&Known::described(traits));
                Input { known, ..Input::clone(input) }.passing(span, note).into()
            }
            _ => {
                let derived = cx.derive(input, Link::Path, key);
                derived.knowing(&Known::described(traits)).passing(span, note).into()
            }
        }),
    })
}
