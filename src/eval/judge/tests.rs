use std::rc::Rc;

use super::code::{in_script, leaves_quotes};
use super::options::{Before, as_option};
use super::paths::in_path;
use super::queries::in_query;
use super::shell::in_shell;
use super::urls::{Request, UrlPlace, in_host, url_place};
use super::*;
use crate::eval::domain::{Chars, Input, Inputs, Known, Occurrence, Traits};
use crate::facts::Origin;
use crate::source::Span;

fn after(before: &str) -> Occurrence {
    let node = Inputs::default().root(Origin::Argument("a".into()));
    Occurrence {
        before: before.into(),
        ..Occurrence::alone(Rc::new(Input::new(node, Span::default(), "".into())))
    }
}

fn without(characters: &str) -> Known {
    Known::without(Chars::of(characters), Span::default())
}

fn check(judge: impl Fn(&Occurrence, &Known) -> Judgement, cases: &[(&str, Known, &str)]) {
    for (before, known, expected) in cases {
        let verdict = match judge(&after(before), known) {
            Judgement { cleared: Some(_), .. } => "safe",
            Judgement { doubt: Some(_), .. } => "doubtful",
            Judgement { weakness: Some(_), .. } => "weak",
            _ => "open",
        };
        assert_eq!(verdict, *expected, "after `{before}`");
    }
}

#[test]
fn quoting_for_a_shell_holds_only_outside_other_quotes() {
    let quoted = Known::described(Traits::SHELL_QUOTED);
    check(
        in_shell,
        &[
            ("ls ", Known::default(), "open"),
            ("ls ", quoted.clone(), "safe"),
            ("ls \"", quoted, "weak"),
        ],
    );
    check(in_shell, &[("ls '", without("'"), "safe"), ("ls ", without(";"), "weak")]);
}

#[test]
fn a_path_is_safe_only_with_its_links_resolved() {
    let [confined, contained] = [Traits::CONFINED, Traits::CONTAINED].map(Known::described);
    let cases = [
        ("/srv/", confined, "safe"),
        ("/srv/", contained, "weak"),
        ("/srv/a-", Known::default(), "doubtful"),
    ];
    check(|place, known| in_path(place, known, false), &cases);
}

#[test]
fn a_query_or_script_must_keep_it_inside_its_own_quotes() {
    check(
        |place, known| in_query(place, known, false),
        &[("a = '", without("'"), "safe"), ("a = \"", without("'"), "open")],
    );
    let literal = Known::described(Traits::LITERAL);
    check(
        in_script,
        &[("f(", literal.clone(), "safe"), ("f('", literal, "open"), ("f(`", without("`"), "open")],
    );
    assert!(
        leaves_quotes(&after("f('"), &Known::default())
            && !leaves_quotes(&after("f('"), &without("'"))
    );
}

#[test]
fn an_option_is_a_flaw_only_for_a_program_that_has_harmful_ones() {
    let of =
        |name| move |place: &_, known: &_| as_option(name, Before::Other, place, known).unwrap();
    check(
        of("git"),
        &[("", Known::default(), "open"), ("", Known::described(Traits::NO_LEADING_DASH), "safe")],
    );
    check(of("unheard-of"), &[("", Known::default(), "doubtful")]);
    assert!(as_option("git", Before::NoOptions, &after(""), &Known::default()).is_none());
}

#[test]
fn the_host_is_fixed_once_the_prefix_has_ended_it() {
    use UrlPlace::{AfterBase, Host, Path, Query};
    let prefixes = [
        "",
        "https://",
        "https://example.com",
        "https://example.com/",
        "…/a/",
        "https://example.com?q=",
    ];
    assert_eq!(prefixes.map(url_place), [Host, Host, AfterBase, Path, Path, Query]);
    let request = Request { follows_redirects: true, ..Request::default() };
    let judge = |was_resolved| {
        let request = &request;
        move |place: &Occurrence, known: &_| {
            in_host(url_place(&place.before), place, known, request, was_resolved)
        }
    };
    check(
        judge(false),
        &[("", Known::default(), "open"), ("https://example.com", Known::default(), "doubtful")],
    );
    check(
        judge(true),
        &[("", Known::default(), "weak"), ("", Known::described(Traits::HOST_FIXED), "safe")],
    );
}

#[test]
fn a_doubled_quote_needs_its_backslash_handled_where_that_escapes() {
    let doubled = Known { doubled: Chars::of("'"), ..Known::default() };
    let both = Known { escaped: Chars::of("\\"), ..doubled.clone() };
    check(|place, known| in_query(place, known, false), &[("a = '", doubled.clone(), "safe")]);
    let cases = [("a = '", doubled, "weak"), ("a = '", both, "safe")];
    check(|place, known| in_query(place, known, true), &cases);
}

#[test]
fn a_fixed_name_limits_a_path_unless_it_is_secret_or_obeyed() {
    let limits = |before, text: &str, is_fresh, only_reads| {
        chooses_only_folder(
            &after(before),
            &Known::default(),
            &Ending { text: text.into(), is_fresh },
            only_reads,
        )
    };
    assert!(limits("", "/package.json", false, true) && limits("", "/out/a.csv", false, false));
    assert!(!limits("", "/package.json", false, false) && !limits("/srv/", "/a.csv", false, true));
    for ending in ["", ".json", "/", "/.env", "/.aws/x", "/*.md", "/…", "/a/.."] {
        assert!(!limits("", ending, false, true), "{ending}");
    }
    assert!(limits("", "/….tmp", true, false) && !limits("", "/….sh", true, false));
}
