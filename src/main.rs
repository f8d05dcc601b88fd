fn main() -> std::process::ExitCode {
    mcp_review::run(std::env::args_os())
}
