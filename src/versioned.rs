//! Parses the files that outlive a run: configs, pins and baselines. Each states its version,
//! which is checked first, so that a newer file is not mistaken for a damaged one.

use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Stamp {
    version: u32,
}

pub fn from_toml<T: DeserializeOwned>(text: &str, supported: u32) -> Result<T, String> {
    let placed = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} at line {}", without_values(error.message()), before.matches('\n').count() + 1)
    };
    check(toml::from_str::<Stamp>(text).map_err(placed)?.version, supported)?;
    toml::from_str(text).map_err(placed)
}

/// The file may be the wrong one and hold a token, so a message quotes neither a line nor a string.
fn without_values(message: &str) -> String {
    let start = message.split_once("string \"").map(|it| it.0);
    let end = message.rsplit_once('"').map(|it| it.1);
    start.zip(end).map_or(message.to_owned(), |(start, end)| format!("{start}a string{end}"))
}

pub fn from_json<T: DeserializeOwned>(text: &str, supported: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Stamp {
        schema_version: u32,
    }
    let unquoted = |error: serde_json::Error| without_values(&error.to_string());
    check(serde_json::from_str::<Stamp>(text).map_err(unquoted)?.schema_version, supported)?;
    serde_json::from_str(text).map_err(unquoted)
}

fn check(version: u32, supported: u32) -> Result<(), String> {
    match version {
        0 => Err("there is no version 0".into()),
        _ if version > supported => Err(format!(
            "it has version {version}, and this mcp-review reads up to {supported}: upgrade mcp-review"
        )),
        _ => Ok(()),
    }
}
