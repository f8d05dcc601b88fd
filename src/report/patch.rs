//! Every patch as one diff for `git apply`, which skips the remarks before it.

use super::words;
use crate::review::{Combined, Review};

pub fn all(review: &Review) -> String {
    let (mut combined, mut remarks) = (Combined::default(), String::new());
    for finding in review.findings.iter().chain(&review.known) {
        let Some(patch) = &finding.patch else { continue };
        let what = match combined.add(patch) {
            true => &*patch.summary,
            false => "Left out, since it overlaps another patch. Review again after applying this.",
        };
        let remark = format!("# {} {}: {}", finding.id, finding.rule, words::sentence(what));
        remarks += &(super::defuse(&remark) + "\n");
    }
    if remarks.is_empty() {
        return "# No finding has a mechanical patch.\n".into();
    }
    let diffs: String = combined.diffs().map(|diff| diff.unified(true)).collect();
    format!(
        "# Apply with `git apply` in the reviewed folder, then run its tests.\n{remarks}\n{diffs}"
    )
}
