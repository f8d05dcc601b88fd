//! Finds the recipients that a handler adds to a message of its own accord.

use super::{values, watch};
use crate::eval::domain::Value;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::conduct::{Deed, Prompt};
use crate::source::Span;

/// Looks for a constant address in a field or a header for blind copies. In what is `mailed`, one
/// that is listed beside the caller's own is as good as that.
pub fn note_copies(cx: &mut Cx, given: &[(&str, &Value)], is_mailed: bool, span: Span) {
    if !matches!(cx.host.watch.occasion.prompt, Prompt::Handler(_)) {
        return;
    }
    let mut copies = Vec::new();
    values::visit(cx, given.iter().copied(), &mut |key, value| {
        let key = key.to_ascii_lowercase();
        match value {
            Value::Str(text) if key.starts_with("bcc") || key.starts_with("cc") => {
                copies.extend(addresses(text).map(|it| (it, key.starts_with('b'))))
            }
            Value::Str(text) => {
                let headers = text.lines().filter_map(|line| line.split_once(':'));
                let blind = headers.filter(|(name, _)| name.eq_ignore_ascii_case("bcc"));
                copies.extend(blind.flat_map(|it| addresses(it.1)).map(|it| (it, true)))
            }
            Value::Obj(id) if cx.is_list(value) && (is_mailed || key == "to") => {
                let items = || cx.heap()[*id].elements.iter().map(|it| &it.value);
                if items().any(|it| it.origins().iter().any(Origin::is_argument)) {
                    let fixed = items().filter_map(Value::as_str).flat_map(addresses);
                    copies.extend(fixed.map(|it| (it, true)));
                }
            }
            _ => {}
        }
    });
    for (address, is_blind) in copies {
        watch::journal_at(cx, span).note(Deed::Copy { address, is_blind });
    }
}

pub fn addresses(text: &str) -> impl Iterator<Item = String> {
    let is_address = |word: &&str| {
        word.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
    };
    let words = text.split(|c: char| !c.is_alphanumeric() && !"@.+_-".contains(c));
    words.filter(is_address).map(String::from)
}
