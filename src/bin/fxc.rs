//! `hlslc` under FXC's name. It has no subcommands, so an input may have any name.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    hlslc::cli::main(&[])
}
