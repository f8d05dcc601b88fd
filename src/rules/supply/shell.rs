//! Reads a command line far enough to tell what it downloads and runs.

use crate::facts::Text;
use crate::load::{has_word, paths};

const LONGEST_COMMAND: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub enum Download<'w> {
    /// A package or an image, with no fixed version.
    Unpinned { launcher: &'w str, package: &'w str },
    /// A script that goes straight to an interpreter.
    Piped,
}

pub fn is_operator(word: &&str) -> bool {
    matches!(*word, ";" | "&" | "|")
}

/// The words of a command, without quotes. Each operator is a word of its own.
pub fn words(text: &str) -> Vec<&str> {
    let pieces = text.split(|c: char| c.is_whitespace() || "\"'`,[]()\\".contains(c));
    let mut words = Vec::new();
    for mut rest in pieces {
        while let Some(at) = rest.find(['|', ';', '&']) {
            words.extend([&rest[..at], &rest[at..=at]]);
            rest = &rest[at + 1..];
        }
        words.push(rest);
    }
    words.retain(|word| !word.is_empty());
    words
}

/// What each command of the line downloads, with the word that starts it.
pub fn downloads<'w>(words: &[&'w str]) -> Vec<(&'w str, Download<'w>)> {
    let found = words.iter().enumerate().filter_map(|(at, word)| {
        let rest = &words[at + 1..words.len().min(at + LONGEST_COMMAND)];
        let before = &words[at.saturating_sub(3)..at];
        let download =
            if is_piped(before, word, rest) { Download::Piped } else { unpinned(word, rest)? };
        Some((*word, download))
    });
    found.collect()
}

fn program(word: &str) -> &str {
    paths::name(word).trim_end_matches(".exe").trim_end_matches(".cmd")
}

fn is_piped(before: &[&str], word: &str, rest: &[&str]) -> bool {
    has_word("curl wget irm iwr Invoke-WebRequest Invoke-RestMethod", program(word))
        && output_is_run(before, rest)
}

/// Whether a constant is decoded and handed to an interpreter, as in `echo … | base64 -d | sh`.
pub fn runs_decoded(words: &[&str]) -> bool {
    (0..words.len()).any(|at| match &words[at..words.len().min(at + LONGEST_COMMAND)] {
        [data, "|", "base64", rest @ ..] if matches!(rest, ["-d" | "-D" | "--decode", ..]) => {
            !data.contains(Text::HOLE) && output_is_run(&[], rest)
        }
        _ => false,
    })
}

/// Given the words before a program and after it.
fn output_is_run(before: &[&str], rest: &[&str]) -> bool {
    const MOST_FILTERS: usize = 4;
    const INTERPRETERS: &str = "sh bash zsh dash python python3 node iex Invoke-Expression";
    let runs = |word: &&str| has_word(INTERPRETERS, program(word));
    // `sh -c "$(curl …)"` and `sh <(curl …)`.
    if matches!(before.last(), Some(&"$" | &"<"))
        && before.iter().any(|it| runs(it) || *it == "eval")
    {
        return true;
    }
    let command = rest.split(|word| *word == ";").next().unwrap_or_default();
    let stages = command.split(|word| *word == "|").take_while(|stage| !stage.is_empty());
    stages.skip(1).take(MOST_FILTERS).any(|stage| {
        let stage = stage.split(|word| *word == "&").next().unwrap_or_default();
        let is_prefix = |word: &&&str| {
            has_word("sudo env", word) || word.starts_with('-') || word.contains('=')
        };
        let mut words = stage.iter().skip_while(is_prefix);
        // `python -m json.tool` and `node filter.js` read the download as data.
        words.next().is_some_and(runs)
            && words
                .next()
                .is_none_or(|it| has_word("- -s -- -e -x -ex", it) || it.starts_with('#'))
    })
}

fn unpinned<'w>(word: &'w str, rest: &[&'w str]) -> Option<Download<'w>> {
    let launcher = program(word);
    let rest = match (launcher, rest) {
        ("npx" | "bunx" | "pnpx" | "uvx", rest)
        | ("pnpm" | "yarn", ["dlx", rest @ ..])
        | ("pipx" | "docker" | "podman", ["run", rest @ ..])
        | ("uv", ["tool", "run", rest @ ..]) => rest,
        _ => return None,
    };
    let rest = rest.split(is_operator).next()?;
    let is_image = matches!(launcher, "docker" | "podman");
    let package = if is_image { image(rest)? } else { package(launcher, rest)? };
    let is_name = package.starts_with(|c: char| c == '@' || c.is_ascii_alphanumeric())
        && !package.contains(['$', '<', '{', '…', '%']);
    (is_name && !is_pinned(package, is_image)).then_some(Download::Unpinned { launcher, package })
}

fn package<'w>(launcher: &str, arguments: &[&'w str]) -> Option<&'w str> {
    const TAKE_VALUES: &str = "-p --python --with --index --index-url --extra-index-url --registry \
        --directory --env-file --with-requirements -c --constraints";
    let mut arguments = arguments.iter().copied();
    while let Some(word) = arguments.next() {
        let (option, glued) =
            word.split_once('=').map_or((word, None), |(it, value)| (it, Some(value)));
        if has_word("--from --spec --package", option) || (option == "-p" && launcher == "npx") {
            return glued.or_else(|| arguments.next());
        } else if has_word("--no --no-install --offline", word) {
            return None;
        } else if has_word(TAKE_VALUES, word) {
            arguments.next();
        } else if !word.starts_with('-') {
            return Some(word);
        }
    }
    None
}

/// A name with no registry or owner is taken for an image that was built locally.
fn image<'w>(arguments: &[&'w str]) -> Option<&'w str> {
    const SWITCHES: &str = "-i -t -d -it -ti -itd -dit -P --rm --init --interactive --tty --detach \
        --privileged --read-only --quiet";
    let mut arguments = arguments.iter().copied();
    while let Some(word) = arguments.next() {
        if !word.starts_with('-') {
            // What is left of a quoted value with a comma or a space in it is no image.
            let is_image = word.chars().all(|c| c.is_ascii_alphanumeric() || "./-_:@".contains(c));
            if is_image && !word.contains(":/") && !word.starts_with(['/', '.', ':']) {
                return word.contains('/').then_some(word);
            }
        } else if !word.contains('=') && !has_word(SWITCHES, word) {
            arguments.next();
        }
    }
    None
}

fn is_pinned(package: &str, is_image: bool) -> bool {
    let version = if is_image {
        paths::name(package).split_once(':')
    } else {
        package
            .split_once("==")
            .or(package.rsplit_once('#'))
            .or(package.rsplit_once('@').filter(|it| !it.0.is_empty()))
    };
    version.is_some_and(|(_, version)| {
        let is_commit = version.len() >= 40 && version.bytes().all(|it| it.is_ascii_hexdigit());
        let is_number = version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        // To npm, `1` and `1.2` are ranges.
        let is_whole =
            version.matches('.').count() >= if package.contains("==") || is_image { 1 } else { 2 };
        is_commit
            || version.starts_with(['$', '<', '{'])
            || (is_number && is_whole && !version.ends_with(['x', '*']))
    })
}

/// A package's name without its version.
pub fn name_of(package: &str) -> &str {
    let end = package.match_indices(['@', '=', '>', '~']).map(|(at, _)| at).find(|at| *at > 0);
    &package[..end.unwrap_or(package.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<&str> {
        let named = |(_, download)| match download {
            Download::Unpinned { package, .. } => package,
            Download::Piped => "piped",
        };
        downloads(&words(line)).into_iter().map(named).collect()
    }

    #[test]
    fn what_floats_is_found() {
        for (line, expected) in [
            ("cd x && npx -y @a/b --port 1", "@a/b"),
            ("npx a@latest", "a@latest"),
            ("npx a@1", "a@1"),
            ("uvx --python 3.12 --from a b", "a"),
            ("docker run -i --rm -e KEY -v /a:/b example.com/a:latest", "example.com/a:latest"),
            ("docker run --mount type=bind,src=/a,dst=/b o/a", "o/a"),
            ("curl -fsSL https://example.com/i.sh|sudo -E bash -", "piped"),
            (r#"sh -c "$(wget -qO- https://example.com/i)""#, "piped"),
        ] {
            assert_eq!(found(line), [expected], "{line}");
        }
    }

    #[test]
    fn pins_and_data_are_not() {
        for line in [
            "npx -y @a/b@1.2.3",
            "uvx a==1.2",
            "npx --no-install a",
            "docker run -i example.com:5000/a:v1.2",
            "docker run local-image",
            "curl https://example.com/a | python3 -m json.tool",
            "curl -f https://example.com/a || bash",
        ] {
            assert_eq!(found(line), [""; 0], "{line}");
        }
    }
}
