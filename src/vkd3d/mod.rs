//! vkd3d-shader's model of a conversion, shared by its C functions and the `vkd3d-compiler`
//! command.
//!
//! Every conversion passes through Direct3D bytecode, since that is what the caller's maps of
//! registers describe. Enums carry the numbers of the C interface. Nothing here is part of the
//! stable API.

mod descriptors;
mod legacy;
mod limits;
mod scan;

pub use descriptors::{Descriptor, DescriptorFlags, Pair};
use hlslc_dxbc::{Container, Tag};
pub use scan::Scan;

use crate::cross::{Glsl, Language, Metal};
use crate::outcome::guarded;
use crate::{
    Error, Flags, Includes, ListingOptions, Options, Output, Profile, ShaderKind, Source, bytecode,
    compile,
};

/// The release of vkd3d whose interface this is.
pub const VERSION: (u32, u32) = (2, 1);

/// What callers look for in a library of Metal.
const METAL_ENTRY_POINT: &str = "shader_entry";

/// `enum vkd3d_shader_source_type`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum SourceType {
    Tpf = 1,
    Hlsl = 2,
    D3dbc = 3,
    Dxil = 4,
    Fx = 5,
    Tx = 6,
}

/// `enum vkd3d_shader_target_type`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum TargetType {
    Spirv = 1,
    SpirvText = 2,
    Assembly = 3,
    D3dbc = 4,
    Tpf = 5,
    Glsl = 6,
    Fx = 7,
    Msl = 8,
}

impl TargetType {
    /// Whether the target is SPIR-V or made from it, so that the maps of bindings apply.
    pub fn is_made_from_spirv(self) -> bool {
        matches!(self, Self::Spirv | Self::SpirvText | Self::Glsl | Self::Msl)
    }

    fn language(self) -> Option<Language> {
        match self {
            // Callers give each stage bindings of its own.
            Self::Glsl => Some(Language::Glsl(Glsl {
                stage_prefix: true,
                ..Glsl::default()
            })),
            Self::Msl => Some(Language::Metal(Metal::default())),
            _ => None,
        }
    }
}

/// The targets of HLSL. Those of bytecode are all but the last three.
const TARGETS: &[TargetType] = &[
    TargetType::Spirv,
    #[cfg(feature = "spirv-text")]
    TargetType::SpirvText,
    #[cfg(feature = "cross")]
    TargetType::Glsl,
    #[cfg(feature = "cross")]
    TargetType::Msl,
    TargetType::Assembly,
    TargetType::D3dbc,
    TargetType::Tpf,
    TargetType::Fx,
];

impl SourceType {
    pub const ALL: &[Self] = &[
        Self::Tpf,
        Self::Hlsl,
        Self::D3dbc,
        Self::Dxil,
        Self::Fx,
        Self::Tx,
    ];

    pub fn targets(self) -> &'static [TargetType] {
        match self {
            Self::Hlsl => TARGETS,
            Self::Tpf | Self::D3dbc | Self::Dxil => &TARGETS[..TARGETS.len() - 3],
            Self::Fx | Self::Tx => &[TargetType::Assembly],
        }
    }

    /// What `bytes` look like.
    pub fn detect(bytes: &[u8]) -> Self {
        match bytes {
            _ if hlslc_backend_fx::Effect::is_effect(bytes) || is_bare_effect(bytes) => Self::Fx,
            _ if !bytecode::is_bytecode(bytes) => Self::Hlsl,
            _ if hlslc_backend_dxil::is_dxil(bytes) => Self::Dxil,
            _ if Container::is_container(bytes) => Self::Tpf,
            [_, _, b'X', b'T', ..] => Self::Tx,
            _ => Self::D3dbc,
        }
    }
}

/// Whether `bytes` are an `FX10` chunk without its container, which is how this interface passes
/// effects. They start with the version of `fx_4_0` or `fx_4_1`.
fn is_bare_effect(bytes: &[u8]) -> bool {
    matches!(bytes, [0x01 | 0x11, 0x10, 0xff, 0xfe, ..])
}

/// `enum vkd3d_result`, but for success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Internal = -1,
    InvalidArgument = -3,
    InvalidShader = -4,
    NotImplemented = -5,
}

/// Why a conversion failed.
#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    pub error: Error,
}

impl Failure {
    pub fn new(fault: Fault, name: &str, message: impl std::fmt::Display) -> Self {
        Self {
            fault,
            error: Error::about(name, message),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let fault = if crate::internal::is_inexpressible(&error) {
            Fault::NotImplemented
        } else {
            Fault::InvalidShader
        };
        Self { fault, error }
    }
}

/// One conversion: [`Self::bytecode`], then [`Self::scan`] if the caller needs it, then
/// [`Self::finish`].
pub struct Request<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub source_type: SourceType,
    pub target_type: TargetType,
    pub profile: Option<&'a str>,
    /// The entry point, macros and flags for HLSL, and the render state for SPIR-V.
    pub options: Options,
    pub spirv: crate::spirv::Options,
    pub listing: ListingOptions,
    /// What [`Self::scan`] has read, so that a translation need not read it again.
    program: Option<Box<hlslc_vsir::Program>>,
}

impl<'a> Request<'a> {
    /// A request with the interface's defaults.
    pub fn new(
        name: &'a str,
        bytes: &'a [u8],
        source_type: SourceType,
        target_type: TargetType,
    ) -> Self {
        let mut spirv = crate::spirv::Options::default();
        spirv.texel_buffer_views = true;
        spirv.texel_buffer_uavs = true;
        spirv.read_uavs_as_r32 = true;
        spirv.tessellation_and_geometry_point_size = true;
        if target_type == TargetType::Glsl {
            spirv.opengl.get_or_insert_default().atomic_counters = true;
        } else if target_type == TargetType::Msl {
            spirv.entry_point = Some(METAL_ENTRY_POINT.into());
        }
        let mut listing = ListingOptions::default();
        listing.instructions_only = source_type != SourceType::Fx;
        Self {
            name,
            bytes,
            source_type,
            target_type,
            profile: None,
            options: Options::for_bytecode(),
            spirv,
            listing,
            program: None,
        }
    }

    fn refuse<T>(&self, fault: Fault, message: impl std::fmt::Display) -> Result<T, Failure> {
        Err(Failure::new(fault, self.name, message))
    }

    pub fn add_flags(&mut self, flags: Flags) {
        self.options.target.flags |= flags;
    }

    /// The source as Direct3D bytecode.
    pub fn bytecode(&self, includes: &mut dyn Includes) -> Result<Output, Failure> {
        if !self.source_type.targets().contains(&self.target_type) {
            return self.refuse(
                Fault::InvalidArgument,
                "this source type cannot be converted to this target type",
            );
        }
        match self.source_type {
            SourceType::Hlsl => {
                let (profile, options) = self.hlsl_options()?;
                let source = Source::new(self.name, self.bytes);
                Ok(limits::compile(source, profile, options, includes)?)
            }
            SourceType::Fx if is_bare_effect(self.bytes) => {
                let mut container = Container::default();
                container.set(Tag::FX10, self.bytes);
                Ok(container.to_bytes().into())
            }
            SourceType::Tpf | SourceType::Dxil
                if let Err(damage) = Container::parse_unchecked(self.bytes) =>
            {
                self.refuse(Fault::InvalidArgument, damage)
            }
            stated if stated != SourceType::detect(self.bytes) => {
                self.refuse(Fault::InvalidShader, "the source is not of the stated type")
            }
            _ => Ok(self.bytes.to_vec().into()),
        }
    }

    fn hlsl_options(&self) -> Result<(Profile, Options), Failure> {
        let Some(name) = self.profile else {
            return self.refuse(Fault::InvalidArgument, "HLSL needs a profile");
        };
        let Some(profile) = Profile::parse(name) else {
            return self.refuse(
                Fault::NotImplemented,
                format_args!("'{name}' is not a profile"),
            );
        };
        let suits = match (self.target_type, profile.kind) {
            (target, ShaderKind::Effect) => target == TargetType::Fx,
            (TargetType::Fx, _) => false,
            (TargetType::D3dbc, _) => profile.is_d3d9(),
            (TargetType::Tpf, _) => !profile.is_d3d9() && !profile.at_least(6, 0),
            _ => true,
        };
        if !suits {
            return self.refuse(
                Fault::InvalidArgument,
                format_args!("the profile {name} does not suit the target type"),
            );
        }
        let mut options = self.options.clone();
        if profile.is_early_pixel() || profile.at_least(5, 1) {
            // To FXC this flag would also mean "compile as ps_2_0", and from 5.1 on it is an error.
            options.target.flags -= Flags::BACKWARDS_COMPATIBLE;
        }
        Ok((profile, options))
    }

    /// A wrong checksum has a code of its own. Computing it takes a tenth of a translation's time,
    /// so it is done again only after a failure.
    fn classify(&self, error: Error) -> Failure {
        let is_damaged =
            self.source_type == SourceType::Tpf && Container::parse(self.bytes).is_err();
        let fault = if is_damaged {
            Fault::InvalidArgument
        } else {
            Fault::InvalidShader
        };
        Failure { fault, error }
    }

    /// Finds what the result of [`Self::bytecode`] binds.
    pub fn scan(&mut self, code: &Output) -> Result<Scan, Failure> {
        let found = guarded(self.name, |diagnostics| {
            let program = compile::decode(&code.bytes, &self.options, diagnostics)?;
            Ok((Scan::of(&program), program))
        });
        let ((scan, program), _warnings) = found.map_err(|error| self.classify(error))?;
        self.program = Some(Box::new(program));
        Ok(scan)
    }

    /// Takes the result of [`Self::bytecode`] to the target type.
    pub fn finish(mut self, mut code: Output) -> Result<Output, Failure> {
        match self.target_type {
            TargetType::Assembly => {
                let listing = bytecode::disassemble_named(self.name, &code.bytes, self.listing);
                code.bytes = listing.map_err(|error| self.classify(error))?.into_bytes();
            }
            TargetType::Spirv | TargetType::SpirvText | TargetType::Glsl | TargetType::Msl => {
                if self.spirv.bindings.is_none() {
                    let scan = self.scan(&code)?;
                    scan.supply_defaults(self.target_type, &mut self.spirv);
                }
                let program = self.program.map(|boxed| *boxed);
                let mut options = self.options.spirv(self.spirv);
                options.target.language = self.target_type.language();
                let module = compile::translate_decoded(self.name, &code.bytes, program, &options)?;
                code.bytes = module.bytes;
                #[cfg(feature = "spirv-text")]
                if self.target_type == TargetType::SpirvText {
                    code.bytes = crate::spirv_text::disassemble(self.name, &code.bytes)?.into();
                }
            }
            TargetType::Fx => {
                if let Ok(container) = Container::parse(&code.bytes)
                    && let Some(effect) = container.find(Tag::FX10)
                {
                    code.bytes = effect.data.to_vec();
                }
            }
            TargetType::D3dbc | TargetType::Tpf => {}
        }
        Ok(code)
    }
}
