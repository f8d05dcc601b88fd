//! Labelled `break` and `continue`. The IR's jumps leave only the innermost loop or `switch`, so
//! one that goes further sets a flag, which is tested after each construct on its way.

use std::collections::BTreeSet;

use super::build::{assign, at, declare, variable, when};
use super::context::{Context, Lowering};
use crate::ir::{Block, ExprKind, Name, Pattern, Stmt};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Loop,
    Switch,
    /// Any other statement with a label.
    Labelled,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    Break,
    Continue,
}

#[derive(Default)]
pub struct Jumps {
    open: Vec<Open>,
    /// The labels of the construct that is about to be opened.
    pub labels: Vec<Name>,
}

struct Open {
    construct: Construct,
    labels: Vec<Name>,
    /// The jumps that pass through it, each with the depth of its target.
    passing: BTreeSet<(usize, Jump)>,
}

impl Jump {
    fn statement(self) -> Stmt {
        if self == Self::Break { Stmt::Break } else { Stmt::Continue }
    }

    fn flag(self, depth: usize) -> Name {
        format!("%{}{depth}", if self == Self::Break { "break" } else { "continue" }).into()
    }
}

impl<'t> Context<'t> {
    /// Returns whether the jump breaks out of the innermost construct.
    pub fn jump(&mut self, jump: Jump, node: Node<'t>, out: &mut Block) -> bool {
        let label = node.first().present().map(|label| self.name(label));
        let open = &mut self.jumps.open;
        let target = open.iter().rposition(|it| match (&label, jump) {
            (Some(label), _) => it.labels.contains(label),
            (None, Jump::Break) => it.construct != Construct::Labelled,
            (None, Jump::Continue) => it.construct == Construct::Loop,
        });
        let is_in_the_way = |it: &Open| jump == Jump::Break || it.construct == Construct::Loop;
        let far = target.filter(|depth| open[depth + 1..].iter().any(is_in_the_way));
        let Some((depth, innermost)) = far.zip(open.last_mut()) else {
            out.push(jump.statement());
            return jump == Jump::Break;
        };
        innermost.passing.insert((depth, jump));
        let (flag, span) = (Pattern::Name(jump.flag(depth)), node.span());
        out.extend([Stmt::Expr(assign(flag, at(span, ExprKind::Bool(true)), span)), Stmt::Break]);
        true
    }
}

/// Lowers a construct that jumps can leave. Returns whether one goes on to the next construct out.
pub fn target<'t, L: Lowering<'t>>(
    lowering: &mut L,
    (construct, node): (Construct, Node<'t>),
    out: &mut Block,
    lower: impl FnOnce(&mut L) -> Block,
) -> bool {
    let jumps = &mut lowering.context().jumps;
    let labels = std::mem::take(&mut jumps.labels);
    jumps.open.push(Open { construct, labels, passing: BTreeSet::new() });
    let mut block = lower(lowering);
    let passing = lowering.context().jumps.open.pop().map(|it| it.passing).unwrap_or_default();
    for &(depth, jump) in &passing {
        // Each test costs a step, since deep nesting would otherwise make their number quadratic.
        lowering.nested(node, |this| {
            let (open, flag, span) =
                (&mut this.context().jumps.open, jump.flag(depth), node.span());
            let has_arrived = depth + 1 == open.len();
            if has_arrived {
                out.push(declare(flag.clone(), at(span, ExprKind::Bool(false))));
            } else if let Some(outer) = open.last_mut() {
                outer.passing.insert((depth, jump));
            }
            let onward = if has_arrived { jump.statement() } else { Stmt::Break };
            block.push(when(variable(&flag, span), vec![onward]));
        });
    }
    out.append(&mut block);
    !passing.is_empty()
}
