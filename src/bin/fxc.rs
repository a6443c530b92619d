//! `hlslc` under FXC's name. It has no subcommands, so an input may have any name.

fn main() -> std::process::ExitCode {
    hlslc::cli::main(&[])
}
