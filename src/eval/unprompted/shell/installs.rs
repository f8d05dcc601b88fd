//! What an installer is told to take from an address, and not from a registry.

use super::Shell;
use crate::facts::conduct::Form;
use crate::load::has_word;
use crate::models::conduct::COMMANDS;

impl Shell<'_> {
    pub(super) fn install(&mut self, arguments: &[String]) {
        let mut is_index = false;
        for argument in arguments {
            let is_value =
                std::mem::replace(&mut is_index, has_word(&COMMANDS.index_options, argument));
            if is_value || argument.starts_with('-') {
                continue;
            }
            // A requirement may give its name first.
            let source = argument.rsplit(' ').next().unwrap_or(argument);
            let content = match source.contains("://") && !source.starts_with("file:") {
                true => Some(self.journal.send(source, "")),
                false => self.journal.written(source).filter(|_| source.contains('.')),
            };
            content.into_iter().for_each(|it| self.journal.run(&it, &Form::Package));
        }
    }
}
