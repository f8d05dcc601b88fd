//! Input that starts a word of a command line, where the program may read it as an option.

use super::Judgement;
use crate::eval::domain::{Known, Occurrence, Traits};
use crate::facts::{Origin, Text};
use crate::models::{program, program_name};

/// What stands before the word.
#[derive(Clone, Copy)]
pub enum Before<'w> {
    /// `--`, or an option that is added together with it and so has it for its value.
    NoOptions,
    /// These arguments, the last of which is an option.
    Option(&'w [String]),
    Other,
}

pub fn as_option(
    name: &str,
    before: Before,
    place: &Occurrence,
    known: &Known,
) -> Option<Judgement> {
    let about = program(name);
    let dangerous = about.filter(|about| about.has_dangerous_options);

    let open = match before {
        Before::NoOptions => return None,
        _ if about.is_some_and(|about| about.is_harmless) => return None,
        Before::Option(arguments) => match (about?.takes_value(arguments), arguments.last()?) {
            (Some(false), _) => Judgement::default(),
            (None, option) if dangerous.is_some() && !is_named_for(option, place) => {
                Judgement::unlikely(format!(
                    "whether `{option}` takes it as its value is not known"
                ))
            }
            _ => return None,
        },
        Before::Other => Judgement::default(),
    };
    let judgement = if known.has(Traits::NO_LEADING_DASH) {
        Judgement::safe("it cannot start with a dash")
    } else if dangerous.is_some() {
        open
    } else {
        Judgement::unlikely("whether the program has an option that does harm is not known")
    };
    let program = Some(program_name(name)).filter(|it| !it.contains(Text::HOLE) && !it.is_empty());
    Some(Judgement { program: program.map(str::to_owned), ..judgement })
}

/// An author who puts `region` after `--region` knows that the option takes a value.
fn is_named_for(option: &str, place: &Occurrence) -> bool {
    let Origin::Argument(path) = &place.input.node.origin else { return false };
    let path = path.to_lowercase();
    option.to_lowercase().split(['-', '_']).any(|word| word.len() > 1 && path.contains(word))
}
