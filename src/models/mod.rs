//! What is known about libraries. The knowledge is data, in `rules/libraries/`.

mod api;
mod builtins;
pub mod conduct;
mod http;
mod model;
mod programs;
mod row;
mod selector;
mod terms;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};

use crate::source::Family;
pub use api::{ApiId, Apis, Interned, Translation};
pub use builtins::{
    Builtin, Collection, Disguise, Facility, FunctionOp, Indirection, Injection, PathOp, Predicate,
    Protocol, SettingOp, TextOp, UrlOp,
};
pub use http::{Check, Flaw, HttpGuard, HttpModel, Role, Style};
use model::ModelFile;
pub use model::{
    BuiltinModel, Clears, Computation, Form, Gives, Handles, Lists, Model, Register, SinkKind,
    SinkModel, Takes,
};
pub use programs::{
    COMMAND_WORDS, Executable, Use, ends_options, is_obeyed_file, is_secret_file, launched_name,
    program, program_name, variable,
};
pub use selector::{Head, Selector};
pub use terms::Term;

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
pub fn models(family: Family, extra: &ExtraModels) -> Cow<'static, [Model]> {
    static BUILT_IN: [OnceLock<Vec<Model>>; 3] = [const { OnceLock::new() }; 3];
    let built_in = BUILT_IN[family as usize].get_or_init(|| {
        embedded(family).flat_map(|file| file.expect("embedded models are tested").models).collect()
    });
    let mut own = extra.0.iter().filter(|file| file.language == family).peekable();
    if own.peek().is_none() {
        return Cow::Borrowed(built_in);
    }
    own.flat_map(|file| &file.models).chain(built_in).cloned().collect()
}

/// The paths under which a function with no model only computes.
pub fn inert_paths(family: Family) -> &'static [String] {
    static PATHS: LazyLock<BTreeMap<Family, Vec<String>>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../rules/inert.toml")).expect("embedded rules are tested")
    });
    PATHS.get(&family).map_or(&[], Vec::as_slice)
}

/// The programs that relay their standard input to the MCP server whose address they are given.
pub fn relay_programs() -> &'static [String] {
    static TABLE: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../rules/relays.toml")).expect("embedded rules are tested")
    });
    TABLE.get("programs").map_or(&[], Vec::as_slice)
}

fn embedded(family: Family) -> impl Iterator<Item = Result<ModelFile, toml::de::Error>> {
    let files =
        EMBEDDED.get_dir(format!("{family:?}").to_lowercase()).into_iter().flat_map(Dir::files);
    files.map(|file| toml::from_str(file.contents_utf8().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_models_load_under_their_language() {
        for family in [Family::JavaScript, Family::Python, Family::Go] {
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
