// Evaluation makes many small values, and the system allocator took a fifth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // A large list would move out of the reserved arena and reserve twice its size, which `ulimit -v` counts.
    mimalloc::option_set(mimalloc::sys::mi_option_remap_threshold, 0);
    mcp_review::run(std::env::args_os())
}
