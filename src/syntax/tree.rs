//! A compact copy of a tree-sitter tree, made in one walk so that the tree can be dropped early
//! and lowering never crosses into C.

use std::sync::OnceLock;

use crate::source::{FileId, Language, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    TypeScript,
    Tsx,
    JavaScript,
    Python,
    Go,
}

impl Grammar {
    pub fn of(language: Language, path: &str) -> Self {
        match language {
            Language::TypeScript if path.ends_with(".tsx") => Self::Tsx,
            Language::TypeScript => Self::TypeScript,
            Language::JavaScript => Self::JavaScript,
            Language::Python => Self::Python,
            Language::Go => Self::Go,
        }
    }

    pub fn language(self) -> tree_sitter::Language {
        match self {
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
        }
        .into()
    }

    fn vocabulary(self) -> &'static Vocabulary {
        static ALL: [OnceLock<Vocabulary>; 5] = [const { OnceLock::new() }; 5];
        ALL[self as usize].get_or_init(|| Vocabulary::new(&self.language()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Named,
    Token,
    Comment,
    Layout,
    Error,
}

/// A grammar's kinds and fields by id. The last two kinds are ours: an error, and an absent node.
struct Vocabulary {
    kinds: Vec<(Box<str>, Role)>,
    fields: Vec<Box<str>>,
}

impl Vocabulary {
    fn new(language: &tree_sitter::Language) -> Self {
        let kind = |id| {
            let name = language.node_kind_for_id(id).unwrap_or_default();
            let role = match name {
                _ if !language.node_kind_is_named(id) => Role::Token,
                "comment" | "html_comment" => Role::Comment,
                "line_continuation" | "hash_bang_line" => Role::Layout,
                _ => Role::Named,
            };
            (name.into(), role)
        };
        let ours = [("ERROR".into(), Role::Error), ("".into(), Role::Token)];
        let field = |id| language.field_name_for_id(id).unwrap_or_default().into();
        Self {
            kinds: (0..language.node_kind_count() as u16).map(kind).chain(ours).collect(),
            fields: (0..=language.field_count() as u16).map(field).collect(),
        }
    }
}

/// A node, stored in pre-order.
#[derive(Debug, PartialEq)]
pub(super) struct Item {
    pub kind: u16,
    pub field: u16,
    pub start: u32,
    pub end: u32,
    /// The index that follows this node's descendants.
    pub after: u32,
}

pub struct Tree<'t> {
    file: FileId,
    text: &'t str,
    vocabulary: &'static Vocabulary,
    pub(super) items: Vec<Item>,
    pub comments: Vec<Span>,
    /// The index of each ERROR node.
    pub errors: Vec<u32>,
    /// Where the parser made up a token.
    pub missing: Vec<Span>,
}

impl<'t> Tree<'t> {
    pub fn copy(parsed: &tree_sitter::Tree, file: FileId, text: &'t str, grammar: Grammar) -> Self {
        let vocabulary = grammar.vocabulary();
        let error_kind = vocabulary.kinds.len() as u16 - 2;
        let mut items = Vec::with_capacity(parsed.root_node().descendant_count() + 1);
        let (mut comments, mut errors, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        let mut ancestors = Vec::new();
        let mut cursor = parsed.walk();
        'walk: loop {
            let node = cursor.node();
            let kind = node.kind_id().min(error_kind);
            let [start, end] =
                [node.start_byte(), node.end_byte()].map(|at| at.min(text.len()) as u32);
            let index = items.len();
            match vocabulary.kinds[kind as usize].1 {
                Role::Comment => comments.push(Span { file, start, end }),
                Role::Layout => {}
                _ if start == end && node.is_missing() => missing.push(Span { file, start, end }),
                role => {
                    if role == Role::Error {
                        errors.push(index as u32);
                    }
                    let field = cursor.field_id().map_or(0, |id| id.get());
                    items.push(Item { kind, field, start, end, after: index as u32 + 1 });
                    if role != Role::Token && cursor.goto_first_child() {
                        ancestors.push(index);
                        continue;
                    }
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = ancestors.pop() else { break 'walk };
                items[parent].after = items.len() as u32;
                cursor.goto_parent();
            }
        }
        let after = items.len() as u32 + 1;
        items.push(Item { kind: error_kind + 1, field: 0, start: 0, end: 0, after });
        Self { file, text, vocabulary, items, comments, errors, missing }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index }
    }

    pub fn size(&self) -> u32 {
        self.items.len() as u32
    }

    /// Whether a token starts here that is not the text of a string or the like.
    pub fn starts_code_token(&self, offset: u32) -> bool {
        let nodes = &self.items[..self.items.len() - 1];
        let last = nodes.partition_point(|item| item.start <= offset).saturating_sub(1);
        let node = self.node(last as u32);
        node.span().start == offset
            && (node.role() == Role::Token || node.kind().ends_with("identifier"))
    }

    /// The places that did not parse.
    pub fn faults(&self) -> impl Iterator<Item = Span> {
        self.errors.iter().map(|&index| self.node(index).span()).chain(self.missing.iter().copied())
    }
}

/// Any child may be absent after a syntax error, so a lookup that fails gives an absent node,
/// which has no kind, text or children.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: u32,
}

impl<'t> Node<'t> {
    fn item(self) -> &'t Item {
        &self.tree.items[self.index as usize]
    }

    fn role(self) -> Role {
        self.tree.vocabulary.kinds[self.item().kind as usize].1
    }

    fn or_absent(self, found: Option<Self>) -> Self {
        found.unwrap_or(self.tree.node(self.tree.size() - 1))
    }

    pub fn kind(self) -> &'t str {
        &self.tree.vocabulary.kinds[self.item().kind as usize].0
    }

    /// The field of its parent that this node fills, if any.
    pub fn field_name(self) -> &'t str {
        &self.tree.vocabulary.fields[self.item().field as usize]
    }

    pub fn present(self) -> Option<Self> {
        (self.index + 1 < self.tree.size()).then_some(self)
    }

    pub fn is_named(self) -> bool {
        self.role() == Role::Named
    }

    pub fn span(self) -> Span {
        Span { file: self.tree.file, start: self.item().start, end: self.item().end }
    }

    /// The text as written, even where the parser was given a repaired one.
    pub fn text(self) -> &'t str {
        self.text_between(self.item().start, self.item().end)
    }

    pub fn text_between(self, start: u32, end: u32) -> &'t str {
        self.tree.text.get(start as usize..end as usize).unwrap_or_default()
    }

    /// The indexes of this node and its descendants.
    pub fn indexes(self) -> std::ops::Range<u32> {
        self.index..self.item().after
    }

    /// Every child, tokens and errors included.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let (mut next, after) = (self.index + 1, self.item().after);
        std::iter::from_fn(move || {
            let child = (next < after).then(|| self.tree.node(next))?;
            next = child.item().after;
            Some(child)
        })
    }

    /// The named children.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.parts().filter(|child| child.is_named())
    }

    pub fn children_and_errors(self) -> impl Iterator<Item = Self> {
        self.parts().filter(|child| child.role() != Role::Token)
    }

    pub fn children_of(self, kind: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.kind() == kind)
    }

    pub fn fields(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.field_name() == name)
    }

    pub fn field(self, name: &str) -> Self {
        let is_it = |child: &Self| child.field_name() == name && child.role() != Role::Error;
        self.or_absent(self.parts().find(is_it))
    }

    pub fn child_of(self, kind: &str) -> Self {
        self.or_absent(self.children_of(kind).next())
    }

    pub fn nth(self, position: usize) -> Self {
        self.or_absent(self.children().nth(position))
    }

    pub fn first(self) -> Self {
        self.nth(0)
    }

    pub fn last(self) -> Self {
        self.or_absent(self.children().last())
    }

    pub fn has_token(self, token: &str) -> bool {
        self.parts().any(|child| child.role() == Role::Token && child.kind() == token)
    }
}
