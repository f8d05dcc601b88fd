#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mcp_review::fuzzing::advisory(bytes));
