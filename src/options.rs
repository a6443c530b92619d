//! What a caller chooses about a compile.

use std::sync::Arc;

use hlslc_backend_d3dbc::Textures;
use hlslc_common::{Diagnostics, Name, WarningLevel};
use hlslc_frontend::PreprocessOptions;

use crate::cross::Language;
use crate::fixed_function::FixedFunction;
use crate::reflection::Shape;
use crate::workbench::Workbench;
use crate::{Flags, HlslVersion, Linking, Profile, Strip, spirv};

/// The options of one compile or translation.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) target: Target,
    pub(crate) fixed_function: Option<Box<FixedFunction>>,
    pub(crate) textures: Textures,
    /// Registers for the UAVs with these names, where the source gives none.
    pub(crate) uav_registers: Vec<(String, u32)>,
    pub(crate) workbench: Option<Arc<Workbench>>,
}

/// What is to be made from the source, and how.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Target {
    pub profile: Option<Profile>,
    pub entry: String,
    pub flags: Flags,
    pub version: HlslVersion,
    pub linking: Linking,
    /// `-W`: levels for warnings by name. The last that names a warning decides.
    pub warnings: Vec<(Name, WarningLevel)>,
    pub strip: Strip,
    pub spirv: Option<spirv::Options>,
    /// What the SPIR-V is turned into.
    pub language: Option<Language>,
    /// Prefixes of file names, each with what debug data has in its place.
    pub debug_prefixes: Vec<(String, String)>,
    /// The folders of `-I`, for debug data. The search for includes has its own.
    pub recorded_folders: Vec<String>,
}

impl Target {
    pub fn preprocess_options(&self) -> PreprocessOptions {
        let options = match self.profile {
            Some(profile) => PreprocessOptions::new(profile, self.version, self.flags),
            None => PreprocessOptions::default(),
        };
        match &self.spirv {
            Some(spirv) => options.for_spirv(1, spirv.vulkan.spirv_minor_version() as u8),
            None => options,
        }
    }

    /// What debug data calls the file `name`.
    pub fn debug_name(&self, name: &str) -> Name {
        let forwards = |path: &str| path.replace('\\', "/");
        let matches = |(old, _): &&(String, String)| forwards(name).starts_with(&forwards(old));
        match self.debug_prefixes.iter().rfind(matches) {
            Some((old, new)) => format!("{new}{}", &name[old.len()..]).into(),
            None => name.into(),
        }
    }

    /// Gives `diagnostics` the form of the profile's dialect, and the switches for warnings.
    pub fn configure(&self, diagnostics: &mut Diagnostics) {
        diagnostics.configure(self.preprocess_options().dialect(), &self.warnings);
    }
}

impl Options {
    /// Compiles the function `main` for `profile`, as FXC does with no switches.
    pub fn new(profile: Profile) -> Self {
        let mut options = Self::for_bytecode();
        options.target.profile = Some(profile);
        options
    }

    /// For [`translate`](crate::translate), where the input has the profile.
    pub fn for_bytecode() -> Self {
        let target = Target {
            profile: None,
            entry: "main".into(),
            flags: Flags::empty(),
            version: HlslVersion::default(),
            linking: Linking::default(),
            warnings: Vec::new(),
            strip: Strip::empty(),
            spirv: None,
            language: None,
            debug_prefixes: Vec::new(),
            recorded_folders: Vec::new(),
        };
        Self {
            defines: Vec::new(),
            target,
            fixed_function: None,
            textures: Textures::default(),
            uav_registers: Vec::new(),
            workbench: None,
        }
    }

    /// The function to compile, or the macro that holds a root signature. Effects have none.
    #[must_use]
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.target.entry = name.into();
        self
    }

    /// Defines a macro.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Sets FXC's switches, in place of any that were set before.
    #[must_use]
    pub fn flags(mut self, flags: Flags) -> Self {
        self.target.flags = flags;
        self
    }

    /// Which functions a library offers.
    #[must_use]
    pub fn linking(mut self, linking: Linking) -> Self {
        self.target.linking = linking;
        self
    }

    /// The version of the language at shader model 6. The default is HLSL 2021.
    #[must_use]
    pub fn hlsl_version(mut self, version: HlslVersion) -> Self {
        self.target.version = version;
        self
    }

    /// At shader model 6, turns the warning `name` off, on or into an error, as `-W` does. The name
    /// `everything` stands for all.
    #[must_use]
    pub fn warning(mut self, name: &str, level: WarningLevel) -> Self {
        self.target.warnings.push((name.into(), level));
        self
    }

    /// In debug data, a file whose name starts with `old` has `new` in place of that. The last
    /// prefix that fits counts, and a slash fits a backslash.
    #[must_use]
    pub fn debug_prefix(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.target.debug_prefixes.push((old.into(), new.into()));
        self
    }

    /// Leaves parts out of the binary.
    #[must_use]
    pub fn strip(mut self, what: Strip) -> Self {
        self.target.strip = what;
        self
    }

    /// Writes SPIR-V in place of the profile's own bytecode.
    #[must_use]
    pub fn spirv(mut self, options: spirv::Options) -> Self {
        self.target.spirv = Some(options);
        self
    }

    /// Writes GLSL or Metal. It is made from SPIR-V, so [`Self::spirv`] applies to it too.
    #[must_use]
    pub fn language(mut self, language: Language) -> Self {
        self.target.spirv.get_or_insert_default();
        self.target.language = Some(language);
        self
    }

    /// Builds this render state, such as fog and the alpha test, into the SPIR-V of a Direct3D 9
    /// shader.
    #[must_use]
    pub fn fixed_function(mut self, state: FixedFunction) -> Self {
        self.fixed_function = Some(Box::new(state));
        self
    }

    /// For translating a pixel shader of model 1, which does not declare its textures: the shape of
    /// the one at each stage. The default is 2D.
    #[must_use]
    pub fn texture_shapes(mut self, shapes: &[Shape]) -> Self {
        self.textures.shapes = shapes.into();
        self
    }

    /// For translating Direct3D 9 bytecode: a bit for each sampler whose texture has a depth
    /// format. Reading it compares with the third coordinate.
    #[must_use]
    pub fn shadow_samplers(mut self, mask: u32) -> Self {
        self.textures.shadows = mask;
        self
    }

    /// For translating `ps_1_1` to `ps_1_3`: a bit for each stage whose coordinates are divided by
    /// their `w`.
    #[must_use]
    pub fn projected_textures(mut self, mask: u32) -> Self {
        self.textures.projected = mask;
        self
    }

    /// Changes or watches the passes.
    #[must_use]
    pub fn workbench(mut self, workbench: Arc<Workbench>) -> Self {
        self.workbench = Some(workbench);
        self
    }
}
