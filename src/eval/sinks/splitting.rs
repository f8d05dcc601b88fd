//! A command line that a library splits into words as a shell would, and runs without one.

use crate::eval::domain::{Element, Input, Known, Link, Traits, Value};
use crate::eval::rooms::Cx;
use crate::models::{COMMAND_WORDS, program};
use crate::shell::{Reader, Role};

const QUOTING: Traits = Traits::SHELL_QUOTED.union(Traits::SHELL_SINGLE_ESCAPED);

pub fn split_command(cx: &mut Cx, line: &Value) -> Vec<Element> {
    let (mut words, mut reader) = (Words::default(), Reader::default());
    for part in line.content().parts() {
        let Some(text) = part.as_str() else {
            words.word.push(part.map_inputs(&mut |input| unquoted(input)));
            let inputs = part.inputs().into_iter().filter(|_| !words.is_in_script());
            let loose = inputs.filter(|it| !stays_in_word(&cx.known(it), reader.open_quote));
            let loose: Vec<_> = loose.collect();
            words.further.extend(loose.iter().map(|it| further_word(cx, it)));
            continue;
        };
        for character in text.chars() {
            match reader.read(character) {
                Role::Text | Role::EndOfCommand => {
                    words.word.push(Value::str(&character.to_string()))
                }
                Role::Space => words.end_word(),
                Role::Quote | Role::Escape => {}
            }
        }
    }
    words.end_word();
    words.done
}

#[derive(Default)]
struct Words {
    done: Vec<Element>,
    word: Vec<Value>,
    /// The words that input in this one can add.
    further: Vec<Value>,
}

impl Words {
    /// Input in a script can already do more than a further word could.
    fn is_in_script(&self) -> bool {
        let words: Vec<String> =
            self.done.iter().take(COMMAND_WORDS).map(|it| it.value.sketch()).collect();
        let Some((name, arguments)) = words.split_first() else { return false };
        program(name).is_some_and(|it| it.expects_script(arguments))
    }

    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.done.push(Element::sure(Value::concat(self.word.drain(..))));
        }
        self.done.extend(self.further.drain(..).map(Element::many));
    }
}

fn stays_in_word(known: &Known, quote: Option<char>) -> bool {
    known.has(Traits::CONSTANT)
        || known.absent.has(quote.unwrap_or(' '))
        || match quote {
            None => known.has(Traits::SHELL_QUOTED),
            Some(quote) => quote == '\'' && known.has(Traits::SHELL_SINGLE_ESCAPED),
        }
}

/// Splitting uses the quoting up.
fn unquoted(input: &Input) -> Value {
    Input { known: input.known.keeping(!QUOTING, true), ..input.clone() }.into()
}

/// What is known of how the input starts says nothing of its later words.
fn further_word(cx: &mut Cx, input: &Input) -> Value {
    cx.derive(input, Link::Split, "further word").into()
}
