//! The word classes of `rules/text/phrases.toml`, which are known by a shape of several words.

use std::collections::BTreeMap;

use super::lexicon::{Class, Lexicon, Tag};
use super::pattern::{Index, Pattern};
use super::tagging::Sentence;

pub struct Phrases {
    shapes: Vec<(Class, Pattern)>,
    index: Index,
}

pub fn parse(source: &str, lexicon: &mut Lexicon) -> Result<Vec<(Class, Pattern)>, String> {
    let classes: BTreeMap<String, Vec<String>> =
        toml::from_str(source).map_err(|error| error.to_string())?;
    let mut shapes = Vec::new();
    for (name, sources) in &classes {
        let class = lexicon.define(name, "");
        for source in sources {
            shapes.push((class, Pattern::shape(source, lexicon)?));
        }
    }
    Ok(shapes)
}

impl Phrases {
    /// The lexicon must have all its classes by now.
    pub fn new(shapes: Vec<(Class, Pattern)>, lexicon: &Lexicon) -> Self {
        Self { index: Index::new(shapes.iter().map(|(_, shape)| shape), lexicon), shapes }
    }

    pub fn tag(&self, sentence: &mut Sentence) {
        let mut found = Vec::new();
        for number in self.index.candidates(sentence) {
            let (class, shape) = &self.shapes[number];
            found.extend(shape.spans(sentence).into_iter().map(|words| Tag {
                class: *class,
                start: words.start,
                end: words.end,
                uninflected: true,
            }));
        }
        sentence.tags.append(&mut found);
        sentence.tags.sort_by_key(|tag| tag.start);
    }
}
