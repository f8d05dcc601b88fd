//! Names a value at a call: `0`, `url`, `1.headers`, `2..`, `self`. Alternatives are split by `|`.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(pub Vec<(Head, Vec<String>)>);

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Position(usize),
    /// The arguments from this position on, as a list.
    From(usize),
    Keyword(String),
    /// What the receiver stands for.
    Receiver,
    /// An argument of the call that made the receiver.
    Constructor(Box<Head>),
    /// The last argument that can be called.
    Callable,
    Last,
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let alternative = |text: &str| {
            if let Some(from) = text.strip_suffix("..") {
                return Some((Head::From(from.parse().ok()?), Vec::new()));
            }
            let mut names = text.split('.');
            let head = match names.next()? {
                "new" => Head::Constructor(Box::new(head(names.next()?)?)),
                name => head(name)?,
            };
            Some((head, names.map(str::to_owned).collect()))
        };
        let all: Option<Vec<_>> = text.split('|').map(alternative).collect();
        all.map(Self).ok_or_else(|| format!("`{text}` is not a selector"))
    }
}

fn head(name: &str) -> Option<Head> {
    Some(match name {
        "" => return None,
        "self" => Head::Receiver,
        "callable" => Head::Callable,
        "last" => Head::Last,
        name => name.parse().map_or_else(|_| Head::Keyword(name.into()), Head::Position),
    })
}
