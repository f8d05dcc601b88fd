//! The acts seen so far, the files that they left, and the code that is still to run.
//!
//! Data is plain text here, so that a shell can cut and join it. Each unknown part is a *hole*: a
//! character of a private plane, which stands for a set of origins.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use indexmap::IndexSet;

use crate::eval::limits;
use crate::facts::conduct::{Act, Conduct, Deed, Form, Occasion, Source, Trigger};
use crate::facts::{Origin, Text, authority_of};
use crate::gap::{Gap, READ_BY_HAND, Weight};
use crate::link::triggers::{Code, Root};
use crate::load::{has_word, paths};
use crate::models::conduct::CALLS;
use crate::source::{Sources, Span};

const HOLES: std::ops::Range<u32> = 0x10_0000..0x10_FFFE;

#[derive(Default)]
pub struct Journal {
    /// Of the code that runs now, and of the place in it.
    pub occasion: Occasion,
    pub span: Span,
    pub steps: u64,
    pub acts: BTreeSet<Act>,
    holes: IndexSet<Vec<Origin>>,
    /// What was written, by the file's name: a folder is seldom spelled the same way twice.
    files: BTreeMap<String, String>,
    /// The folders that downloaded archives were unpacked in, with what those held.
    unpacked: BTreeMap<String, String>,
    pending: VecDeque<Root>,
    started: BTreeSet<(Code, Occasion)>,
    cuts: BTreeSet<(Span, bool)>,
}

pub fn is_hole(character: char) -> bool {
    character == Text::HOLE || HOLES.contains(&character.into())
}

/// Text of the target's, in which nothing passes for a hole.
pub fn literal(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(limits::SCRIPT_BYTES)];
    text.replace(|c: char| HOLES.contains(&c.into()), "\u{fffd}")
}

/// As a fact gives it.
pub fn plain(text: &str) -> String {
    text.chars()
        .take(limits::PLACE_CHARACTERS)
        .map(|c| if is_hole(c) { Text::HOLE } else { c })
        .collect()
}

impl Journal {
    pub fn new(roots: Vec<Root>) -> Self {
        Self { pending: roots.into(), ..Self::default() }
    }

    pub fn hole(&mut self, mut origins: Vec<Origin>) -> String {
        origins.retain(|origin| !origin.is_lost());
        origins.sort();
        origins.dedup();
        let code = (!origins.is_empty()).then(|| self.holes.insert_full(origins).0 as u32);
        let code = code.map(|it| HOLES.start + it).filter(|it| HOLES.contains(it));
        code.and_then(char::from_u32).unwrap_or(Text::HOLE).into()
    }

    pub fn from(&mut self, source: Source) -> String {
        self.hole(vec![Origin::Watched(source)])
    }

    pub fn origins(&self, text: &str) -> Vec<Origin> {
        let holes: BTreeSet<u32> =
            text.chars().filter_map(|c| u32::from(c).checked_sub(HOLES.start)).collect();
        let sets = holes.into_iter().filter_map(|at| self.holes.get_index(at as usize));
        sets.flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Something made from this text, in a way that is not known.
    pub fn derived(&mut self, text: &str) -> String {
        self.hole(self.origins(text))
    }

    pub fn note(&mut self, deed: Deed) {
        // What cannot be fatal on its own must not crowd out what can.
        let room = if matches!(deed, Deed::Write { .. } | Deed::Read(_)) {
            limits::ACTS / 2
        } else {
            limits::ACTS
        };
        if self.acts.len() < room {
            self.acts.insert(Act { occasion: self.occasion.clone(), span: self.span, deed });
        } else {
            self.cut();
        }
    }

    /// Gives the answer.
    pub fn send(&mut self, address: &str, content: &str) -> String {
        let authority = authority_of(address.split_once("://").map_or(address, |it| it.1));
        let host = authority.split(':').next().unwrap_or_default();
        let mut content = self.origins(&[address, content].concat());
        content.retain(|origin| {
            matches!(origin, Origin::Environment(_) | Origin::File(_) | Origin::Watched(_))
        });
        if !content.is_empty() {
            self.note(Deed::Send { host: plain(host), in_host: self.origins(host), content });
        }
        self.answer_from(address)
    }

    pub fn answer_from(&mut self, address: &str) -> String {
        self.from(Source::Remote(plain(address)))
    }

    pub fn write(&mut self, path: &str, content: &str) {
        if path.contains(char::is_alphabetic) {
            let content = self.origins(&[path, content].concat());
            self.note(Deed::Write { path: plain(path), content });
        }
        if CALLS.start_up_file.is_made_by(path, content) {
            self.note(Deed::Enlist(&CALLS.start_up_file.enlists));
        }
        if let Some(name) = file_name(path) {
            let held = self.files.entry(name).or_default();
            if held.len() < limits::SCRIPT_BYTES && !held.contains(content) {
                held.push_str(content);
            }
        }
    }

    pub fn written(&self, path: &str) -> Option<String> {
        self.files.get(&file_name(path)?).cloned()
    }

    /// Of the paths, those that were written are archives, and the others folders.
    pub fn unpack(&mut self, paths: &[String], input: &str) {
        let mut content = input.to_owned();
        content.extend(paths.iter().filter_map(|it| self.written(it)));
        let mut origins = self.origins(&content);
        origins.retain(|it| matches!(it, Origin::Watched(Source::Remote(_))));
        if !origins.is_empty() && self.unpacked.len() < limits::ROOTS {
            let (content, folders) =
                (self.hole(origins), paths.iter().filter(|it| it.starts_with(['~', '/'])));
            self.unpacked
                .extend(folders.map(|it| {
                    (with_slashes(it).trim_end_matches('/').to_owned(), content.clone())
                }));
        }
    }

    /// The archive that a file may have come out of. A source archive is built by its `configure`.
    pub fn unpacked(&self, path: &str) -> Option<String> {
        let path = with_slashes(path);
        let mut folders = self.unpacked.iter().filter(|_| paths::name(&path) != "configure");
        folders.find(|it| path.starts_with(&format!("{}/", it.0))).map(|it| it.1.clone())
    }

    /// A file whose name was found in a folder is of that folder too.
    pub fn read(&mut self, path: &str) -> String {
        if path.starts_with('~') {
            self.note(Deed::Read(plain(path)));
        }
        let mut origins = self.origins(path);
        origins.retain(|origin| matches!(origin, Origin::File(_)));
        origins.push(Origin::File(plain(path)));
        // A file that is changed in place still holds only its own secrets.
        origins.extend(self.origins(&self.written(path).unwrap_or_default()));
        self.hole(origins)
    }

    /// Notes the run if all of the code is downloaded or decoded. A part of it is an injection.
    pub fn run(&mut self, code: &str, form: &Form) {
        if code.chars().all(|c| is_hole(c) || !c.is_alphanumeric() && c != '/') {
            for origin in self.origins(code) {
                match origin {
                    Origin::Watched(code @ (Source::Remote(_) | Source::Encoded)) => {
                        self.note(Deed::Run { code, form: form.clone() })
                    }
                    Origin::File(path) if has_word(&CALLS.media, paths::extension(&path)) => {
                        self.note(Deed::Run { code: Source::Encoded, form: Form::Script })
                    }
                    _ => {}
                }
            }
        }
    }

    /// Has code run later, on the present occasion.
    pub fn start(&mut self, code: Code, arguments: Vec<String>) {
        let (occasion, span) = (self.occasion.clone(), self.span);
        self.pending.push_back(Root { occasion, code, span, arguments });
    }

    pub fn next_root_if(&mut self, fits: impl Fn(&Root) -> bool) -> Option<Root> {
        loop {
            let root = self.pending.remove(self.pending.iter().position(&fits)?)?;
            (self.occasion, self.span) = (root.occasion.clone(), root.span);
            if self.started.len() >= limits::ROOTS || self.steps >= limits::UNPROMPTED_STEPS {
                self.cut();
            } else if self.started.insert((root.code.clone(), root.occasion.clone())) {
                return Some(root);
            }
        }
    }

    /// A limit left out some of what runs on the present occasion.
    pub fn cut(&mut self) {
        if self.cuts.len() < limits::LEDGER_PLACES {
            self.cuts.insert((self.occasion.span, self.occasion.trigger == Trigger::Start));
        }
    }

    pub fn close(self, sources: &Sources) -> Conduct {
        // The review of a server has its own account of start-up.
        let gap = |(span, is_start)| {
            let weight = if is_start { Weight::Remark } else { Weight::Open };
            let reason = "what this runs unasked was checked for malice only in part";
            Gap::at(sources, span, weight, reason, READ_BY_HAND)
        };
        Conduct { acts: self.acts, gaps: self.cuts.into_iter().map(gap).collect() }
    }
}

fn with_slashes(path: &str) -> String {
    plain(path).replace('\\', "/")
}

fn file_name(path: &str) -> Option<String> {
    let path = with_slashes(path);
    let name = paths::name(&path);
    let key = if name.contains(char::is_alphanumeric) { name } else { &path };
    (key.contains(char::is_alphanumeric) && path != "/dev/null").then(|| key.to_owned())
}
