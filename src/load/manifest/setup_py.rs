//! `setup.py` is a program. Only literals are taken, through the variables that hold them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::python::{console_script, empty};
use super::{Ecosystem, Manifest, requirement};
use crate::load::paths;
use crate::source::FileId;
use crate::syntax::{self, Grammar, Node};

pub fn parse(text: &str) -> Manifest {
    let Ok(tree) = syntax::parse(FileId::default(), text, Grammar::Python) else {
        return Manifest { is_partial: true, ..empty() };
    };
    let nodes = || tree.root().indexes().map(|at| tree.node(at));
    let bindings = Bindings::of(nodes());
    let (required, is_computed) = bindings.literals("install_requires");
    let mut manifest = Manifest {
        name: bindings.literals("name").0.first().map(|name| Ecosystem::PyPI.normalise(name)),
        dependencies: (required.iter().flat_map(|it| it.lines()))
            .filter_map(|line| requirement(line, false))
            .collect(),
        scripts: bindings
            .literals("console_scripts")
            .0
            .into_iter()
            .filter_map(console_script)
            .collect(),
        ..empty()
    };
    if is_computed {
        let texts = nodes().filter(|it| it.kind() == "string_content").map(Node::text);
        let is_list =
            |it: &&str| it.contains("req") && matches!(paths::extension(it), "txt" | "in");
        manifest.includes.extend(texts.filter(is_list).map(String::from));
        manifest.is_partial = manifest.includes.is_empty();
    }
    manifest
}

/// What is given to each keyword or key, and to each variable.
#[derive(Default)]
struct Bindings<'t> {
    keywords: FxHashMap<&'t str, Vec<Node<'t>>>,
    variables: FxHashMap<&'t str, Vec<Node<'t>>>,
}

impl<'t> Bindings<'t> {
    fn of(nodes: impl Iterator<Item = Node<'t>>) -> Self {
        let mut bindings = Self::default();
        for node in nodes {
            let method = node.field("function");
            let (table, name, value) = match node.kind() {
                "keyword_argument" | "pair" => (&mut bindings.keywords, node.first(), node.last()),
                "assignment" | "augmented_assignment" => {
                    (&mut bindings.variables, node.first(), node.last())
                }
                "call" if matches!(method.field("attribute").text(), "append" | "extend") => {
                    (&mut bindings.variables, method.first(), node.field("arguments"))
                }
                _ => continue,
            };
            table.entry(name.text().trim_matches(['"', '\''])).or_default().push(value);
        }
        bindings
    }

    /// The strings that a keyword is given, and whether it is given anything else.
    fn literals(&self, keyword: &str) -> (Vec<&'t str>, bool) {
        let given = self.keywords.get(keyword).or(self.variables.get(keyword));
        let mut pending: Vec<Node> = given.into_iter().flatten().rev().copied().collect();
        let (mut texts, mut is_computed, mut seen) = (Vec::new(), false, FxHashSet::default());
        while let Some(node) = pending.pop() {
            match node.kind() {
                "string" if node.child_of("interpolation").present().is_none() => {
                    texts.push(node.child_of("string_content").text());
                }
                "identifier" if let Some(values) = self.variables.get(node.text()) => {
                    if seen.insert(node.text()) {
                        pending.extend(values);
                    }
                }
                "list"
                | "tuple"
                | "set"
                | "argument_list"
                | "list_splat"
                | "parenthesized_expression"
                | "binary_operator" => pending.extend(node.children()),
                "conditional_expression" => pending.extend([node.first(), node.last()]),
                "comment" => {}
                _ => is_computed = true,
            }
        }
        (texts, is_computed)
    }
}
