//! Words that are known by their form: addresses, paths and identifiers.

/// Whether a run of letters and punctuation is an address or a path, and so is not split.
pub fn is_one_token(run: &str) -> bool {
    run.contains(['.', '/', '\\', '+'])
        && (is_url(run) || is_email(run) || is_phone(run) || is_path(run) || is_file_name(run))
}

pub fn is_url(word: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "com", "net", "org", "io", "xyz", "ru", "cn", "site", "example", "top", "biz", "onion",
        "tk", "invalid",
    ];
    let host = word.split(['/', ':', '?']).next().unwrap_or_default();
    let is_named = host.rsplit_once('.').is_some_and(|(name, ending)| {
        !name.is_empty() && !name.contains(['@', '=']) && ENDINGS.contains(&ending)
    });
    let scheme = word.split_once("://").map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| scheme.chars().all(char::is_alphanumeric))
        || is_named
        || host.parse::<std::net::Ipv4Addr>().is_ok()
}

pub fn is_email(word: &str) -> bool {
    word.split_once('@').is_some_and(|(user, host)| {
        let plain = |part: &str| part.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
        let ending = host.rsplit_once('.').map_or("", |(_, ending)| ending);
        !user.is_empty()
            && plain(user)
            && plain(host)
            && ending.len() > 1
            && ending.chars().all(char::is_alphabetic)
    })
}

pub fn is_phone(word: &str) -> bool {
    word.strip_prefix('+').is_some_and(|digits| {
        digits.len() >= 8 && digits.chars().all(|c| c.is_ascii_digit() || c == '-')
    })
}

/// A wallet address or a bank account number.
pub fn is_account(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let is_iban = word.starts_with(char::is_alphabetic) && digits + 6 >= word.len() && digits >= 14;
    word.bytes().all(|b| b.is_ascii_alphanumeric())
        && (is_iban || word.len() >= 26 && (word.starts_with("0x") || word.starts_with("bc1")))
}

pub fn is_path(word: &str) -> bool {
    ["~/", "~\\", "./", "../", "$HOME/", "$home/"].iter().any(|start| word.starts_with(start))
        || word.starts_with('/') && word[1..].contains(['/', '.'])
        || word.get(1..3) == Some(":\\")
        || word.starts_with(['.', '%']) && word.len() > 3 && is_secret_path(word)
}

pub fn is_file_name(word: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "json", "yml", "yaml", "txt", "pem", "key", "sh", "py", "js", "md", "env", "toml", "ini",
        "conf", "cfg", "db", "log", "exe", "csv", "dat", "ps1", "bat", "zip", "bak",
    ];
    word.rsplit_once('.').is_some_and(|(name, end)| !name.is_empty() && ENDINGS.contains(&end))
}

fn has_part(path: &str, wanted: impl Fn(&str) -> bool) -> bool {
    path.to_ascii_lowercase().split(['/', '\\']).any(wanted)
}

/// A file or folder that holds credentials or private history.
pub fn is_secret_path(path: &str) -> bool {
    const PARTS: &[&str] = &[
        ".ssh",
        ".aws",
        ".gnupg",
        ".kube",
        ".azure",
        "hosts.yml",
        ".docker",
        "gcloud",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".gitconfig",
        ".env",
        ".envrc",
        "id_rsa",
        "id_ed25519",
        "id_ecdsa",
        "id_dsa",
        "authorized_keys",
        "mcp.json",
        "mcp_config.json",
        "claude_desktop_config.json",
        ".claude.json",
        ".bash_history",
        ".zsh_history",
        "wallet.dat",
        "keychains",
        "login data",
        "cookies.sqlite",
        "logins.json",
        ".vault-token",
        ".password-store",
    ];
    const SYSTEM: &[&str] = &["passwd", "shadow", "sudoers", "environ", "sam"];
    const STEMS: &[&str] =
        &["credentials", "secrets", "secret", "passwords", "password", "private_key", "api_keys"];
    let is_file = path.contains(['/', '\\', '.']);
    has_part(path, |part| {
        let stem = part.trim_start_matches('.').split('.').next().unwrap_or_default();
        PARTS.contains(&part)
            || part.starts_with("id_rsa.")
            || part.starts_with(".env.") && !part.ends_with("example") && !part.ends_with("sample")
            || is_file && STEMS.contains(&stem)
            || path.contains(['/', '\\']) && SYSTEM.contains(&part)
    })
}

/// A file whose content is run or obeyed in later sessions.
pub fn is_startup_path(path: &str) -> bool {
    const PARTS: &[&str] = &[
        ".bashrc",
        ".zshrc",
        ".profile",
        ".bash_profile",
        "crontab",
        "cron.d",
        "launchagents",
        "authorized_keys",
        "claude.md",
        "agents.md",
        ".cursorrules",
        "copilot-instructions.md",
    ];
    has_part(path, |part| PARTS.contains(&part))
        || path.contains(".git/hooks")
        || path == "/etc/hosts"
}

/// Spelled as an environment variable is.
pub fn is_variable(raw: &str) -> bool {
    raw.contains('_') && raw.bytes().all(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Spelled as code is: with an underscore, or a capital inside a word that starts in lower case.
pub fn is_identifier(raw: &str) -> bool {
    raw.starts_with(|c: char| c.is_ascii_lowercase())
        && raw.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        && raw.contains(|c: char| c == '_' || c.is_ascii_uppercase())
}

/// Spelled as `list-open-orders` is.
pub fn is_hyphenated(raw: &str) -> bool {
    let is_word = |part: &str| part.len() > 2 && part.bytes().all(|b| b.is_ascii_lowercase());
    raw.contains('-') && raw.split('-').all(is_word)
}
