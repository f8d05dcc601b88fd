//! Lists the inputs that go to code we did not read, and says which of them look dangerous.

use heck::ToSnakeCase;

use super::inert::Scrubber;
use super::model::{Handoff, Likeness};
use crate::facts::{self, Item, Origin, Param, Text};
use crate::load::has_word;

/// What a value is, by the last word of its name.
const NAMES: [(Likeness, &str); 5] = [
    (Likeness::Command, "command commands cmd cmdline commandline shell argv executable"),
    (Likeness::Code, "script scripts javascript js python expression expr snippet"),
    (Likeness::Query, "sql cypher gremlin sparql statement stmt where"),
    (Likeness::Path, "path paths filepath filename file files dir directory dirname cwd"),
    (Likeness::Url, "url urls uri uris href endpoint webhook host hostname"),
];
/// What a value is, by a phrase in its description.
const PHRASES: [(Likeness, &str); 5] = [
    (Likeness::Command, "shell_command command_line command_to_run command_to_execute bash"),
    (
        Likeness::Code,
        "code_to_run code_to_execute code_to_evaluate script_to python_code javascript_code",
    ),
    (Likeness::Query, "sql cypher gremlin sparql"),
    (Likeness::Path, "file_path path_to path_of absolute_path relative_path directory"),
    (Likeness::Url, "url uri"),
];
/// What a tool does with the one free text that it takes, by the word after "run" or "execute".
const OBJECTS: [(Likeness, &str); 3] = [
    (Likeness::Command, "command commands shell bash"),
    (Likeness::Code, "code script scripts javascript python expression"),
    (Likeness::Query, "sql cypher statement"),
];
/// Words that give a callee away wherever they stand in its name.
const PLAIN_CALLEES: [(Likeness, &str); 3] = [
    (Likeness::Command, "exec shell spawn popen cmd bash powershell subprocess"),
    (Likeness::Code, "eval script unpickle"),
    (Likeness::Query, "sql cypher"),
];
/// Whole names of callees that say less, so that an id given to one is still an id.
const LIKELY_CALLEES: [(Likeness, &str); 5] = [
    (Likeness::Command, "run run_sync execute system sh command run_command execute_command"),
    (Likeness::Code, "evaluate compile run_code execute_code render_string"),
    (Likeness::Query, "raw raw_query query_raw execute_query run_query unsafe"),
    (
        Likeness::Path,
        "open open_file read_file write_file load_file save_file send_file from_file to_file \
         delete_file remove_file unzip extract_all",
    ),
    (Likeness::Url, "fetch download goto navigate scrape crawl urlopen fetch_url open_url"),
];
const IDS: &str = "id ids uuid guid key slug token cursor number count limit offset page";
const SEARCHES: &str = "search keyword keywords term terms";
const PROGRAMS: &str = "sh bash cmd powershell pwsh sudo ls cat grep rg find rm cp mv tar curl \
    wget git ssh ping docker kubectl npm npx node python python3 pip make echo ffmpeg";
const STATEMENTS: &str = "SELECT INSERT UPDATE DELETE DROP CREATE ALTER MATCH WITH CALL EXPLAIN";
const ROOTS: [&str; 11] =
    ["./", "../", "~/", "/tmp/", "/var/", "/etc/", "/home/", "/usr/", "/opt/", "/srv/", "/mnt/"];

pub fn describe(item: &Item, scrubber: &Scrubber) -> Vec<Handoff> {
    let mut handoffs: Vec<_> = (item.handoffs.iter())
        .filter_map(|handoff| {
            let (Origin::Argument(input) | Origin::Header(input)) = &handoff.source else {
                return None;
            };
            Some(Handoff {
                input: scrubber.text(input),
                package: scrubber.text(&handoff.package),
                api: scrubber.text(&handoff.api),
                location: scrubber.place(handoff.span),
                looks_like: likeness(item, handoff),
            })
        })
        .collect();
    handoffs.sort();
    handoffs.dedup();
    handoffs
}

pub fn likeness(item: &Item, handoff: &facts::Handoff) -> Option<Likeness> {
    let callee = handoff.api.rsplit([':', '.']).next().unwrap_or_default().to_snake_case();
    let by_use = by_shape(&handoff.before)
        .or_else(|| callee.split('_').find_map(|word| look_up(&PLAIN_CALLEES, word)));
    let Origin::Argument(input) = &handoff.source else { return by_use };
    let judge = |name: &str, param: Option<&Param>| {
        let name = name.to_snake_case();
        if param.is_some_and(|param| !is_free(param)) {
            return None;
        }
        if has_word(IDS, last_word(&name)) {
            return by_use;
        }
        let passed_as = handoff.passed_as.as_deref().unwrap_or_default().to_snake_case();
        let by_name = || [&name, &passed_as].into_iter().find_map(|it| by_name(it));
        let is_search = name.split('_').chain(callee.split('_')).any(|it| has_word(SEARCHES, it));
        by_use.or_else(by_name).or_else(|| {
            let described = || by_phrase(&param?.description.as_ref()?.value);
            (described().or_else(|| by_purpose(item)))
                .or_else(|| look_up(&LIKELY_CALLEES, &callee))
                .filter(|_| !is_search)
        })
    };
    if input.is_empty() && !item.params.is_empty() {
        return item.params.iter().find_map(|param| judge(&param.name, Some(param)));
    }
    judge(input, param_at(item, input))
}

fn look_up(table: &[(Likeness, &str)], word: &str) -> Option<Likeness> {
    table.iter().find(|(_, words)| has_word(words, word)).map(|(likeness, _)| *likeness)
}

fn last_word(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or(name)
}

fn param_at<'i>(item: &'i Item, path: &str) -> Option<&'i Param> {
    let name = path.rsplit('.').next()?;
    let own = item.params.iter().find(|param| param.name == path);
    own.or_else(|| item.all_params().into_iter().find(|param| param.name == name))
}

/// Whether a caller can put text of their own in it.
fn is_free(param: &Param) -> bool {
    param.choices.is_empty()
        && !matches!(param.type_name.as_deref(), Some("number" | "integer" | "boolean"))
}

fn by_name(name: &str) -> Option<Likeness> {
    match name {
        // With another word before it, a code is a country's or an error's.
        "code" | "source_code" | "python_code" | "js_code" => Some(Likeness::Code),
        "file_name" => Some(Likeness::Path),
        "sql_query" => Some(Likeness::Query),
        _ => look_up(&NAMES, last_word(name)),
    }
}

/// Only the opening counts: further on, a description speaks of examples and of other things.
fn by_phrase(description: &str) -> Option<Likeness> {
    let opening = description.split_whitespace().take(6).collect::<Vec<_>>().join(" ");
    let opening = format!("_{}_", opening.to_snake_case());
    let says = |phrases: &str| phrases.split(' ').any(|it| opening.contains(&format!("_{it}_")));
    PHRASES.iter().find(|(_, phrases)| says(phrases)).map(|(likeness, _)| *likeness)
}

fn by_purpose(item: &Item) -> Option<Likeness> {
    let is_text =
        |param: &&Param| is_free(param) && !has_word(IDS, last_word(&param.name.to_snake_case()));
    if item.params.iter().filter(is_text).count() > 1 {
        return None;
    }
    let description = item.description.as_ref().map_or("", |text| &text.value);
    [&*item.name, description].into_iter().find_map(|text| {
        let text = text.to_snake_case();
        let is_verb =
            |word: &&str| has_word("run runs execute executes exec eval evaluate evaluates", word);
        let words = text.split('_').take(12).skip_while(|word| !is_verb(word));
        words.take(5).find_map(|word| look_up(&OBJECTS, word))
    })
}

/// By the constant text that the input is put after.
fn by_shape(before: &str) -> Option<Likeness> {
    let before = before.trim_start();
    let (first, rest) = before.split_once(char::is_whitespace).unwrap_or((before, ""));
    let has_words = first.len() < before.len();
    let is_sql = has_word(STATEMENTS, first)
        || has_word(STATEMENTS, &first.to_uppercase())
            && [" where ", " values", "* from "].iter().any(|it| before.contains(it));
    let is_open_host = first.split_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?']));
    if has_words && is_sql {
        Some(Likeness::Query)
    } else if has_words && (has_word(PROGRAMS, first) || rest.starts_with("--")) {
        Some(Likeness::Command)
    } else if ["(\"", "('", "=> ", "return "].iter().any(|end| before.ends_with(end)) {
        Some(Likeness::Code)
    } else if has_words {
        None
    } else if ROOTS.iter().any(|root| first.trim_start_matches(Text::HOLE).starts_with(root)) {
        Some(Likeness::Path)
    } else {
        is_open_host.then_some(Likeness::Url)
    }
}

impl Likeness {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Command => "a command",
            Self::Code => "code",
            Self::Query => "a query",
            Self::Path => "a path",
            Self::Url => "a URL",
        }
    }
}

impl Handoff {
    /// Who takes the input.
    pub fn taker(&self) -> &str {
        if self.package.is_empty() { &self.api } else { &self.package }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Decision;
    use super::super::sample::Sample;
    use super::*;
    use crate::finding::Mark;

    fn handoff(input: &str, api: &str, before: &str) -> facts::Handoff {
        facts::Handoff {
            source: Origin::Argument(input.into()),
            package: "lib".into(),
            api: api.into(),
            span: Default::default(),
            passed_as: None,
            before: before.into(),
        }
    }

    #[test]
    fn ids_and_search_words_are_only_listed() {
        use Likeness::{Code, Command, Path, Query, Url};
        for (tool, input, api, before, expected) in [
            ("", "issueId", "lib:Client().issues.get", "", None),
            ("", "file_id", "lib:Client().download", "", None),
            ("", "query", "lib:Client().search", "", None),
            ("", "query", "lib:Collection().query", "", None),
            ("", "country_code", "lib:forecast", "", None),
            ("", "user", "lib:Client().request", "/users/", None),
            ("", "user", "lib:get", "https://api.example.com/users/", None),
            ("", "title", "lib:post", "Create a page about ", None),
            ("", "uri", "lib:convert", "", Some(Url)),
            ("", "options.outputPath", "lib:convert", "", Some(Path)),
            ("", "q", "lib:run", "", Some(Command)),
            ("", "id", "lib:execAsync", "", Some(Command)),
            ("", "q", "lib:go", "grep ", Some(Command)),
            ("", "id", "lib:go", "SELECT * FROM t WHERE id = ", Some(Query)),
            ("", "q", "lib:go", "/srv/notes/", Some(Path)),
            ("", "q", "lib:go", "https://", Some(Url)),
            ("Runs a Python script.", "text", "lib:go", "", Some(Code)),
            ("Execute a read-only SQL query", "query", "lib:go", "", Some(Query)),
        ] {
            let description = Some(Text { value: tool.into(), ..Text::default() });
            let item = Item { description, ..Item::default() };
            assert_eq!(likeness(&item, &handoff(input, api, before)), expected, "{input} {api}");
        }
    }

    #[test]
    fn a_hand_off_never_passes_and_only_a_suspect_one_sets_a_condition() {
        for (api, decision) in
            [("lib:forecast", Decision::Adopt), ("lib:exec", Decision::AdoptWithConditions)]
        {
            let mut sample = Sample::clean();
            sample.analysis.servers[0].items[2].handoffs.push(handoff("city", api, ""));
            let review = sample.review();
            assert_eq!(review.verdict.decision, decision);
            let row = review.scorecard.checks.iter().find(|it| it.name == "Handler input").unwrap();
            assert_eq!(row.result, Mark::Unknown);
        }
    }
}
