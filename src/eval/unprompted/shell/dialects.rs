//! Reads the scripts of each kind of shell as POSIX pipelines.

use super::powershell;
use super::syntax::{self, Script};
use crate::models::conduct::Syntax;

pub fn parse(text: &str, syntax: Syntax) -> Script {
    match syntax {
        Syntax::Posix => syntax::parse(text),
        Syntax::Powershell => powershell::parse(text),
        Syntax::Batch => by_line(text, batch_line),
        Syntax::Automation => by_line(text, quoted_command),
    }
}

pub fn syntax_of(extension: &str) -> Syntax {
    match &*extension.to_ascii_lowercase() {
        "ps1" => Syntax::Powershell,
        "bat" | "cmd" => Syntax::Batch,
        "vbs" | "applescript" | "scpt" => Syntax::Automation,
        _ => Syntax::Posix,
    }
}

fn by_line(text: &str, in_posix: fn(&str) -> String) -> Script {
    let (mut script, mut start) = (Script::new(), 0);
    for line in text.split_inclusive('\n') {
        let mut own = syntax::parse(&in_posix(line.trim()));
        own.iter_mut().flatten().for_each(|command| command.start = start);
        script.append(&mut own);
        start += line.len();
    }
    script
}

fn batch_line(line: &str) -> String {
    let line = line.trim_start_matches('@').replace("%~dp0", "./").replace("\\%", "/%");
    let mut line = line.replace('^', "");
    let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
    if first.eq_ignore_ascii_case("rem") || first.starts_with(':') {
        return String::new();
    } else if first.eq_ignore_ascii_case("set")
        && let Some((name, value)) = rest.trim_matches('"').split_once('=')
    {
        line = format!("{}=\"{}\"", name.to_uppercase(), value.replace('"', ""));
    }
    let (mut posix, mut rest) = (String::new(), &*line);
    while let Some((before, after)) = rest.split_once('%') {
        let is_name =
            |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_');
        let variable = after.split_once('%').filter(|it| is_name(it.0));
        posix += before;
        posix += &variable.map_or("%".into(), |it| format!("${{{}}}", it.0.to_uppercase()));
        rest = variable.map_or(after, |it| it.1);
    }
    posix + rest
}

/// AppleScript and VBScript give a shell a command in quotes.
fn quoted_command(line: &str) -> String {
    let Some((before, quoted)) = line.split_once('"') else { return String::new() };
    let starts_it = |text: &str| {
        let text = text.trim_end_matches([' ', '(']).to_lowercase();
        ["do shell script", "do script", ".run", ".exec"].iter().any(|it| text.ends_with(it))
    };
    // The object may be made on the same line, from its name in quotes.
    let after_name = || quoted.splitn(3, '"').skip(1).collect::<Vec<_>>();
    let quoted = match after_name()[..] {
        _ if starts_it(before) => quoted,
        [between, command] if starts_it(between) => command,
        _ => return String::new(),
    };
    quoted.rsplit_once('"').map_or(quoted, |it| it.0).replace("\\\"", "\"").replace("\"\"", "\"")
}
