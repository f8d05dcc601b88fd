//! Reads one commit of a repository from a bare clone. There is no checkout, so no hook, filter
//! or attribute of the repository takes effect, and `export-ignore` cannot hide a file.

use std::io;
use std::path::Path;
use std::process::Command;

use nodejs_semver::Range;

use super::{command, invalid, run, without_credentials};
use crate::load::{Repository, Target, has_word, paths};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub url: String,
    reference: Option<String>,
    /// It is at the newest tag whose version lies in this range.
    range: Option<String>,
    folder: String,
    /// A web page's address does not show where a branch's name ends and the folder starts.
    is_page: bool,
}

impl Address {
    /// `URL`, `URL#REF`, `URL#REF:FOLDER`, `URL#semver:RANGE`, `URL@REF#subdirectory=FOLDER`, or the
    /// address of a folder's web page.
    pub fn parse(text: &str) -> Option<io::Result<Self>> {
        let text = text.strip_prefix("git+").unwrap_or(text);
        let start = match text.split_once("://") {
            Some((scheme, _)) if !has_word("https http ssh git file", scheme) => {
                return Some(Err(invalid("a git URL starts with https, http, ssh, git or file")));
            }
            Some((scheme, rest)) => scheme.len() + 3 + rest.find('/').unwrap_or(rest.len()),
            None => text.strip_prefix("git@").and(text.find(':'))?,
        };
        let (host, path) = text.split_at(start);
        if let Some((path, range)) = path.split_once("#semver:") {
            let (url, range) = (format!("{host}{path}"), Some(range.to_owned()));
            return Some(Ok(Self { url, range, ..Self::default() }));
        }
        // pip's options.
        let is_option = |it: &str| it.starts_with("subdirectory=") || it.starts_with("egg=");
        let (path, options) =
            path.split_once('#').filter(|it| is_option(it.1)).unwrap_or((path, ""));
        let subdirectory = options.split('&').find_map(|it| it.strip_prefix("subdirectory="));
        let is_page = host.starts_with("http") && path.contains("/tree/") && !path.contains('#');
        let (path, reference, folder) = if let Some((path, rest)) = path.split_once('#') {
            let (reference, folder) = rest.split_once(':').unwrap_or((rest, ""));
            (path, reference, folder)
        } else if let Some((path, rest)) = path.split_once("/tree/").filter(|_| is_page) {
            let (reference, folder) = rest.split_once('/').unwrap_or((rest, ""));
            (path.trim_end_matches("/-"), reference, folder)
        } else {
            let split = path.rsplit_once('@').filter(|(path, _)| !path.ends_with('/'));
            split.map_or((path, "", ""), |(path, reference)| (path, reference, ""))
        };
        let folder = subdirectory.unwrap_or(folder);
        if reference.starts_with(['-', '+'])
            || reference.contains(['*', ':'])
            || folder.split('/').any(|it| it == "..")
        {
            return Some(Err(invalid("write URL, URL#REF or URL#REF:FOLDER")));
        }
        let reference = (!reference.is_empty()).then(|| reference.to_owned());
        Some(Ok(Self {
            url: format!("{host}{path}"),
            reference,
            range: None,
            folder: folder.to_owned(),
            is_page,
        }))
    }

    pub fn open(&self, name: String) -> io::Result<Target> {
        let (clone, address) = self.bare_clone()?;
        let commit = address.fetch(clone.path())?;
        let mut target = Repository::of_clone(clone, &address.folder)?.target(&commit, name)?;
        if target.listings.is_empty() {
            return Err(io::Error::other("the repository has no such folder"));
        }
        target.folder_name = paths::name(address.folder.trim_end_matches('/')).to_owned();
        target.repository = Some(without_credentials(&self.url));
        Ok(target)
    }

    /// Every tag, without its history.
    pub fn with_tags(&self) -> io::Result<Repository> {
        let (clone, address) = self.bare_clone()?;
        self.fetch_from(clone.path(), &["--depth=1"], "+refs/tags/*:refs/tags/*")?;
        Repository::of_clone(clone, &address.folder)
    }

    /// An empty repository with the remote's kind of hash, and this address as the remote's refs read it.
    fn bare_clone(&self) -> io::Result<(tempfile::TempDir, Self)> {
        let clone = super::scratch()?;
        let wanted = ["ls-remote", "--", &self.url, "HEAD", "refs/heads/*", "refs/tags/*"];
        let listing = run(bare_git(clone.path()).args(wanted))?;
        let listing = String::from_utf8_lossy(&listing);
        let refs = || listing.lines().filter_map(|line| line.split_once('\t'));
        let hash = if refs().any(|(id, _)| id.len() == 64) { "sha256" } else { "sha1" };
        let init = ["init", "--quiet", "--bare", "--template="];
        run(bare_git(clone.path()).env("GIT_DEFAULT_HASH", hash).args(init))?;

        let mut address = self.clone();
        let path = format!("{}/{}/", self.reference.as_deref().unwrap_or_default(), self.folder);
        let names = refs().filter_map(|(_, name)| name.splitn(3, '/').nth(2));
        let splits =
            names.filter_map(|name| Some((name, path.strip_prefix(name)?.strip_prefix('/')?)));
        if let Some((name, folder)) = splits.max_by_key(|it| it.0.len()).filter(|_| self.is_page) {
            (address.reference, address.folder) =
                (Some(name.into()), folder.trim_matches('/').into());
        }
        if let Some(range) = &self.range {
            let tags = refs().filter_map(|(_, name)| name.strip_prefix("refs/tags/"));
            address.reference = newest_tag(tags, range)?;
        }
        Ok((clone, address))
    }

    fn fetch_from(&self, clone: &Path, options: &[&str], reference: &str) -> io::Result<Vec<u8>> {
        let fixed = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        run(bare_git(clone).args(fixed).args(options).args(["--", &self.url, reference]))
    }

    fn fetch(&self, clone: &Path) -> io::Result<String> {
        let fetch = |options: &[&str], reference| self.fetch_from(clone, options, reference);
        let reference = self.reference.as_deref().unwrap_or("HEAD");
        let is_commit = reference.len() >= 7 && reference.bytes().all(|it| it.is_ascii_hexdigit());
        let fetched = match fetch(&["--depth=1"], reference) {
            Ok(_) => "FETCH_HEAD",
            // A server cannot be asked for an abbreviated commit, so it is found in the history.
            Err(_) if is_commit => fetch(&[], "+refs/heads/*:refs/heads/*").map(|_| reference)?,
            Err(error) => return Err(error),
        };
        let commit =
            run(bare_git(clone).args(["rev-parse", "--verify", &format!("{fetched}^{{commit}}")]))?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }
}

/// A pre-release only if no release fits. `None` if no tag is a version, which means the default branch.
fn newest_tag<'t>(tags: impl Iterator<Item = &'t str>, range: &str) -> io::Result<Option<String>> {
    let range = Range::parse(range).map_err(|_| invalid("it is no range of versions"))?;
    let version =
        |tag: &'t str| Some((semver::Version::parse(tag.trim_start_matches('v')).ok()?, tag));
    let versions = Vec::from_iter(tags.filter_map(version));
    let fits = |it: &semver::Version| range.satisfies(&(it.major, it.minor, it.patch).into());
    let newest =
        versions.iter().filter(|it| fits(&it.0)).max_by_key(|it| (it.0.pre.is_empty(), &it.0));
    match newest {
        None if !versions.is_empty() => {
            Err(io::Error::other("no tag of the repository fits the range"))
        }
        newest => Ok(newest.map(|(_, tag)| format!("refs/tags/{tag}"))),
    }
}

fn bare_git(clone: &Path) -> Command {
    let mut git = command("git", clone);
    // A caller that is itself a git hook has these set to another repository.
    for name in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    git.env("GIT_DIR", clone).env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    git.env("GIT_TERMINAL_PROMPT", "0").args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    git
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_can_name_a_ref_and_a_folder() {
        for (text, url, reference, folder) in [
            ("https://example.com/o/r", "https://example.com/o/r", None, ""),
            (
                "git+https://u@example.com/o/r.git@v1",
                "https://u@example.com/o/r.git",
                Some("v1"),
                "",
            ),
            ("git@example.com:o/r.git#a/b:src", "git@example.com:o/r.git", Some("a/b"), "src"),
            ("https://example.com/o/r#:src", "https://example.com/o/r", None, "src"),
            (
                "https://example.com/o/r/tree/main/a/b",
                "https://example.com/o/r",
                Some("main"),
                "a/b",
            ),
        ] {
            let parsed = Address::parse(text).unwrap().unwrap();
            assert_eq!(
                (&*parsed.url, parsed.reference.as_deref(), &*parsed.folder),
                (url, reference, folder)
            );
        }
        assert!(Address::parse("https://example.com/r#--upload-pack=x").unwrap().is_err());
        assert!(Address::parse("ext://x").unwrap().is_err());
    }
}
