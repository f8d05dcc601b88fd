#!/usr/bin/env bash
# Sets the step output `binary`, building mcp-review unless the workflow has one.
set -euo pipefail

binary=$INPUT_BINARY
if [ -z "$binary" ]; then
  # In the workspace, cargo would obey the reviewed project's .cargo and rust-toolchain files.
  cd "$GITHUB_ACTION_PATH"
  cargo install --quiet --locked --path . --root "$RUNNER_TEMP/mcp-review"
  binary=$RUNNER_TEMP/mcp-review/bin/mcp-review
fi
echo "binary=${binary//$'\n'/}" >>"$GITHUB_OUTPUT"
