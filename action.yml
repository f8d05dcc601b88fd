name: mcp-review
description: Reviews the source of an MCP server without running it, and fails on serious findings
branding:
  icon: shield
  color: blue

inputs:
  target:
    description: The server's folder, or any other target
    default: .
  fail-on:
    description: critical, high, medium, low or never. Empty takes the config's value, or high
  since:
    description: Fail only on findings that are new since this git revision, and on rug pulls
  baseline:
    description: Fail only on findings that this earlier JSON report lacks
  pinned:
    description: Also fail when the server has drifted from this pin file
  config:
    description: A TOML config
  trust-target:
    description: Obey the target's own mcp-review.toml and suppression comments
    default: "false"
  allow-incomplete:
    description: Pass even if code that the server loads could not be analysed, or a look-up failed
    default: "false"
  offline:
    description: Make no network request
    default: "false"
  no-lookups:
    description: Download the target if need be, but ask OSV and the metadata services nothing
    default: "false"
  osv-db:
    description: A folder with a downloaded copy of OSV's database, to use instead of the service
  public-registry:
    description: The address of a mirror of the public registry, whose packages may be looked up
  details:
    description: >-
      true shows findings in the log and the job summary; false shows counts only; auto shows
      findings only in a private repository, since a public log would disclose an unfixed flaw
    default: auto
  binary:
    description: An mcp-review binary to use. Empty builds this version of it

outputs:
  sarif-file:
    description: The SARIF report, for github/codeql-action/upload-sarif
    value: ${{ steps.review.outputs.sarif-file }}
  exit-code:
    description: 0 passed, 1 a finding, 2 wrong usage, 3 incomplete
    value: ${{ steps.review.outputs.exit-code }}

# Inputs reach the scripts only as environment variables, never as text of a command.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        INPUT_BINARY: ${{ inputs.binary }}
    - id: review
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/review.sh"
      env:
        BINARY: ${{ steps.install.outputs.binary }}
        IS_PRIVATE: ${{ github.event.repository.private }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_PINNED: ${{ inputs.pinned }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TRUST_TARGET: ${{ inputs.trust-target }}
        INPUT_ALLOW_INCOMPLETE: ${{ inputs.allow-incomplete }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_NO_LOOKUPS: ${{ inputs.no-lookups }}
        INPUT_OSV_DB: ${{ inputs.osv-db }}
        INPUT_PUBLIC_REGISTRY: ${{ inputs.public-registry }}
        INPUT_DETAILS: ${{ inputs.details }}
