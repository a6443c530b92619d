//! The ways to compile a shader.

use std::sync::Arc;

use hlslc::{Flags, NoIncludes, Options, Output, Profile, ShaderKind, Source, Workbench};

use super::finding::Finding;

/// An option as the command spells it, and as the API takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub name: &'static str,
    flags: Flags,
}

impl Switch {
    pub const fn new(name: &'static str, flags: Flags) -> Self {
        Self { name, flags }
    }
}

pub const OD: Switch = Switch::new("-Od", Flags::SKIP_OPTIMISATION);
pub const O3: Switch = Switch::new("-O3", Flags::LEVEL_3);
pub const AVOID_FLOW_CONTROL: Switch = Switch::new("-Gfa", Flags::AVOID_FLOW_CONTROL);
pub const STRICT: Switch = Switch::new("-Gis", Flags::IEEE_STRICT);
pub const NATIVE_16_BIT: Switch = Switch::new("-enable-16bit-types", Flags::NATIVE_16_BIT_TYPES);
/// Each shader is also compiled with one of these.
pub const OTHERS: [Switch; 4] = [
    Switch::new("-O0", Flags::LEVEL_0),
    AVOID_FLOW_CONTROL,
    Switch::new("-Gfp", Flags::PREFER_FLOW_CONTROL),
    STRICT,
];

/// One way to compile a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub profile: String,
    pub switches: Vec<Switch>,
    pub route: Route,
}

/// Which result of a compile the interpreter runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The profile's own bytecode.
    Direct,
    /// The VSIR that the SPIR-V writer gets.
    Spirv,
    /// The same, by way of DXBC.
    Translated,
    /// With a preshader, against the same effect without one.
    Effect,
}

pub fn compile(text: &str, options: &Options) -> Result<Output, hlslc::Error> {
    hlslc::compile(
        Source::new("random.hlsl", text.as_bytes()),
        options,
        &mut NoIncludes,
    )
}

impl Build {
    /// `version` is the end of a profile's name, such as `5_0`.
    pub fn new(kind: ShaderKind, version: &str, switches: &[Switch]) -> Self {
        Self {
            profile: format!("{}_{version}", kind.prefix()),
            switches: switches.into(),
            route: Route::Direct,
        }
    }

    pub fn by(self, route: Route) -> Self {
        Self { route, ..self }
    }

    pub fn with(mut self, switch: Switch) -> Self {
        self.switches.push(switch);
        self
    }

    /// The same build with `switch` in place of those that steer the optimiser.
    pub fn optimised(&self, switch: Switch) -> Self {
        let mut build = self.clone();
        build
            .switches
            .retain(|old| ![OD, O3].contains(old) && !OTHERS.contains(old));
        build.with(switch)
    }

    pub fn target(&self) -> Profile {
        Profile::parse(&self.profile).expect("the generators name only profiles that exist")
    }

    /// The options of the `hlslc` command that do the same.
    pub fn command_line(&self) -> String {
        let route = match self.route {
            Route::Direct => "",
            Route::Spirv => " -spirv",
            Route::Translated => ", then -spirv",
            Route::Effect => ", in an fx_2_0 effect",
        };
        let switches: String = self
            .switches
            .iter()
            .map(|switch| format!(" {}", switch.name))
            .collect();
        format!("-T {}{switches}{route}", self.profile)
    }

    /// The options for the API, with the verifier after each pass.
    pub fn options(&self) -> Options {
        let flags = self.switches.iter().map(|switch| switch.flags).collect();
        Options::new(self.target())
            .flags(flags)
            .workbench(Arc::new(Workbench::new().verify(true)))
    }

    /// The profile's own bytecode.
    pub fn compile(&self, text: &str) -> Result<Vec<u8>, Finding> {
        Ok(compile(text, &self.options())?.bytes)
    }
}
