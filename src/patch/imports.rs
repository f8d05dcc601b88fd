//! Keeps a file's imports in step with a patch.

use super::call::Call;
use super::code::{Code, name, string};
use super::index::Bound;
use super::{after, before, replace};
use crate::finding::Edit;
use crate::ir::{Binding, Expr, ExprKind, Stmt};
use crate::source::Span;

impl<'p> Code<'p> {
    /// Makes `local` mean `module`, or its member of that name, in all of the file. In JavaScript
    /// and Go, a member is not supported.
    pub fn import(&self, module: &str, local: &'static str, edits: &mut Vec<Edit>) -> Option<()> {
        let is_member = module.rsplit('/').next() != Some(local);
        if self.index.names.contains(local) {
            let variable = self.index.global(local).filter(|it| !it.is_rewritten)?;
            let is_it = match variable.bound {
                Bound::Import(import, binding) => {
                    let member = match binding {
                        Binding::Member { member, .. } if &**member != "default" => Some(&**member),
                        _ => None,
                    };
                    let from = import.specifier.trim_start_matches("node:");
                    (from == module || from.strip_suffix(".path") == Some(module))
                        && member == is_member.then_some(local)
                }
                Bound::Value(value) => self.library_name(value).as_deref() == Some(module),
                _ => false,
            };
            return (is_it && !self.index.is_shadowed(local)).then_some(());
        }
        let first = self.module.body.iter().find_map(|statement| match statement {
            Stmt::Import(import) if &*import.specifier != "__future__" => Some(import.span),
            _ => None,
        })?;
        let lead = self.between(self.lines_of(first).start, first.start);
        let line = match lead {
            "import " if self.is_go() => format!("\"{module}\"\nimport "),
            _ if self.is_go() && lead.trim().is_empty() => format!("\"{module}\"\n{lead}"),
            "" if self.is_python() && is_member => format!("from {module} import {local}\n"),
            "" if self.is_python() => format!("import {module}\n"),
            "" => {
                format!("import * as {local} from {};\n", self.literal(&format!("node:{module}")))
            }
            _ => return None,
        };
        edits.push(before(first, line));
        Some(())
    }

    /// Has a JavaScript callee name `to`, which comes from the same module as what it names now.
    pub fn switch_function(&self, callee: &'p Expr, to: &'static str) -> Option<Vec<Edit>> {
        if let ExprKind::Member(_, from) = &callee.kind {
            let start = callee.span.end.checked_sub(from.len() as u32)?;
            return Some(vec![replace(Span { start, ..callee.span }, to)]);
        }
        let (from, variable) = (name(callee)?, self.index.variable(callee)?);
        let mut edits = vec![replace(callee.span, to)];
        let mention = match variable.bound {
            Bound::Import(import, Binding::Member { member, .. }) if &**member == from => {
                self.sole_mention(from, import.span)?
            }
            Bound::Field { key, .. } if string(key) == Some(from) => {
                let rest = self.text.get(key.span.end as usize..)?.trim_start();
                rest.starts_with([',', '}']).then_some(key.span)?
            }
            _ => return None,
        };
        if self.index.names.contains(to) {
            let is_sibling = match (self.index.visible(to, callee)?.bound, variable.bound) {
                (Bound::Import(new, Binding::Member { member, .. }), Bound::Import(old, _)) => {
                    new.specifier == old.specifier && &**member == to
                }
                (Bound::Field { key, of: Some(new) }, Bound::Field { of: Some(old), .. }) => {
                    new.span == old.span && string(key) == Some(to)
                }
                _ => false,
            };
            return is_sibling.then_some(edits);
        }
        edits.push(match variable.reads {
            1 => replace(mention, to),
            _ => after(mention, format!(", {to}")),
        });
        Some(edits)
    }

    /// The same for a variable that holds `promisify(f)`.
    pub fn switch_promisified(
        &self,
        callee: &'p Expr,
        wrapping: &Call<'p>,
        to: &'static str,
    ) -> Option<Vec<Edit>> {
        let (from, wrapped) = (name(callee)?, wrapping.positional(0)?);
        let mut edits = self.switch_function(wrapped, to)?;
        if self.index.variable(callee)?.reads == 1 {
            return Some(edits);
        }
        // Other calls still need the old function, so the new one is declared beside it.
        let alias = format!("{to}Async");
        let line = self.lines_of(wrapping.span);
        let lead = self.between(line.start, wrapping.span.start);
        let end = self.between(wrapping.span.end, line.end);
        let words: Vec<_> = lead.split_whitespace().collect();
        if words != ["const", from, "="] && words != ["export", "const", from, "="]
            || !matches!(end, "" | ";")
            || self.index.names.contains(&*alias)
        {
            return None;
        }
        let renaming = edits.remove(0);
        for edit in edits.iter_mut().filter(|edit| edit.span.start < edit.span.end) {
            *edit = after(edit.span, format!(", {to}"));
        }
        let indent = &lead[..lead.len() - lead.trim_start().len()];
        let (head, tail) = (
            self.between(wrapping.span.start, renaming.span.start),
            self.between(renaming.span.end, wrapping.span.end),
        );
        edits.push(after(line, format!("\n{indent}const {alias} = {head}{to}{tail}{end}")));
        edits.push(replace(callee.span, alias));
        Some(edits)
    }

    /// Call this last, when `edits` replace `old`. Go refuses to compile an import that is not
    /// used, and `fmt.Sprintf` may have been the only use of its package.
    pub fn settle_fmt(&self, old: &'p Expr, edits: &mut Vec<Edit>) -> Option<()> {
        if !self.is_go() {
            return Some(());
        }
        let is_inside = |it: &Expr| old.span.start <= it.span.start && it.span.end <= old.span.end;
        let lost = self.index.exprs.iter().filter(|it| is_inside(it) && name(it) == Some("fmt"));
        let lost: Vec<Span> = lost.map(|it| it.span).collect();
        if edits.iter().any(|edit| edit.text.contains("fmt.Sprint(")) {
            // It may take the place of a use, but not lean on one that another patch removes.
            return (!lost.is_empty()).then_some(());
        }
        let Some(variable) = self.index.global("fmt").filter(|_| !lost.is_empty()) else {
            return Some(());
        };
        let Bound::Import(import, _) = variable.bound else { return None };
        let mut released = self.released.borrow_mut();
        if lost.len() == variable.reads {
            let line = self.lines_of(import.span);
            matches!(self.source(line).trim(), "\"fmt\"" | "import \"fmt\"").then_some(())?;
            edits.push(replace(Span { end: line.end + 1, ..line }, ""));
        } else if released.iter().filter(|it| !lost.contains(it)).count() + lost.len()
            >= variable.reads
        {
            // Each patch must hold alone and with the others, so one use has to stay.
            return None;
        }
        released.extend(lost);
        Some(())
    }
}
