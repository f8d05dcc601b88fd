#!/usr/bin/env bash
# Reviews the target, writes the job summary, leaves SARIF for upload, and exits as the gate does.
set -euo pipefail

arguments=()
option() {
  if [ -n "$2" ]; then arguments+=("--$1=$2"); fi
}
flag() {
  case $2 in
    true) arguments+=("--$1") ;;
    false) ;;
    *) echo "::error::The input $1 must be true or false." && exit 2 ;;
  esac
}
option fail-on "$INPUT_FAIL_ON"
option since "$INPUT_SINCE"
option baseline "$INPUT_BASELINE"
option pinned "$INPUT_PINNED"
option config "$INPUT_CONFIG"
option osv-db "$INPUT_OSV_DB"
option public-registry "$INPUT_PUBLIC_REGISTRY"
flag trust-target "$INPUT_TRUST_TARGET"
flag allow-incomplete "$INPUT_ALLOW_INCOMPLETE"
flag offline "$INPUT_OFFLINE"
flag no-lookups "$INPUT_NO_LOOKUPS"

reports=$(mktemp -d "$RUNNER_TEMP/mcp-review.XXXXXX")
case $INPUT_DETAILS/$IS_PRIVATE in
  true/* | auto/true) arguments+=(--output github=- --output "markdown=$reports/details.md") ;;
  false/* | auto/*) arguments+=(--output summary=-) ;;
  *) echo "::error::The input details must be true, false or auto." && exit 2 ;;
esac
arguments+=(--output "summary=$reports/counts.md" --output "sarif=$reports/mcp-review.sarif")

code=0
"$BINARY" "${arguments[@]}" -- "$INPUT_TARGET" || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [ -f "$reports/mcp-review.sarif" ]; then
  echo "sarif-file=$reports/mcp-review.sarif" >>"$GITHUB_OUTPUT"
  # GitHub drops a job summary above 1 MiB.
  if [ -f "$reports/details.md" ] && [ "$(wc -c <"$reports/details.md")" -lt 1000000 ]; then
    cat "$reports/details.md"
  else
    printf '## mcp-review\n\n' && cat "$reports/counts.md"
  fi >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
