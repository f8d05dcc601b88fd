//! The fix for a flow, in terms of its language, its library and its input.

use super::Reach;
use super::wording::source_name;
use crate::facts::{Dialect, Flow, GuardKind, Hazard};
use crate::rules::shared::pick;
use crate::source::Language;

const SANDBOX: &str = "Run the server in a sandbox with only the access that it needs, and have a \
                       person approve each call.";

pub fn fix(reach: &Reach, language: Option<Language>) -> Option<String> {
    let flow = reach.flow;
    if reach.by_design && flow.hazard == Hazard::Path {
        return Some(
            "Offer a setting that keeps paths inside the folders that the user lists.".into(),
        );
    }
    if reach.by_design && flow.hazard != Hazard::Regex {
        return Some(SANDBOX.into());
    }
    // Setting it is no advice to give, since it may also allow what the check is there to limit.
    for guard in &flow.weak_guards {
        if let GuardKind::OffUnless(setting) = &guard.kind {
            return Some(format!(
                "Make the check on every call, not only when `{setting}` is set."
            ));
        }
    }
    let fix = Fix { flow, input: source_name(&flow.source), language: language? };
    Some(match flow.hazard {
        Hazard::Shell => fix.shell(),
        Hazard::Program => format!("Let {} only pick from a fixed list of programs.", fix.input),
        Hazard::Option => fix.option(),
        Hazard::Path => fix.path(),
        Hazard::PathRace => fix.race(),
        Hazard::Host => fix.host(),
        Hazard::UrlPath => fix.url_path(),
        Hazard::Query => fix.query(),
        Hazard::Code => fix.code(),
        Hazard::Deserialization => fix.deserialization(),
        Hazard::Regex => fix.regex(reach.by_design),
    })
}

struct Fix<'a> {
    flow: &'a Flow,
    input: String,
    language: Language,
}

impl Fix<'_> {
    fn pick<'t>(&self, javascript: &'t str, python: &'t str, go: &'t str) -> &'t str {
        pick(self.language, javascript, python, go)
    }

    fn api_has(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.flow.api.contains(word))
    }

    fn shell(&self) -> String {
        let input = &self.input;
        if self.flow.whole {
            return format!(
                "Split {input} into words, check the program against a fixed list, and run the \
                 words without a shell."
            );
        }
        if self.api_has(&["ssh", "paramiko", "fabric", "netmiko"]) {
            let quote = self.pick("`shell-quote`", "`shlex.quote`", "`shellescape.Quote`");
            return format!("The remote side always uses a shell, so quote {input} with {quote}.");
        }
        let call = match self.language {
            Language::Python if self.api_has(&["asyncio"]) => {
                "`asyncio.create_subprocess_exec(program, *args)`"
            }
            Language::Python => "`subprocess.run([program, *args])`",
            Language::Go => "`exec.Command(program, args...)`",
            _ if self.api_has(&["Sync"]) => "`execFileSync(program, args)`",
            _ => "`execFile(program, args)`",
        };
        format!("Use {call} with no shell, and pass {input} as one of the arguments.")
    }

    fn option(&self) -> String {
        let marker = match self.flow.program.as_deref() {
            Some("git") => "`--end-of-options` (`--` for a path)",
            _ => "`--`, if the program takes it,",
        };
        format!("Refuse {} when it starts with `-`, or put {marker} before it.", self.input)
    }

    fn path(&self) -> String {
        let (input, weak) = (&self.input, &self.flow.weak_guards);
        if weak.iter().any(|guard| guard.kind == GuardKind::UnconfinedEntries) {
            let how = self.pick("", ", as `filter=\"data\"` does for `tarfile`", "");
            return format!("Refuse entries that would land outside the destination{how}.");
        }
        // A program, whose name has its subcommand after a space, cannot be handed a root.
        if self.language == Language::Go && !self.api_has(&[" "]) {
            return format!(
                "Open the allowed folder with `os.OpenRoot`, and open {input} through that root \
                 instead of with `{}`.",
                self.flow.api
            );
        }
        let resolve = self.pick("`fs.realpath`", "`Path.resolve()`", "`filepath.EvalSymlinks`");
        let test = self.pick(
            "starts with `root + path.sep`",
            "`is_relative_to(root)`",
            "starts with the root and a separator",
        );
        format!("Resolve {input} with {resolve}, and refuse it unless the result {test}.")
    }

    fn race(&self) -> String {
        let how = self.pick(
            "with `O_NOFOLLOW`, and work on the handle",
            "with `os.open`, `dir_fd` and `O_NOFOLLOW`, and work on the descriptor",
            "through an `os.Root` for the allowed folder",
        );
        format!("Open the file {how}.")
    }

    fn host(&self) -> String {
        let host = self.pick("`new URL(…).hostname`", "`urlsplit(…).hostname`", "`URL.Hostname()`");
        let redirects = match self.language {
            _ if !self.flow.follows_redirects => "",
            Language::Go => " Check each redirect in `CheckRedirect`.",
            Language::Python if self.api_has(&["httpx"]) => " Set `follow_redirects=False`.",
            Language::Python if self.api_has(&["requests", "aiohttp"]) => {
                " Set `allow_redirects=False`."
            }
            _ if self.api_has(&["axios"]) => " Set `maxRedirects: 0`.",
            _ if self.api_has(&["fetch"]) => " Set `redirect: \"error\"`.",
            _ => " Check each redirect too.",
        };
        let otherwise = match self.flow.with_credentials {
            true => "Send credentials to no other host.",
            false => {
                "If any public host is needed, refuse private, loopback and link-local addresses \
                 when connecting."
            }
        };
        let input = &self.input;
        format!("Check the host of {input} ({host}) against a fixed list. {otherwise}{redirects}")
    }

    fn url_path(&self) -> String {
        let encode = self.pick("`encodeURIComponent`", "`quote(…, safe=\"\")`", "`url.PathEscape`");
        format!("Encode {} with {encode}, and refuse `.` and `..`.", self.input)
    }

    fn query(&self) -> String {
        let (input, dialect) = (&self.input, self.flow.dialect.as_ref().unwrap_or(&Dialect::Sql));
        if self.flow.whole {
            return format!(
                "Have the database enforce the limit: run {input} as a single statement, under an \
                 account that can do no more than the tool claims."
            );
        }
        let placeholder = match dialect {
            Dialect::MongoDb => {
                return format!("Refuse {input} unless it is a string, or put it under `$eq`.");
            }
            Dialect::Cypher => " (`$name`)",
            Dialect::Sql if self.api_has(&["sqlalchemy"]) => " (`:name`)",
            Dialect::Sql if self.api_has(&["sqlite", "duckdb", "odbc"]) => " (`?`)",
            Dialect::Sql if self.api_has(&["psycopg"]) => " (`%s`)",
            Dialect::Sql if self.api_has(&["mysql"]) => self.pick(" (`?`)", " (`%s`)", " (`?`)"),
            Dialect::Sql if self.api_has(&["pg.", "pgx"]) => " (`$1`)",
            Dialect::Sql => "",
            _ => {
                return format!(
                    "Pass {input} as a parameter if the {dialect} client has them. Otherwise hold \
                     it to the form of a name or an id."
                );
            }
        };
        format!(
            "If {input} is a value, pass it as a bound parameter{placeholder}. If it names a table \
             or a column, take it from a fixed list."
        )
    }

    fn code(&self) -> String {
        let input = &self.input;
        match self.flow.dialect {
            Some(Dialect::Template) => {
                format!("Keep the template fixed, and pass {input} as a variable.")
            }
            Some(Dialect::ModuleName) => {
                format!("Let {input} only pick from a fixed list of modules.")
            }
            Some(Dialect::AppleScript) => format!(
                "Keep the script fixed, and pass {input} as an argument of `osascript`, which \
                 `on run argv` receives."
            ),
            Some(Dialect::InBrowser(_)) => {
                format!("Keep the script a fixed function, and pass {input} to it as an argument.")
            }
            _ if self.flow.whole => {
                let parser = self.pick("`JSON.parse`", "`ast.literal_eval`", "`json.Unmarshal`");
                format!(
                    "Do not give {input} to `{}`. Read it with {parser}, or with a parser for the \
                     few operations that the tool needs.",
                    self.flow.api
                )
            }
            _ => {
                let encode = self.pick("`JSON.stringify`", "`json.dumps`", "`json.Marshal`");
                format!("Keep the code fixed, and pass {input} as data, encoded with {encode}.")
            }
        }
    }

    fn deserialization(&self) -> String {
        let api = &self.flow.api;
        match api.split('.').next().unwrap_or_default() {
            "yaml" => format!("Use `yaml.safe_load` in place of `{api}`."),
            "torch" => format!("Pass `weights_only=True` to `{api}`."),
            "numpy" => format!("Pass `allow_pickle=False` to `{api}`."),
            _ => format!("Read {} as JSON: `{api}` cannot be made safe.", self.input),
        }
    }

    fn regex(&self, is_meant_as_pattern: bool) -> String {
        let engine = self.pick("the `re2` package", "`google-re2`", "the standard `regexp`");
        let escape = self.pick("`RegExp.escape`", "`re.escape`", "`regexp.QuoteMeta`");
        match is_meant_as_pattern {
            true => format!("Compile {} with {engine}, which runs in linear time.", self.input),
            false => format!(
                "Escape {} with {escape}. If it must be a pattern, compile it with {engine}.",
                self.input
            ),
        }
    }
}
