//! GLSL and the Metal Shading Language, which SPIRV-Cross makes from the SPIR-V.
//!
//! They need the Cargo feature `cross`. Without it a compile that asks for one gives an error.
//!
//! ```
//! use hlslc::cross::{Glsl, Language};
//! use hlslc::{NoIncludes, Options, Profile, Source};
//!
//! let source = Source::new("a.hlsl", b"float4 main() : SV_Target { return 1; }");
//! let glsl = Language::Glsl(Glsl::parse("300es").unwrap());
//! let options = Options::new(Profile::parse("ps_5_0").unwrap()).language(glsl);
//! match hlslc::compile(source, &options, &mut NoIncludes) {
//!     Ok(output) => assert!(output.bytes.starts_with(b"#version 300 es")),
//!     Err(_) => assert!(!hlslc::cross::IS_AVAILABLE),
//! }
//! ```

#[cfg(feature = "cross")]
mod glsl;
#[cfg(feature = "cross")]
mod keywords;
#[cfg(feature = "cross")]
mod metal;
#[cfg(feature = "cross")]
mod write;

#[cfg(feature = "cross")]
pub(crate) use self::write::write;

/// Whether this build can write these languages.
pub const IS_AVAILABLE: bool = cfg!(feature = "cross");

/// A language to write in place of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    Glsl(Glsl),
    Metal(Metal),
}

impl Language {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Glsl(_) => "GLSL",
            Self::Metal(_) => "Metal",
        }
    }
}

/// The API that GLSL is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GlslApi {
    #[default]
    OpenGl,
    OpenGlEs,
    /// It keeps the descriptors of the SPIR-V.
    Vulkan,
}

/// How to write GLSL. The default is for OpenGL 4.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Glsl {
    pub api: GlslApi,
    /// The number of `#version`.
    pub version: u32,
    /// Takes the position's depth from Direct3D's 0 to `w` to OpenGL's `-w` to `w`, for hosts that
    /// lack `glClipControl`.
    pub remap_depth: bool,
    /// The names of uniforms and blocks start with the stage, as in `ps_`. OpenGL takes equal names
    /// in two stages for one object, which must then have one type and one binding.
    pub stage_prefix: bool,
}

impl Default for Glsl {
    fn default() -> Self {
        Self {
            api: GlslApi::OpenGl,
            version: 450,
            remap_depth: false,
            stage_prefix: false,
        }
    }
}

impl Glsl {
    /// Reads `330`, `400` to `460`, `300es`, `310es`, `320es` or `vulkan`.
    pub fn parse(name: &str) -> Option<Self> {
        let (api, version) = match name {
            "vulkan" => (GlslApi::Vulkan, "460"),
            "300es" | "310es" | "320es" => (GlslApi::OpenGlEs, &name[..3]),
            "330" | "400" | "410" | "420" | "430" | "440" | "450" | "460" => {
                (GlslApi::OpenGl, name)
            }
            _ => return None,
        };
        Some(Self {
            api,
            version: version.parse().ok()?,
            ..Self::default()
        })
    }
}

/// How to write the Metal Shading Language. The default is version 3.1 for macOS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Metal {
    /// The major and the minor version, from 2.1 on.
    pub version: (u32, u32),
    pub ios: bool,
}

impl Default for Metal {
    fn default() -> Self {
        Self {
            version: (3, 1),
            ios: false,
        }
    }
}

impl Metal {
    /// Reads a version from `2.1` to `2.4` or from `3.0` to `3.2`, which `ios` may follow.
    pub fn parse(name: &str) -> Option<Self> {
        let number = name.strip_suffix("ios");
        let (major, minor) = number.unwrap_or(name).split_once('.')?;
        let version = (major.parse().ok()?, minor.parse().ok()?);
        matches!(version, (2, 1..=4) | (3, 0..=2)).then_some(Self {
            version,
            ios: number.is_some(),
        })
    }
}

#[cfg(not(feature = "cross"))]
pub(crate) fn write(
    _: &hlslc_vsir::Program,
    _: crate::spirv::Options,
    language: Language,
    diagnostics: &mut hlslc_common::Diagnostics,
) -> Result<crate::Output, hlslc_common::Reported> {
    let name = language.name();
    let message = format!("this build of hlslc cannot write {name}: it lacks the feature 'cross'");
    let span = hlslc_common::Span::default();
    Err(diagnostics.error(span, hlslc_common::Diag::Unsupported, message))
}
