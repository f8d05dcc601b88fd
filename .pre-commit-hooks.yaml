- id: mcp-review
  name: mcp-review
  description: Fails on a finding or a rug pull that the last commit did not have
  language: rust
  entry: mcp-review
  args: [., --offline, --since, HEAD]
  pass_filenames: false
  always_run: true
