//! Parses the files that outlive a run: configs, pins and baselines. Each states its version,
//! which is checked first, so that a newer file is not mistaken for a damaged one.

use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Stamp {
    version: u32,
}

pub fn from_toml<T: DeserializeOwned>(text: &str, supported: u32) -> Result<T, String> {
    check(toml::from_str::<Stamp>(text).map_err(|error| error.to_string())?.version, supported)?;
    toml::from_str(text).map_err(|error| error.to_string())
}

pub fn from_json<T: DeserializeOwned>(text: &str, supported: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Stamp {
        schema_version: u32,
    }
    let stamp: Stamp = serde_json::from_str(text).map_err(|error| error.to_string())?;
    check(stamp.schema_version, supported)?;
    serde_json::from_str(text).map_err(|error| error.to_string())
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
