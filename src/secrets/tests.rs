use super::*;

/// Made at run time, so that scanners find nothing in this file.
fn noise(length: usize) -> String {
    let alphabet = b"q7Wm2Zk9Rt4Bv8Nc3Hj5Ld6Pf";
    (0..length).map(|at| char::from(alphabet[at * 7 % alphabet.len()])).collect()
}

fn redacted(template: &str) -> String {
    Redactor::default().redact(&template.replace('§', &noise(40))).into_owned()
}

#[test]
fn credentials_are_redacted_by_form_and_by_name() {
    for (text, expected) in [
        ("token = 'ghp_§'", "token = '<redacted: GitHub token>'"),
        ("a\\nsk-ant-§ b", "a\\n<redacted: Anthropic API key> b"),
        ("SG.§.§", "<redacted: SendGrid key>"),
        ("eyJ§.eyJ§.§", "<redacted: JSON web token>"),
        ("pg://app:§@db.example.com/x", "pg://app:<redacted: password in a URL>@db.example.com/x"),
        ("api_key: str = \"§\"", "api_key: str = \"<redacted: credential>\""),
        ("getenv('APP_SECRET', '§')", "getenv('APP_SECRET', '<redacted: credential>')"),
        ("env.API_TOKEN || `§`", "env.API_TOKEN || `<redacted: credential>`"),
        ("DB_PASSWORD=tulip4tulip\nA=b", "DB_PASSWORD=<redacted: password>\nA=b"),
        ("/v1?api_key=§&q=1", "/v1?api_key=<redacted: credential>&q=1"),
        ("Authorization: 'Bearer §'", "Authorization: 'Bearer <redacted: credential>'"),
    ] {
        assert_eq!(redacted(text), expected);
    }
    let key = ["-----BEGIN EC PRIVATE", " KEY-----\n§\n§\n-----END"].concat();
    assert!(redacted(&key).ends_with("KEY-----\n<redacted: private key>\n-----END"));
}

#[test]
fn look_alikes_are_not_findings() {
    for text in [
        "api_key = 'your-api-key-goes-here-1'",
        "token = readTokenFromEnvironment2",
        "password = input('Password 1: ')",
        "password: 'The password of account 1'",
        "nextPageToken: '§'",
        "checksum = '§'",
        "secret = '${VAULT_SECRET_2}'",
        "pg://user:password@db.example.com",
        "vault://:key_1234@vault.example.com",
        "{\"input-password\": \"2031-04-17\"}",
        "pg://app:${PASSWORD}@db.example.com",
        "sk-learn-compatible-estimator-interface-for-pipelines",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "key.startsWith('-----BEGIN PRIVATE KEY-----')",
    ] {
        let found = find(&text.replace('§', &noise(40)));
        assert!(found.iter().all(|secret| secret.certainty == Certainty::Placeholder), "{text}");
    }
}

#[test]
fn a_known_value_is_redacted_away_from_its_name() {
    let redactor = Redactor::new(&[("tulip4tulip".into(), "password")]);
    assert_eq!(redactor.redact("Log in with tulip4tulip."), "Log in with <redacted: password>.");
}

#[test]
fn a_value_is_taken_as_far_as_its_format_takes_it() {
    for (path, text, value) in [
        (".env", "DB_PASSWORD=tulip4tulip&rest; é'<x\nA=b", "tulip4tulip&rest; é'<x"),
        (".env", "DB_PASSWORD=ab&tulip4\r", "ab&tulip4"),
        (".env", "DB_PASSWORD=\"tulip 4\ntulip\" # why", "tulip 4\ntulip"),
        ("a.yaml", "password: 'tulip4tulip''s' # why", "tulip4tulip''s"),
        ("a.json", r#"{"password": "tulip4tulip\"é", "a": 1}"#, r#"tulip4tulip\"é"#),
        ("a.json", r#"["-e", "DB_PASSWORD=tulip4tulip;rest","b"]"#, "tulip4tulip;rest"),
        ("a.txt", "pg://app:tulipé4tulip@db.example.com", "tulipé4tulip"),
    ] {
        let file = SourceFile::new(path.into(), text.into(), None);
        assert_eq!(values(text, &scan(text, Syntax::of(&file)))[0].0, value);
    }
}

#[test]
fn a_cut_secret_is_hidden_and_a_word_in_one_is_not() {
    let redactor = Redactor::new(&[(noise(40), "credential"), ("postgres123".into(), "password")]);
    let text = format!("postgres takes {}…", &noise(40)[..7]);
    assert_eq!(redactor.redact(&text), "postgres takes <redacted: credential>…");
}

#[test]
fn no_cut_of_a_text_makes_the_scan_panic() {
    let text = "é SG.§.é eyJ§.eyJ§é a://b:é@c token='é' Bearer é pwd:\\".replace('§', &noise(40));
    for (at, _) in text.char_indices() {
        for part in [&text[..at], &text[at..]] {
            assert!(find(part).iter().all(|secret| part.get(secret.bytes.clone()).is_some()));
        }
    }
}
