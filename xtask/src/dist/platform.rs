//! What a tree is built for, and what that system calls its files.

use std::path::PathBuf;

use anyhow::Result;

use crate::workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Linux,
    Windows,
    Apple,
    WebAssembly,
    Other,
}

impl System {
    /// `name` is a target triple, or the name of a system alone.
    fn of(name: &str) -> Self {
        let known = name.split('-').find_map(|part| match part {
            "linux" => Some(Self::Linux),
            "windows" => Some(Self::Windows),
            "apple" | "macos" => Some(Self::Apple),
            "wasm32" => Some(Self::WebAssembly),
            _ => None,
        });
        known.unwrap_or(Self::Other)
    }
}

pub struct Platform<'a> {
    pub system: System,
    /// `None` for this machine.
    triple: Option<&'a str>,
    profile: &'a str,
    /// Whether to build with the Cargo feature `cross`.
    pub has_cross: bool,
}

impl<'a> Platform<'a> {
    pub fn new(triple: Option<&'a str>, profile: &'a str) -> Self {
        Self {
            system: System::of(triple.unwrap_or(std::env::consts::OS)),
            triple,
            profile,
            has_cross: false,
        }
    }

    /// Runs Cargo with `words`, and gives the folder that holds what it built.
    pub fn build(&self, words: &str) -> Result<PathBuf> {
        let features = if self.has_cross {
            " --features cross"
        } else {
            ""
        };
        workspace::build_for(self.triple, self.profile, &format!("{words}{features}"))
    }

    /// The file of the program called `name`.
    pub fn program(&self, name: &str) -> String {
        match self.system {
            System::Windows => format!("{name}.exe"),
            _ => name.into(),
        }
    }

    /// The file that a Windows program links, to use the DLL called `name`.
    pub fn import_library(&self, name: &str) -> String {
        let is_msvc = |triple: &str| triple.ends_with("msvc");
        if self.triple.map_or(cfg!(target_env = "msvc"), is_msvc) {
            format!("{name}.dll.lib")
        } else {
            format!("lib{name}.dll.a")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Platform;

    #[test]
    fn files_are_named_for_the_target_and_not_for_this_machine() {
        let of = |triple| Platform::new(Some(triple), "release");
        assert_eq!(of("i686-pc-windows-gnu").program("fxc"), "fxc.exe");
        assert_eq!(of("aarch64-unknown-linux-gnu").program("fxc"), "fxc");
        assert_eq!(of("i686-pc-windows-gnu").import_library("a"), "liba.dll.a");
        assert_eq!(
            of("x86_64-pc-windows-msvc").import_library("a"),
            "a.dll.lib"
        );
    }
}
