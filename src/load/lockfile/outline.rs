//! Keys nested by indentation: all the YAML that pnpm and yarn write, and yarn's older syntax.

/// Deeper lines hold nothing that we read.
const MAX_DEPTH: usize = 6;

#[derive(Debug, Default)]
pub struct Node<'t> {
    pub key: &'t str,
    pub value: &'t str,
    pub children: Vec<Node<'t>>,
}

impl<'t> Node<'t> {
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.key == key)
    }

    /// Empty if the key is absent.
    pub fn value_of(&self, key: &str) -> &'t str {
        self.get(key).map_or("", |child| child.value)
    }

    pub fn under(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], |child| &child.children)
    }
}

pub fn parse(text: &str) -> Node<'_> {
    let mut open = vec![(0, Node::default())];
    for line in text.lines() {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let indent = line.len() - line.trim_start().len() + 1;
        close(&mut open, indent);
        if open.len() <= MAX_DEPTH {
            let (key, value) = split(content);
            open.push((
                indent,
                Node { key: unquote(key), value: unquote(value), children: Vec::new() },
            ));
        }
    }
    close(&mut open, 1);
    open.pop().unwrap_or_default().1
}

fn close(open: &mut Vec<(usize, Node)>, indent: usize) {
    while let Some((_, node)) = open.pop_if(|(at, _)| *at >= indent) {
        if let Some((_, parent)) = open.last_mut() {
            parent.children.push(node);
        }
    }
}

/// `key:`, `key: value` or `key "value"`.
fn split(line: &str) -> (&str, &str) {
    if let Some(key) = line.strip_suffix(':') {
        return (key, "");
    }
    let quote = line.chars().next().filter(|c| matches!(c, '"' | '\''));
    let skip = quote.and_then(|quote| line[1..].find(quote)).map_or(0, |end| end + 2);
    match line[skip..].find([' ', '\t']) {
        Some(at) => (line[..skip + at].trim_end_matches(':'), line[skip + at..].trim()),
        None => (line, ""),
    }
}

pub fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
