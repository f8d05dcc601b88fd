//! Reads a shipped document together with the files that its `$ref`s name.

use rustc_hash::FxHashMap;

use super::formats;
use crate::eval::domain::{ObjId, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::load::paths;
use crate::models::Form;
use crate::source::{FileId, Span};

const REFERENCE: &str = "$ref";

#[derive(Default)]
struct Reader {
    documents: FxHashMap<FileId, Value>,
    /// Each object that is a reference, with the file that it is written in.
    references: Vec<(ObjId, FileId)>,
}

/// A reference that leads nowhere stays as it is, and so does one within the first file.
pub fn with_other_files(cx: &mut Cx, root: FileId, span: Span) -> Value {
    let mut reader = Reader::default();
    let document = reader.read(cx, root, span).unwrap_or_else(Value::unknown);
    let (mut links, mut next) = (Vec::new(), 0);
    while let Some(&(object, file)) = reader.references.get(next) {
        next += 1;
        let Some(Value::Str(reference)) = cx.heap().field(object, REFERENCE) else { continue };
        if file != root || !reference.starts_with('#') {
            links.extend(reader.follow(cx, &reference, file, span).map(|it| (object, it)));
        }
    }
    // A reference that names another was found before that one.
    for (object, target) in links.into_iter().rev() {
        cx.heap_mut().edit(object).fields.swap_remove(REFERENCE);
        cx.spread_into(object, &target);
    }
    document
}

impl Reader {
    fn read(&mut self, cx: &mut Cx, file: FileId, span: Span) -> Option<Value> {
        if let Some(known) = self.documents.get(&file) {
            return Some(known.clone());
        }
        let (text, first) = (&cx.document(file).text, cx.heap().next_id());
        if self.documents.len() == limits::SHIPPED_FILES || text.len() > limits::SHIPPED_BYTES.1 {
            return None;
        }
        cx.spend(1, span).ok()?;
        let document = formats::parsed_as(cx, &Value::str(text), Some(Form::Yaml), span);
        let own = cx.heap().since(first).filter(|id| cx.heap()[*id].fields.contains_key(REFERENCE));
        self.references.extend(own.map(|id| (id, file)));
        self.documents.insert(file, document.clone());
        Some(document)
    }

    fn follow(&mut self, cx: &mut Cx, reference: &str, from: FileId, span: Span) -> Option<Value> {
        let (path, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let sources = cx.program().sources;
        let file = match path {
            "" => from,
            _ => {
                let folder = paths::folder(&sources[from].path);
                sources.find(&cx.program().target.layout.join(folder, path)?)?
            }
        };
        let document = self.read(cx, file, span)?;
        Some(pointed_at(cx, document, pointer)).filter(|it| it.as_obj().is_some())
    }
}

/// What a JSON pointer names in a document.
pub fn pointed_at(cx: &mut Cx, document: Value, pointer: &str) -> Value {
    let steps = pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
    steps.fold(document, |owner, step| cx.field(&owner, &step))
}
