//! What the review of one version leaves to that of the next, in which most files are the same.

use std::cell::RefCell;

use crate::budget::Account;
use crate::eval::{Evaluation, Extent, Reuse, Traces};
use crate::facts::Analysis;
use crate::link::{Answers, Lowered};
use crate::load::Target;
use crate::source::FileId;

#[derive(Default)]
pub struct Earlier {
    pub target: Target,
    pub lowered: Lowered,
    pub evaluated: Option<(Analysis, Grounds)>,
}

impl Earlier {
    /// Whether a review of this target would only repeat that one.
    pub fn stands_for(&self, target: &Target) -> bool {
        Reuse::from_environment() == Reuse::On && target.repeats(&self.target)
    }
}

/// All that an analysis rests on.
pub struct Grounds {
    files: Vec<FileId>,
    answers: Answers,
    costs: [u64; 2],
    pub is_carried_over: bool,
}

const ACCOUNTS: [Account; 2] = [Account::Evaluation, Account::Ledger];

/// Evaluates a version with its settings open, unless the earlier analysis holds for it too.
/// `unchanged` has the numbers of such files then and now.
pub fn evaluate_after(
    earlier: Option<(Analysis, Grounds)>,
    traces: Option<&RefCell<Traces>>,
    unchanged: &[(FileId, FileId)],
    evaluation: Evaluation,
    extent: Extent,
) -> (Analysis, Grounds) {
    let (program, budget) = (evaluation.program, &evaluation.program.target.budget);
    // Trials need more of an analysis than an earlier version keeps.
    let may_reuse = (evaluation.reuse, evaluation.precedes_trials) == (Reuse::On, false);
    let earlier = earlier.filter(|(_, grounds)| may_reuse && program.gives(&grounds.answers));
    traces.filter(|_| earlier.is_none()).inspect(|it| it.borrow_mut().clear());
    let holds = |(_, grounds): &(Analysis, Grounds)| {
        grounds.files.iter().all(|it| unchanged.binary_search(&(*it, *it)).is_ok())
    };
    if let Some((analysis, grounds)) = earlier.filter(holds) {
        // A version's review must not depend on its neighbours.
        ACCOUNTS.into_iter().zip(grounds.costs).for_each(|(it, cost)| budget.spend(it, cost));
        return (analysis, Grounds { is_carried_over: true, ..grounds });
    }
    let before = ACCOUNTS.map(|it| budget.left(it));
    let (analysis, files) = program.sources.watching(|| match traces.filter(|_| may_reuse) {
        Some(traces) => evaluation.open_after(extent, traces),
        None => evaluation.open(extent),
    });
    let costs = [0, 1].map(|at| before[at] - budget.left(ACCOUNTS[at]));
    (analysis, Grounds { files, answers: program.answers_so_far(), costs, is_carried_over: false })
}
