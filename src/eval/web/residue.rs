//! What a handler may read or leave in this room's tables.

use super::Web;
use crate::eval::interp::Residue;

impl Web {
    /// Each field is named, so that a new one cannot be forgotten.
    pub fn add_to(&self, residue: &mut Residue) {
        let Self {
            layers,
            roots,
            listeners,
            sdks,
            weaknesses,
            caps,
            declared,
            self_mounting,
            forbids_framing,
            session_generator,
            pruned,
            order,
            seals_state,
            has_gate,
            private_writes,
            redirects_stdout,
            slot_readers,
            // These belong to one run, or to objects, which are compared.
            state: _,
            structs: _,
            // Only start-up and the made-up requests set these.
            demands: _,
            files: _,
            may_read_context: _,
            session_tables: _,
            is_sweeping: _,
            probe: _,
            steering: _,
        } = self;
        let flags = [forbids_framing, seals_state, has_gate, redirects_stdout];
        let sizes = [caps.size(), declared.size(), self_mounting.size()];
        residue.add("web", [(flags, sizes, session_generator.is_some())]);
        residue.add_places("layers", layers.values().flatten().map(|it| it.span));
        residue.add_places("listeners", roots.iter().chain(listeners).map(|it| it.listener.span));
        residue.add_places("sdks", sdks.keys().copied());
        residue.add_places("weaknesses", weaknesses.iter().map(|it| it.1.span));
        residue.add_places("pruned", pruned.iter().copied());
        residue.add_places("shuffled", order.shuffled);
        residue.add_places("private", private_writes.iter().copied());
        for (slot, readers) in slot_readers {
            readers.iter().for_each(|it| residue.add_entry("slots", Some(it.file), (slot, it)));
        }
    }
}
