//! Tells what a file or folder is from its name, and if need be from its first bytes.

use super::paths;
use super::tree::Listing;
use crate::source::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Source(Language),
    /// A manifest or a lockfile, which is read whatever else has to be left out.
    Manifest,
    Data,
    /// Source code in the named language, which we do not analyse.
    Unsupported(&'static str),
    /// Machine code or bytecode.
    Native,
    /// Images, fonts, archives and the like.
    Media,
    /// The name does not say.
    Unknown,
}

pub fn by_name(path: &str) -> Kind {
    let name = paths::name(path);
    if is_manifest(name) {
        return Kind::Manifest;
    }
    if name.starts_with(".env") || name.starts_with("Dockerfile") {
        return by_extension(name).filter(|it| matches!(it, Kind::Source(_))).unwrap_or(Kind::Data);
    }
    by_extension(name).unwrap_or(Kind::Unknown)
}

fn is_manifest(name: &str) -> bool {
    const NAMES: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
        pnpm-workspace.yaml yarn.lock bun.lock deno.json tsconfig.json pyproject.toml setup.cfg \
        uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock pylock.toml requirements.txt go.mod \
        go.sum go.work manifest.json server.json METADATA PKG-INFO entry_points.txt";
    has_word(NAMES, name) || super::unsupported::is_manifest(name)
}

fn by_extension(name: &str) -> Option<Kind> {
    Some(match paths::extension(name).to_ascii_lowercase().as_str() {
        "ts" | "tsx" | "mts" | "cts" => Kind::Source(Language::TypeScript),
        "js" | "jsx" | "mjs" | "cjs" => Kind::Source(Language::JavaScript),
        "py" | "pyw" => Kind::Source(Language::Python),
        "go" => Kind::Source(Language::Go),
        "json" | "jsonc" | "json5" | "md" | "mdx" | "rst" | "txt" | "yaml" | "yml" | "toml"
        | "ini" | "cfg" | "conf" | "env" | "xml" | "html" | "sh" | "ps1" | "bat" | "cmd"
        | "pth" | "sql" | "pem" | "key" | "gyp" => Kind::Data,
        "rs" => Kind::Unsupported("Rust"),
        "java" => Kind::Unsupported("Java"),
        "kt" => Kind::Unsupported("Kotlin"),
        "scala" => Kind::Unsupported("Scala"),
        "clj" => Kind::Unsupported("Clojure"),
        "cs" => Kind::Unsupported("C#"),
        "fs" => Kind::Unsupported("F#"),
        "rb" => Kind::Unsupported("Ruby"),
        "php" => Kind::Unsupported("PHP"),
        "swift" => Kind::Unsupported("Swift"),
        "dart" => Kind::Unsupported("Dart"),
        "ex" => Kind::Unsupported("Elixir"),
        "lua" => Kind::Unsupported("Lua"),
        "zig" => Kind::Unsupported("Zig"),
        "pyx" => Kind::Unsupported("Cython"),
        "c" | "cc" | "cpp" | "cxx" => Kind::Unsupported("C or C++"),
        "node" | "so" | "dll" | "dylib" | "pyd" | "exe" | "wasm" | "jar" | "class" | "pyc"
        | "jsc" | "syso" => Kind::Native,
        "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "ico" | "icns" | "bmp" | "svg"
        | "pdf" | "mp3" | "mp4" | "mov" | "webm" | "wav" | "woff" | "woff2" | "ttf" | "otf"
        | "eot" | "zip" | "gz" | "tgz" | "xz" | "bz2" | "tar" | "whl" | "map" | "css" | "scss"
        | "snap" | "tsbuildinfo" | "lockb" => Kind::Media,
        _ => return None,
    })
}

pub fn by_content(head: &[u8]) -> Kind {
    const EXECUTABLES: [&[u8]; 5] =
        [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"MZ\x90"];
    if EXECUTABLES.iter().any(|magic| head.starts_with(magic)) {
        return Kind::Native;
    }
    match super::decode::decode(head.to_vec(), None) {
        Ok(text) => shebang(&text).map_or(Kind::Data, Kind::Source),
        Err(_) => Kind::Media,
    }
}

fn shebang(text: &str) -> Option<Language> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    // `env -S npx tsx` names several programs, and the last one runs the script.
    line.split_whitespace().rev().find_map(|word| match paths::name(word) {
        "node" | "nodejs" => Some(Language::JavaScript),
        "tsx" | "ts-node" | "bun" | "deno" => Some(Language::TypeScript),
        "uv" | "pipx" => Some(Language::Python),
        name if name.starts_with("python") || name.starts_with("pypy") => Some(Language::Python),
        _ => None,
    })
}

/// Python imports from these as from a folder.
pub fn is_importable_archive(name: &str) -> bool {
    has_word("zip whl egg pyz pex", &paths::extension(name).to_ascii_lowercase())
}

pub enum Folder {
    Walked,
    /// Version control, and caches that hold no source.
    Ignored,
    /// What a build or test tool left, which can hold source.
    Generated,
    /// Other people's packages.
    Installed,
}

pub fn folder_by_name(name: &str) -> Folder {
    const IGNORED: &str = ".git .hg .svn .jj .mypy_cache .pytest_cache .ruff_cache .turbo .gradle";
    const GENERATED: &str = ".tox .nox .next .nuxt .cache .wrangler";
    const INSTALLED: &str = "node_modules site-packages bower_components .yarn .pnpm-store";
    if has_word(IGNORED, name) {
        Folder::Ignored
    } else if has_word(GENERATED, name) {
        Folder::Generated
    } else if has_word(INSTALLED, name) {
        Folder::Installed
    } else {
        Folder::Walked
    }
}

pub fn folder_by_content(name: &str, listing: &Listing) -> Folder {
    let has = |name: &str| listing.contains_key(name);
    // What `pip install --target` leaves, as in a bundle's `lib`.
    let wheels = listing.keys().filter(|name| name.ends_with(".dist-info")).count();
    if wheels > 1
        || has("pyvenv.cfg")
        || has("conda-meta")
        || (name == "vendor" && has("modules.txt"))
    {
        Folder::Installed
    } else if name == "target" && has("CACHEDIR.TAG") {
        Folder::Generated
    } else {
        Folder::Walked
    }
}

/// Whether a list of words separated by spaces holds this one.
pub fn has_word(list: &str, word: &str) -> bool {
    // A search of the whole list is far quicker than splitting it, and mostly finds nothing.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}
