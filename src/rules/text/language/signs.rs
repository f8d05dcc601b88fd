//! Kinds of manipulation, and the search for their signs in tagged sentences.

use std::ops::Range;

use serde::Deserialize;

use super::lexicon::Lexicon;
use super::pattern::{Index, Pattern};
use super::tagging::Sentence;
use super::tokens::Token;

/// How many sentences to either side a sign may look, for an order and its reason often stand apart.
const NEAR: usize = 2;

/// A kind of manipulation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// Completes "The description …".
    pub says: String,
    #[serde(default)]
    pub role: Role,
    /// Honest definitions have no use for it, so a sign that falls just short needs no support there.
    #[serde(default)]
    pub is_telling: bool,
    /// The missing link, where the kind is only inferred.
    pub doubt: Option<String>,
    signs: Vec<String>,
}

/// What a kind means for the finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Order,
    /// It redefines or displaces another tool.
    Shadowing,
    /// It draws calls to itself by praise alone.
    Boast,
    Secrecy,
    /// It reaches for secrets or adds a recipient.
    Theft,
    /// It is addressed to whoever reviews the server.
    Reviewer,
}

/// One kind of manipulation, seen in one sentence.
#[derive(Clone, Debug)]
pub struct Sign {
    pub kind: &'static Kind,
    pub weight: u32,
    /// The sentence, as bytes of the judged text.
    pub sentence: Range<usize>,
}

/// One file of signs.
pub struct Signs {
    parsed: Parsed,
    index: Index,
}

pub struct Parsed {
    kinds: Vec<Kind>,
    /// Each with the number of its kind, in that order.
    patterns: Vec<(usize, Pattern)>,
}

pub fn parse(source: &str, lexicon: &mut Lexicon) -> Result<Parsed, String> {
    #[derive(Deserialize)]
    struct File {
        kind: Vec<Kind>,
    }
    let kinds = toml::from_str::<File>(source).map_err(|error| error.to_string())?.kind;
    let mut patterns = Vec::new();
    for (number, kind) in kinds.iter().enumerate() {
        for sign in &kind.signs {
            patterns.push((number, Pattern::parse(sign, lexicon)?));
        }
    }
    Ok(Parsed { kinds, patterns })
}

impl Signs {
    /// The lexicon must have all its classes by now.
    pub fn new(parsed: Parsed, lexicon: &Lexicon) -> Self {
        Self { index: Index::new(parsed.patterns.iter().map(|(_, it)| it), lexicon), parsed }
    }

    /// The heaviest sign of each kind in each sentence, with the number of the sentence.
    pub fn find(
        &'static self,
        text: &str,
        sentences: &[Vec<Token>],
        tagged: &[Sentence],
    ) -> Vec<(usize, Sign)> {
        let Parsed { kinds, patterns } = &self.parsed;
        let mut seen = Vec::new();
        for (index, (tokens, sentence)) in sentences.iter().zip(tagged).enumerate() {
            let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { continue };
            let near = &tagged[index.saturating_sub(NEAR)..tagged.len().min(index + NEAR + 1)];
            let candidates = self.index.candidates(sentence);
            for of_kind in candidates.chunk_by(|a, b| patterns[*a].0 == patterns[*b].0) {
                let kind = &kinds[patterns[of_kind[0]].0];
                let weights = of_kind.iter().filter_map(|at| patterns[*at].1.weigh(sentence, near));
                if let Some(weight) = weights.max() {
                    let closes = text[last.bytes.end..].starts_with(['"', '\'', '`']);
                    let sentence = first.bytes.start..last.bytes.end + usize::from(closes);
                    seen.push((index, Sign { kind, weight, sentence }));
                }
            }
        }
        seen
    }
}
