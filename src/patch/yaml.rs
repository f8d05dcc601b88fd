//! Replaces PyYAML's full loaders with the one that builds only plain data.

use super::call::Call;
use super::code::Code;
use crate::finding::Patch;
use crate::rules::Context;
use crate::source::Span;

/// Signs that the program expects its own objects in YAML.
const CUSTOM_TAGS: [&str; 4] =
    ["add_constructor", "add_multi_constructor", "YAMLObject", "!!python"];

pub fn load_safely(code: &Code, sink: Span, context: &Context) -> Option<Patch> {
    let call = Call::at(code, sink)?;
    let safe = match &*code.library_name(call.callee)? {
        "yaml.load" | "yaml.unsafe_load" => "safe_load",
        "yaml.load_all" | "yaml.unsafe_load_all" => "safe_load_all",
        _ => return None,
    };
    let mut edits = vec![call.rename_method(safe)?];
    call.positional(0)?;
    if let Some(loader) = call.values().nth(1) {
        let is_stock = code.library_name(loader)?.starts_with("yaml.") && call.args.len() == 2;
        edits.push(call.remove(1).filter(|_| is_stock)?);
    }
    let mut files = context.program.sources.iter();
    if files.any(|(_, file)| CUSTOM_TAGS.iter().any(|sign| file.text.contains(sign))) {
        return None;
    }
    Some(Patch { summary: format!("Loads only plain data, with `yaml.{safe}`."), edits })
}
