//! Running the binary.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn mcp_review() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-review"));
    command.env("NO_COLOR", "1").timeout(std::time::Duration::from_secs(120));
    command
}

/// The JSON report, or what the binary said in its place.
pub fn try_report(target: &Path) -> Result<Value, String> {
    try_review(target).map(|(report, _)| report)
}

/// The JSON report and the exit code.
pub fn try_review(target: &Path) -> Result<(Value, Option<i32>), String> {
    let output = mcp_review().arg(target).args(["--offline", "--format", "json"]).output();
    let output = output.map_err(|error| error.to_string())?;
    let report = serde_json::from_slice(&output.stdout).map_err(|_| {
        format!("no report ({}): {}", output.status, String::from_utf8_lossy(&output.stderr))
    })?;
    Ok((report, output.status.code()))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The findings of a list, one for each place.
pub fn places(findings: &Value) -> Vec<Value> {
    let of = |finding: &Value| match list(&finding["places"]) {
        [] => vec![finding.clone()],
        places => places.to_vec(),
    };
    list(findings).iter().flat_map(of).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
