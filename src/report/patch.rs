//! Every patch as one diff for `git apply`, which skips the remarks before it. With none it is empty.

use indexmap::IndexMap;

use super::words;
use crate::review::{Combined, Review};

const LEFT_OUT: &str = "Left out, since it overlaps another patch. Review again after this one.";

pub fn all(review: &Review) -> String {
    let (mut combined, mut ids) = (Combined::default(), IndexMap::<_, Vec<_>>::new());
    for finding in review.findings.iter().chain(&review.known) {
        let Some(patch) = &finding.patch else { continue };
        let what = if combined.add(patch) { &*patch.summary } else { LEFT_OUT };
        ids.entry((&finding.rule, what)).or_default().push(&*finding.id);
    }
    let remark = |((rule, what), ids): (&(&String, &str), &Vec<&str>)| {
        super::defuse(&format!("# {} {rule}: {}\n", ids.join(", "), words::sentence(what)))
    };
    let remarks: String = ids.iter().map(remark).collect();
    if remarks.is_empty() {
        return String::new();
    }
    let diffs: String = combined.diffs().map(|diff| diff.unified(true)).collect();
    format!(
        "# Apply with `git apply` in the reviewed folder, then run its tests.\n{remarks}\n{diffs}"
    )
}
