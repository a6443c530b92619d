//! `hlslc` under DXC's name. It has no subcommands, and no profile below shader model 6.

fn main() -> std::process::ExitCode {
    hlslc::cli::main(&[])
}
