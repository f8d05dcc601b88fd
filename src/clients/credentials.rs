//! The credentials that are written out in an entry.

use std::ops::Range;

use super::document::{Node, Value};
use super::word::Word;
use crate::secrets::{self, Certainty};

pub struct Credential {
    /// The variable, option or header that it is given to. It may be empty.
    pub name: String,
    pub value: String,
    pub kind: &'static str,
    pub certainty: Certainty,
    pub bytes: Range<usize>,
}

pub fn written_in(entry: &Node) -> Vec<Credential> {
    let mut found = Vec::new();
    visit("", entry, &mut found);
    found
}

/// Whether a header of a request carries one, written out or not.
pub fn is_header(name: &str, value: &str) -> bool {
    secrets::is_credential_name(&name.trim().replace('-', "_"))
        || value.contains("Bearer ")
        || !secrets::find(value).is_empty()
}

fn visit(name: &str, node: &Node, found: &mut Vec<Credential>) {
    match &node.value {
        Value::Nothing => {}
        Value::Map(fields) => fields.iter().for_each(|(name, it)| visit(name, it, found)),
        Value::List(items) => {
            let mut flag = "";
            for item in items {
                visit(flag, item, found);
                flag =
                    item.text().filter(|it| it.starts_with('-') && !it.contains('=')).unwrap_or("");
            }
        }
        Value::Text(text) => {
            let assignment = text.split_once('=').filter(|(name, _)| {
                !name.is_empty()
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            });
            let is_named = secrets::is_credential_name(&name.replace('-', "_"));
            let (name, text) = assignment.filter(|_| !is_named).unwrap_or((name, text));
            found.extend(in_value(name, text, &node.bytes));
        }
    }
}

fn in_value(name: &str, value: &str, bytes: &Range<usize>) -> Option<Credential> {
    let line = format!("{}=\"{value}\"", name.trim_start_matches('-').replace('-', "_"));
    let is_real = |it: &secrets::Secret| {
        !matches!(it.certainty, Certainty::Placeholder | Certainty::Companion)
            && Word::default().with(&line[it.bytes.clone()]).is_known
    };
    let secret = secrets::find(&line).into_iter().find(is_real)?;
    let (value, kind, certainty) = (line[secret.bytes].to_owned(), secret.kind, secret.certainty);
    Some(Credential { name: name.into(), value, kind, certainty, bytes: bytes.clone() })
}
