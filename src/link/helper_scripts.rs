//! Finds the target's own file that a command runs, or that Python is told to import from.

use crate::facts::Text;
use crate::link::{Program, Resolution, mentions_sdk};
use crate::load::{has_word, is_importable_archive, is_script, paths};
use crate::source::FileId;

const INTERPRETERS: &str = "sh bash zsh dash ksh fish source . pwsh powershell cmd cscript wscript \
    osascript python py pypy uv poetry pipenv node nodejs tsx ts-node bun deno npx go ruby perl php \
    lua rscript julia awk java swift sudo env nohup timeout xargs exec";
const SOURCE: &str = "js mjs cjs ts mts cts py go rb php lua java swift jar pyz";

/// The path of the first script of the target that this command line runs.
pub fn run_by(program: &Program, from: FileId, line: &str) -> Option<String> {
    named_in(program, from, line)
        .or_else(|| named_in(program, from, &package_script(program, from, line)?))
}

/// The command behind `npm run NAME`. A usual name is more likely that of the user's project.
fn package_script(program: &Program, from: FileId, line: &str) -> Option<String> {
    let mut words = line.split_whitespace().filter(|word| !word.starts_with('-'));
    words.next().filter(|manager| has_word("npm pnpm yarn bun", manager))?;
    let name = words.find(|word| *word != "run");
    let name = name.filter(|name| !has_word("build test lint dev start format check", name))?;
    let package = program.target.view().document(program.manifest_of(from)?.file)?;
    Some(package["scripts"][name].as_str()?.to_owned())
}

fn named_in(program: &Program, from: FileId, line: &str) -> Option<String> {
    let commands: Vec<Vec<&str>> = (line.split([';', '|', '&', '\n']))
        .map(|command| {
            let words = command.split(|c: char| c.is_whitespace() || "\"'<()`".contains(c));
            words.filter(|word| !word.is_empty()).skip_while(|word| word.contains('=')).collect()
        })
        .collect();
    // A program of which nothing is known is most often the one that runs the server.
    let is_interpreter = |word: &&str| {
        let name = paths::name(word).to_ascii_lowercase();
        let name = name.trim_end_matches(".exe");
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        name.chars().all(|c| c == Text::HOLE)
            || [name, unversioned].iter().any(|it| has_word(INTERPRETERS, it))
    };
    let is_interpreted = commands.iter().filter_map(|words| words.first()).any(is_interpreter);
    commands.iter().find_map(|words| {
        let own = words.first().filter(|it| it.contains(['/', '\\', '.']) && !is_interpreter(it));
        let operands = words.iter().skip(1).filter(|it| is_interpreted && !it.starts_with('-'));
        let module = words.windows(2).find(|pair| is_interpreted && pair[0] == "-m");
        (own.into_iter().chain(operands))
            .find_map(|word| script_at(program, word))
            .or_else(|| python_module(program, from, module?[1]))
    })
}

fn python_module(program: &Program, from: FileId, name: &str) -> Option<String> {
    let by_import = [format!("{name}.__main__"), name.to_owned()].into_iter().find_map(|name| {
        let Resolution::File(file) = program.resolve(from, &name) else { return None };
        Some(program.sources[file].path.clone())
    });
    by_import.or_else(|| script_at(program, &format!("{}.py", name.replace('.', "/"))))
}

pub fn script_at(program: &Program, path: &str) -> Option<String> {
    let is_code = |path: &String| {
        has_word(SOURCE, paths::extension(path))
            || program.sources.find(path).is_some_and(|file| is_script(&program.sources[file]))
    };
    files_at(program, path).into_iter().find(is_code).or_else(|| {
        // What is run may be compiled from TypeScript, into a folder of another name.
        let name = paths::name(path).strip_suffix(".js").filter(|_| path.contains('/'))?;
        let is_foreign = path.contains("node_modules") || name == "index" || name == "cli";
        files_at(program, &format!("{name}.ts")).into_iter().find(|_| !is_foreign)
    })
}

/// Whether starting this file starts a server that is reviewed in its own right.
pub fn is_reviewed(program: &Program, path: &str) -> bool {
    program.sources.find(path).is_some_and(|file| {
        program.entry_points().iter().any(|(entry, _)| *entry == file)
            || program.own_files().contains(&file) && mentions_sdk(&program.sources[file])
    })
}

/// The file that an entry of `sys.path` lies in. Whatever its name, Python opens it as a zip.
pub fn archive_at(program: &Program, entry: &str) -> Option<String> {
    let ends = entry.match_indices('/').map(|(end, _)| end).chain([entry.len()]);
    let mut files = ends.flat_map(|end| {
        let path = &entry[..end];
        if paths::name(path).contains(Text::HOLE) { Vec::new() } else { files_at(program, path) }
    });
    files.find(|path| is_importable_archive(path) || program.sources.find(path).is_none())
}

/// The files that a path can mean, given that the folder it starts from is not known.
fn files_at(program: &Program, path: &str) -> Vec<String> {
    let path = path.replace('\\', "/");
    let (name, folder) = (paths::name(&path), paths::folder(&path));
    let is_known = |part: &&str| *part != ".." && !part.contains([Text::HOLE, '$', '~']);
    let known: Vec<&str> = paths::parts(folder).rev().take_while(is_known).collect();
    let pattern = name.split_once(Text::HOLE).zip(name.rsplit_once(Text::HOLE));
    if pattern.is_some() && known.is_empty() {
        return Vec::new();
    }
    // An absolute path can end in the target's own, as it does in a container.
    let is_absolute = path.starts_with('/');
    let (start, end) = pattern.map_or((name, None), |((start, _), (_, end))| (start, Some(end)));
    let fits = |(own_name, own_folder): &(&str, &str)| {
        let own = || paths::parts(own_folder).rev();
        end.is_none_or(|end| own_name.ends_with(end))
            && own().zip(&known).all(|(own, known)| own == *known)
            && (own().count() >= known.len() || is_absolute && end.is_none())
    };
    let named = program.files_starting(start).take_while(|it| end.is_some() || it.0 == name);
    let files = named.filter(fits).map(|(name, folder)| paths::child(folder, name));
    files.filter(|file| !known.is_empty() || !paths::is_incidental(file)).collect()
}
