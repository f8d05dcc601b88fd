//! Keeps the libraries inside a large bundle from taking up the review. Each of their callbacks is in
//! the file of the registrations, so none can be passed over for being far from them.

use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::source::Span;

/// Whether a function that start-up left behind is still looked at. The first that is not is a gap.
pub fn has_room_for(cx: &mut Cx, function: Span) -> bool {
    if !is_in_library(cx, function) {
        return true;
    }
    cx.host.registry.bundled_functions += 1;
    if cx.host.registry.bundled_functions == limits::BUNDLED_FUNCTIONS {
        cx.omissions_mut().partial.push(function);
    }
    cx.host.registry.bundled_functions < limits::BUNDLED_FUNCTIONS
}

/// A bundler puts the program's own code after that of the libraries which it imports.
pub fn is_in_library(cx: &Cx, function: Span) -> bool {
    let length = cx.program().sources[function.file].text.len();
    length > limits::LARGE_FILE
        && (function.start as usize) < length.saturating_sub(limits::BUNDLE_OWN_BYTES)
        && !cx.host.registry.commands.contains(&function)
        && !cx.holds_site(function)
}
