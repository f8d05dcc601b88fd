//! What is known about libraries. The knowledge is data, in `rules/libraries/`.

mod api;
mod model;
mod selector;

use include_dir::{Dir, include_dir};

pub use api::{ApiId, Apis};
use model::ModelFile;
pub use model::{Builtin, Clears, Family, Gives, Handles, Model, Register, SinkKind, Takes};
pub use selector::{Head, Selector};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules/libraries");

/// Library models that a user adds to the embedded ones.
#[derive(Debug, Default)]
pub struct ExtraModels(Vec<ModelFile>);

impl ExtraModels {
    /// Takes the text of a file in the format of `rules/libraries/`.
    pub fn add(&mut self, text: &str) -> Result<(), toml::de::Error> {
        self.0.push(toml::from_str(text)?);
        Ok(())
    }
}

/// The models of one language. Only languages that the target uses are parsed.
pub fn models(family: Family, extra: &ExtraModels) -> Vec<Model> {
    let own =
        extra.0.iter().filter(|file| file.language == family).flat_map(|file| file.models.clone());
    let embedded =
        embedded(family).flat_map(|file| file.expect("embedded models are tested").models);
    own.chain(embedded).collect()
}

fn embedded(family: Family) -> impl Iterator<Item = Result<ModelFile, toml::de::Error>> {
    let files = EMBEDDED.get_dir(family.folder()).into_iter().flat_map(Dir::files);
    files.map(|file| toml::from_str(file.contents_utf8().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_models_load_under_their_language() {
        for family in Family::ALL {
            let files: Vec<_> = embedded(family).map(Result::unwrap).collect();
            assert!(!files.is_empty());
            assert!(files.iter().all(|file| file.language == family));
        }
    }

    #[test]
    fn a_model_with_an_unknown_key_or_a_bad_path_is_refused() {
        let add =
            |row: &str| ExtraModels::default().add(&format!("language = 'go'\nmodels = [{row}]"));
        assert!(add("{ api = 'os:Open', sink = 'read', at = '0' }").is_ok());
        assert!(add("{ api = 'os:Open', snik = 'read' }").is_err());
        assert!(add("{ api = 'os.Open', sink = 'read' }").is_err());
        assert!(add("{ api = 'os:{Open', sink = 'read' }").is_err());
    }
}
