//! What the preprocessor knows of a job, and the macros that it defines from that.

use hlslc_common::{Dialect, Flags, HlslVersion, Profile, ShaderKind};

use super::Preprocessor;
use super::macros::MacroKind;

/// What preprocessing takes from the profile and the switches. Jobs with equal options and equal
/// macros can share their tokens. The default is FXC's preprocessor, which knows no profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PreprocessOptions {
    dxc: Option<DxcTarget>,
    /// The major and minor version of the output, if that is SPIR-V.
    spirv: Option<(u8, u8)>,
    pub(super) expands_before_pasting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct DxcTarget {
    profile: Profile,
    version: HlslVersion,
    has_16_bit_types: bool,
}

impl PreprocessOptions {
    /// The options for a job.
    pub fn new(profile: Profile, version: HlslVersion, flags: Flags) -> Self {
        let target = DxcTarget {
            profile,
            version,
            has_16_bit_types: flags.contains(Flags::NATIVE_16_BIT_TYPES),
        };
        Self {
            dxc: Dialect::new(profile, version).is_dxc().then_some(target),
            spirv: None,
            expands_before_pasting: flags.contains(Flags::LEGACY_MACRO_EXPANSION),
        }
    }

    /// Says that the output is this version of SPIR-V.
    #[must_use]
    pub fn for_spirv(mut self, major: u8, minor: u8) -> Self {
        self.spirv = Some((major, minor));
        self
    }

    /// Whose preprocessor this is.
    pub fn dialect(self) -> Dialect {
        self.dxc
            .map_or(Dialect::Fxc, |target| Dialect::Dxc(target.version))
    }
}

const FXC_MACROS: &[(&str, &str)] = &[
    ("D3DX", ""),
    ("D3DX_VERSION", "0xa2f"),
    ("DIRECT3D", ""),
    ("HLSL_VERSION", "0x2"),
];

/// Sources test these to learn what the compiler can do, so they name the release of DXC whose
/// language we take.
const DXC_MACROS: &[(&str, &str)] = &[
    ("__hlsl_dx_compiler", "1"),
    ("__DXC_VERSION_MAJOR", "1"),
    ("__DXC_VERSION_MINOR", "9"),
    ("__DXC_VERSION_RELEASE", "2602"),
    ("__DXC_VERSION_COMMITS", "0"),
    ("__clang__", "1"),
    ("__clang_major__", "3"),
    ("__clang_minor__", "7"),
    ("__clang_patchlevel__", "0"),
    ("__llvm__", "1"),
    ("__GNUC__", "4"),
    ("__ORDER_LITTLE_ENDIAN__", "1234"),
    ("__ORDER_BIG_ENDIAN__", "4321"),
    ("__BYTE_ORDER__", "1234"),
    ("__LITTLE_ENDIAN__", "1"),
    ("__FLT_RADIX__", "2"),
    ("__FLT_MAX__", "3.40282347e+38F"),
    ("__FLT_MIN__", "1.17549435e-38F"),
    ("__FLT_EPSILON__", "1.19209290e-7F"),
    // The output must not depend on the clock. GCC gives these when it does not know the time.
    ("__DATE__", "\"??? ?? ????\""),
    ("__TIME__", "\"??:??:??\""),
];

const DXC_BUILTINS: &[(&str, MacroKind)] = &[
    ("__COUNTER__", MacroKind::Counter),
    ("__INCLUDE_LEVEL__", MacroKind::IncludeLevel),
    ("__BASE_FILE__", MacroKind::BaseFile),
    ("_Pragma", MacroKind::Pragma),
    ("__has_include", MacroKind::HasInclude),
    ("__has_feature", MacroKind::HasFeature),
    ("__has_extension", MacroKind::HasFeature),
    ("__has_builtin", MacroKind::HasFeature),
    ("__has_attribute", MacroKind::HasFeature),
];

/// The values of `__SHADER_TARGET_STAGE`, which are DXIL's numbers for the kinds of shader.
const STAGES: &[(ShaderKind, &str, u32)] = &[
    (ShaderKind::Pixel, "__SHADER_STAGE_PIXEL", 0),
    (ShaderKind::Vertex, "__SHADER_STAGE_VERTEX", 1),
    (ShaderKind::Geometry, "__SHADER_STAGE_GEOMETRY", 2),
    (ShaderKind::Hull, "__SHADER_STAGE_HULL", 3),
    (ShaderKind::Domain, "__SHADER_STAGE_DOMAIN", 4),
    (ShaderKind::Compute, "__SHADER_STAGE_COMPUTE", 5),
    (ShaderKind::Library, "__SHADER_STAGE_LIBRARY", 6),
    (ShaderKind::Mesh, "__SHADER_STAGE_MESH", 13),
    (
        ShaderKind::Amplification,
        "__SHADER_STAGE_AMPLIFICATION",
        14,
    ),
];

impl Preprocessor<'_> {
    /// Defines the macros that exist before any option or directive.
    pub(super) fn predefine(&mut self, options: PreprocessOptions) {
        for (name, kind) in [("__LINE__", MacroKind::Line), ("__FILE__", MacroKind::File)] {
            self.macros.define_builtin(self.symbols.intern(name), kind);
        }
        match options.dxc {
            Some(target) => self.predefine_for_dxc(target),
            None => self.define_all(FXC_MACROS),
        }
        if let Some((major, minor)) = options.spirv {
            self.define_number("__spirv__", 1);
            self.define_number("__SPIRV_MAJOR_VERSION__", major.into());
            self.define_number("__SPIRV_MINOR_VERSION__", minor.into());
        }
    }

    fn predefine_for_dxc(&mut self, target: DxcTarget) {
        self.define_all(DXC_MACROS);
        for &(name, kind) in DXC_BUILTINS {
            self.macros.define_builtin(self.symbols.intern(name), kind);
        }
        for &(kind, name, number) in STAGES {
            self.define_number(name, number);
            if kind == target.profile.kind {
                self.define_number("__SHADER_TARGET_STAGE", number);
            }
        }
        self.define_number("__SHADER_TARGET_MAJOR", target.profile.major.into());
        self.define_number("__SHADER_TARGET_MINOR", target.profile.minor.into());
        self.define_number("__HLSL_VERSION", target.version.year().into());
        if target.has_16_bit_types {
            self.define_number("__HLSL_ENABLE_16_BIT", 1);
        }
    }

    fn define_number(&mut self, name: &str, value: u32) {
        self.define_all(&[(name, &value.to_string())]);
    }
}
