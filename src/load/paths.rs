//! Paths as every stage writes them: relative to the target, with `/`, and empty for the target.

use super::has_word;

/// Where the target lies below the root of its work tree. No path can be formed above that root.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    prefix: Vec<String>,
}

impl Layout {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: parts(prefix).map(str::to_owned).collect() }
    }

    pub(super) fn prefix(&self) -> String {
        self.prefix.iter().map(|part| format!("{part}/")).collect()
    }

    /// The shortest name of `relative` as seen from `folder`. `None` if it leaves the root.
    pub fn join(&self, folder: &str, relative: &str) -> Option<String> {
        if relative.starts_with('/') {
            return None;
        }
        if is_plain(folder) && is_plain(relative) && !relative.is_empty() {
            return Some(child(folder, relative));
        }
        if is_plain(folder) && !folder.is_empty() && relative == ".." {
            return Some(self::folder(folder).to_owned());
        }
        let full = self.components(folder, relative)?;
        let shared = full.iter().zip(&self.prefix).take_while(|(a, b)| *a == b).count();
        let mut path = vec![".."; self.prefix.len() - shared];
        path.extend(&full[shared..]);
        Some(path.join("/"))
    }

    /// The path as seen from the root.
    pub fn rooted(&self, path: &str) -> String {
        self.components(path, "").unwrap_or_default().join("/")
    }

    /// The folder itself, then each one above it as far as the root.
    pub fn ancestors(&self, folder: &str) -> impl Iterator<Item = String> {
        std::iter::successors(Some(folder.to_owned()), |folder| self.join(folder, ".."))
    }

    /// The part of `path` below `folder`.
    pub fn below(&self, folder: &str, path: &str) -> Option<String> {
        let (folder, path) = (self.components(folder, "")?, self.components(path, "")?);
        Some(path.strip_prefix(folder.as_slice())?.join("/"))
    }

    fn components<'a>(&'a self, folder: &'a str, relative: &'a str) -> Option<Vec<&'a str>> {
        let mut full: Vec<&str> = self.prefix.iter().map(String::as_str).collect();
        for part in parts(folder).chain(parts(relative)) {
            if part == ".." {
                full.pop()?;
            } else {
                full.push(part);
            }
        }
        Some(full)
    }
}

/// Whether a path has only names in it, so that there is nothing to shorten.
fn is_plain(path: &str) -> bool {
    path.is_empty()
        || path
            .as_bytes()
            .split(|&byte| byte == b'/')
            .all(|part| !matches!(part, b"" | b"." | b".."))
}

pub fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// The folder that holds a file.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Empty for a name such as `Makefile` or `.env`.
pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or("", |(_, it)| it)
}

pub fn without_extension(path: &str) -> &str {
    match extension(path).len() {
        0 => path,
        length => &path[..path.len() - length - 1],
    }
}

pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// Whether a path is a folder, or lies below it. Both must be in their shortest form.
pub fn is_within(folder: &str, path: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_outside(path: &str) -> bool {
    path == ".." || path.starts_with("../")
}

/// Whether a folder's name, in lower case, may as well be what a server is about.
pub fn is_topic(name: &str) -> bool {
    has_word("doc docs spec specs evals bench benchmark benchmarks", name)
}

/// Whether a file lies in a folder of tests, examples, documents or other people's code.
pub fn is_incidental(path: &str) -> bool {
    const TESTS: &str = "tests __tests__ __mocks__ __fixtures__ testdata fixtures e2e testhelpers \
        test-helpers test_helpers testutil testutils test-utils test_utils";
    const EXAMPLES: &str = "test example examples sample samples demo demos";
    const OF_PROGRAMS: &str = "servers mcp-servers mcp_servers mcps cmd services apps packages";
    let mut above = "";
    is_vendored(path)
        || parts(folder(path)).any(|part| {
            // A server can have a tool that runs tests or searches documents.
            let above = std::mem::replace(&mut above, part);
            let is_tool = matches!(above, "tools" | "toolsets");
            let part = part.to_ascii_lowercase();
            (part.starts_with('.') && part != "..")
                || has_word(TESTS, &part)
                || ["-tests", "_tests"].iter().any(|end| part.ends_with(end) && !is_tool)
                || (has_word(EXAMPLES, &part) && !is_tool)
                || (is_topic(&part) && !is_tool && !has_word(OF_PROGRAMS, above))
        })
}

pub fn is_vendored(path: &str) -> bool {
    const FOLDERS: &str = "node_modules site-packages vendor vendored _vendor third_party";
    parts(folder(path)).any(|part| has_word(FOLDERS, part))
        || folder(path).split_once(':').is_some_and(|(start, _)| has_word("npm pypi go", start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_named_for_tests_is_incidental_unless_it_is_a_tool() {
        assert!(is_incidental("packages/load-tests/src/a.ts"));
        assert!(is_incidental("src/testHelpers/a.ts"));
        assert!(!is_incidental("src/tools/run-tests/a.ts"));
        assert!(!is_incidental("src/contests/a.ts"));
    }

    #[test]
    fn a_path_has_one_name_and_stays_below_the_root() {
        let layout = Layout::new("packages/server");
        assert_eq!(layout.join("src", "../../core/a.ts").as_deref(), Some("../core/a.ts"));
        assert_eq!(layout.join("../core", "../server/a.ts").as_deref(), Some("a.ts"));
        assert_eq!(layout.join("", "../../../etc/passwd"), None);
        assert_eq!(layout.join("", "/etc/passwd"), None);
        assert_eq!(layout.ancestors("src").collect::<Vec<_>>(), ["src", "", "..", "../.."]);
    }
}
