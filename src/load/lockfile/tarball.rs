//! What the address of an npm tarball says. It is what gets installed, whatever its entry is called.

use percent_encoding::percent_decode_str;

use super::{Index, Locked, Origin};

impl Locked {
    /// A registry serves `NAME/-/NAME-VERSION.tgz`, with no scope in the file's name.
    pub(super) fn served_from(self, url: &str) -> Self {
        if self.origin != Origin::Registry || !url.starts_with("http") {
            return self;
        }
        let url =
            percent_decode_str(url.split(['#', '?']).next().unwrap_or(url)).decode_utf8_lossy();
        match release_at(&url) {
            Some((registry, name, version)) => Self {
                name: name.into(),
                version: version.into(),
                index: Index::At(registry.into()),
                ..self
            },
            None => Self { origin: Origin::Elsewhere, ..self },
        }
    }
}

/// The registry's address, the name and the version.
fn release_at(url: &str) -> Option<(&str, &str, &str)> {
    let (package, file) = url.rsplit_once("/-/").filter(|_| !url.contains("/.."))?;
    let (above, base) = package.rsplit_once('/')?;
    let scope = above.rsplit_once('/').filter(|(_, scope)| scope.starts_with('@'));
    let registry = scope.map_or(above, |(registry, _)| registry);
    let version = file.rsplit('/').next()?.strip_prefix(base)?.strip_prefix('-')?;
    Some((registry, &package[registry.len() + 1..], version.strip_suffix(".tgz")?))
}
