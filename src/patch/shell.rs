//! Turns a command line that a shell reads into a program and its arguments.

use super::call::Call;
use super::code::{Code, MAX_HOPS, name, root_variable, string};
use super::command::{self, Word, constant};
use super::knowledge::KNOWLEDGE;
use super::site::{Site, is_number, suggests_many};
use super::text::{Piece, pieces};
use super::{before, operands, replace};
use crate::finding::{Edit, Patch};
use crate::ir::{Entry, Expr, ExprKind};
use crate::source::{Language, Span};

/// The argument that holds the command line, and that line as arguments.
struct Line<'p> {
    argument: &'p Expr,
    /// Where the text is built: the argument, or the value of the variable that it names.
    built: &'p Expr,
    program: String,
    rest: String,
    /// A value starts a word, and nothing keeps the program from reading it as an option.
    may_be_option: bool,
}

pub fn to_argv<'p>(code: &Code<'p>, site: &Site) -> Option<Patch> {
    let call = Call::at(code, site.span)?;
    let argument = if code.is_go() { call.values().last()? } else { call.positional(0)? };
    let line = Line::read(code, site, argument)?;
    let edits = match code.module.language {
        Language::Go => go(code, &call, &line),
        Language::Python => python(code, &call, &line),
        Language::TypeScript | Language::JavaScript => javascript(code, &call, &line),
    }?;
    let rest = " A value that starts with `-` can still be read as an option, so refuse those.";
    let summary = format!(
        "Runs the program without a shell, with each value inside one argument.{}",
        if line.may_be_option { rest } else { "" }
    );
    Some(Patch { summary, edits })
}

impl<'p> Line<'p> {
    fn read(code: &Code<'p>, site: &Site, argument: &'p Expr) -> Option<Self> {
        let built = code.private_value(argument)?;
        // The variable is about to hold a list.
        if code.index.variable(argument).is_some_and(|variable| variable.hint.is_some()) {
            return None;
        }
        let pieces = pieces(code, built).filter(|pieces| site.gets_bare_values(pieces))?;
        let mut words = command::split(&pieces)?;
        let program = constant(words.first()?)?;
        let bare = program.rsplit('/').next()?;
        let runs_more = |word: &Word| matches!(constant(word), Some("exec" | "-exec" | "run"));
        if program.contains('=')
            || KNOWLEDGE.needs_shell.iter().any(|name| name == bare)
            || words.iter().any(runs_more)
        {
            return None;
        }
        let quoted = command::quoted(&pieces);
        let is_one_word = |value: &'p Expr| {
            site.argument(code, value).is_some()
                || is_path(code, value)
                || quoted.contains(&value.span) && is_unescaped(code, value)
        };
        pieces.iter().filter_map(Piece::value).all(is_one_word).then_some(())?;

        let is_text = |value| site.argument(code, value).is_some_and(|param| !is_number(param));
        let marker = operands::place_for_marker(&words);
        let is_free = |value| !site.argument(code, value).is_some_and(is_number);
        let is_ended = words.iter().any(|word| constant(word) == Some("--"));
        let mut leading = words.iter().filter_map(|word| word.first()?.value());
        let may_be_option = marker.is_none() && !is_ended && leading.any(is_free);
        if let Some((at, marker)) = marker {
            words.insert(at, vec![Piece::Text(marker.into())]);
        }
        let mut spelt = words.iter().map(|word| code.joined(word, is_text));
        let program = spelt.next()?;
        Some(Self {
            argument,
            built,
            program,
            rest: Vec::from_iter(spelt).join(", "),
            may_be_option,
        })
    }

    fn is_inline(&self) -> bool {
        self.argument.span == self.built.span
    }

    fn as_list(&self) -> Edit {
        replace(self.built.span, format!("[{}, {}]", self.program, self.rest))
    }
}

/// A variable that holds what a library's path function gave.
fn is_path<'p>(code: &Code<'p>, value: &'p Expr) -> bool {
    let Some(ExprKind::Call { callee, .. }) = code.value(value).map(|it| &it.kind) else {
        return false;
    };
    let modules = ["path.", "os.path.", "path/filepath."];
    code.library_name(callee).is_some_and(|it| modules.iter().any(|module| it.starts_with(module)))
        && !code.value(value).is_some_and(|it| code.source(it.span).contains(['*', '?', '~', '$']))
        && is_unescaped(code, value)
}

/// Whether nothing in sight prepares a value for the shell, or makes an option of it.
fn is_unescaped<'p>(code: &Code<'p>, value: &'p Expr) -> bool {
    const SIGNS: [&str; 6] = ["replace", "escap", "quot", "sanit", "stringify", "clean"];
    let origins = std::iter::successors(Some(value), |it| code.value(root_variable(it)?));
    let is_plain = |expr: &'p Expr| {
        let source = code.source(expr.span).to_lowercase();
        let variable = root_variable(expr).and_then(|it| code.index.variable(it));
        !SIGNS.iter().any(|sign| source.contains(sign))
            && !string(expr).is_some_and(|text| text.starts_with('-') || text.contains(['$', '\\']))
            && !variable.is_some_and(|variable| variable.is_rewritten)
    };
    !suggests_many(code.source(value.span)) && origins.take(MAX_HOPS).all(is_plain)
}

fn javascript<'p>(code: &Code<'p>, call: &Call<'p>, line: &Line) -> Option<Vec<Edit>> {
    let is_without_shell = |option: &Expr| {
        match &option.kind {
        ExprKind::Function(_) => true,
        ExprKind::Record(entries) => entries.iter().all(
            |entry| matches!(entry, Entry::Pair(key, _) if string(key).is_some_and(|it| it != "shell")),
        ),
        _ => false,
    }
    };
    call.values().skip(1).all(is_without_shell).then_some(())?;
    let mut edits = match code.library_name(call.callee).as_deref() {
        Some("child_process.exec") => code.switch_function(call.callee, "execFile")?,
        Some("child_process.execSync") => code.switch_function(call.callee, "execFileSync")?,
        _ => {
            let wrapping = Call::of(code, code.value(call.callee)?)?;
            let is_exec = code.library_name(wrapping.callee)? == "util.promisify"
                && code.library_name(wrapping.positional(0)?)? == "child_process.exec";
            code.switch_promisified(call.callee, &wrapping, "execFile").filter(|_| is_exec)?
        }
    };
    edits.push(before(line.argument.span, format!("{}, ", line.program)));
    edits.push(replace(line.built.span, format!("[{}]", line.rest)));
    Some(edits)
}

fn python<'p>(code: &Code<'p>, call: &Call<'p>, line: &Line) -> Option<Vec<Edit>> {
    if call.named("executable").is_some() || call.positional(1).is_some() {
        return None;
    }
    match &*code.library_name(call.callee)? {
        // Its result is a wait status, which nothing in `subprocess` gives.
        "os.system" if code.index.statements.contains(&call.span) => {
            let mut edits = vec![replace(call.callee.span, "subprocess.call"), line.as_list()];
            code.import("subprocess", "subprocess", &mut edits)?;
            Some(edits)
        }
        "asyncio.create_subprocess_shell" => {
            let mut edits = vec![call.rename_method("create_subprocess_exec")?];
            if line.is_inline() {
                edits.push(replace(line.built.span, format!("{}, {}", line.program, line.rest)));
            } else {
                edits.extend([before(line.argument.span, "*"), line.as_list()]);
            }
            Some(edits)
        }
        api if api.starts_with("subprocess.") => {
            matches!(call.named("shell")?.kind, ExprKind::Bool(true)).then_some(())?;
            Some(vec![line.as_list(), call.remove(call.position_of("shell")?)?])
        }
        _ => None,
    }
}

fn go<'p>(code: &Code<'p>, call: &Call<'p>, line: &Line<'p>) -> Option<Vec<Edit>> {
    let args: Vec<_> = call.values().collect();
    let (shell, option) = match (&*code.library_name(call.callee)?, &args[..]) {
        ("os/exec.Command", [shell, option, _]) => (shell, option),
        ("os/exec.CommandContext", [_, shell, option, _]) => (shell, option),
        _ => return None,
    };
    if !matches!(string(shell)?.rsplit('/').next()?, "sh" | "bash") || string(option)? != "-c" {
        return None;
    }
    let all = Span { end: line.argument.span.end, ..shell.span };
    let mut edits = match name(line.argument) {
        Some(variable) => vec![
            replace(line.built.span, format!("[]string{{{}}}", line.rest)),
            replace(all, format!("{}, {variable}...", line.program)),
        ],
        None => vec![replace(all, format!("{}, {}", line.program, line.rest))],
    };
    code.settle_fmt(line.built, &mut edits)?;
    Some(edits)
}
