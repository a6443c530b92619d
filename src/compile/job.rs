//! One compile for one profile, from its tokens to its binary.

use std::borrow::Cow;

use hlslc_backend_tpf::WriteOptions;
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_frontend::{CheckOptions, ReadFile, Tokens};
use hlslc_hir::Module;
use hlslc_passes::manager::{Manager, Pipeline};
use hlslc_vsir::Program;
use tracing::info_span;

use super::passes;
use super::{Progress, borrow_defines, write};
use crate::outcome::refuse_warnings;
use crate::source::Includer;
use crate::{
    Flags, HlslVersion, Includes, Options, Output, Profile, ShaderKind, SourceFile, bytecode,
    root_signature,
};

/// The options of a compile, with a profile that they are known to suit.
pub(crate) struct Job<'a> {
    pub options: &'a Options,
    pub profile: Profile,
    pub flags: Flags,
    /// The passes that the input has been through, if it is VSIR text.
    pub progress: &'a Progress,
    /// The files that debug data holds.
    pub sources: &'a [ReadFile],
}

impl<'a> Job<'a> {
    pub fn new(options: &'a Options, diagnostics: &mut Diagnostics) -> Result<Self, Reported> {
        options.target.configure(diagnostics);
        let Some(profile) = options.target.profile else {
            let message = "no profile is given (-T)";
            return Err(diagnostics.error(Span::default(), Diag::UnknownProfile, message));
        };
        let mut job = Self::for_profile(profile, options, diagnostics)?;
        // As in FXC, backwards compatibility compiles `ps_1_x` as `ps_2_0`.
        if profile.is_early_pixel() && job.flags.contains(Flags::BACKWARDS_COMPATIBLE) {
            job.profile = Profile::new(ShaderKind::Pixel, 2, 0);
        }
        Ok(job)
    }

    pub(super) fn for_profile(
        profile: Profile,
        options: &'a Options,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let flags = options.target.flags;
        let (kind, message) = match profile.kind {
            _ if !profile.exists() => (Diag::UnknownProfile, format!("{profile} is not a profile")),
            _ if profile.at_least(6, 9) => (
                Diag::Unsupported,
                format!("{profile}: shader model 6.9 is not supported"),
            ),

            _ if flags.contains(Flags::NATIVE_16_BIT_TYPES)
                && !(profile.at_least(6, 2) && options.target.version >= HlslVersion::V2018) =>
            {
                let message = "-enable-16bit-types needs shader model 6.2 and HLSL 2018, or later";
                (Diag::InvalidOption, message.into())
            }
            _ if flags.contains(Flags::DEBUG_NAME_FOR_SOURCE | Flags::DEBUG_NAME_FOR_BINARY) => {
                let message =
                    "a PDB is named for its sources (-Zss) or its binary (-Zsb), not both";
                (Diag::InvalidOption, message.into())
            }
            ShaderKind::Library if !profile.at_least(6, 0) => (
                Diag::UnknownProfile,
                format!("{profile}: libraries are not supported"),
            ),
            ShaderKind::Effect | ShaderKind::Texture | ShaderKind::RootSignature
                if options.target.spirv.is_some() =>
            {
                let message = format!("{profile} cannot be written as SPIR-V");
                (Diag::UnknownProfile, message)
            }
            _ if profile.at_least(5, 1)
                && !profile.at_least(6, 0)
                && flags.contains(Flags::BACKWARDS_COMPATIBLE) =>
            {
                (
                    Diag::CompatibilityNotInProfile,
                    format!("{profile} has no backwards compatibility (-Gec)"),
                )
            }
            _ => {
                return Ok(Self {
                    options,
                    profile,
                    flags,
                    progress: Progress::NONE,
                    sources: &[],
                });
            }
        };
        Err(diagnostics.error(Span::default(), kind, message))
    }

    /// This job, for the files that gave `tokens`.
    pub fn with_sources(self, tokens: &'a Tokens) -> Self {
        let sources = &tokens.sources;
        Self { sources, ..self }
    }

    pub fn check_options(&self) -> CheckOptions {
        let target = &self.options.target;
        let options = CheckOptions::new(self.profile, self.flags).version(target.version);
        match target.spirv {
            Some(_) => options.for_spirv(),
            None => options,
        }
    }

    pub fn check(
        &self,
        tokens: &Tokens,
        diagnostics: &mut Diagnostics,
    ) -> Result<Module, Reported> {
        let mut module = hlslc_frontend::check(tokens, self.check_options(), diagnostics)?;
        module.root_signature.clone_from(&tokens.root_signature);
        Ok(module)
    }

    /// All that follows the front end.
    pub fn generate(
        &self,
        module: &Module,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let output = if self.profile.kind == ShaderKind::Effect {
            crate::effect::compile(self, module, diagnostics)?.into()
        } else {
            let program = self.lower(module, diagnostics)?;
            let output = self.finish(program, diagnostics);
            output.inspect_err(|_| self.trace_calls(module, diagnostics))?
        };
        self.deliver(output, diagnostics)
    }

    /// Applies the options that concern the finished output: stripping, and `/WX`.
    pub(super) fn deliver(
        &self,
        mut output: Output,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let target = &self.options.target;
        if !target.strip.is_empty() && target.spirv.is_none() {
            output.bytes = bytecode::strip(&output.bytes, target.strip).map_err(|message| {
                diagnostics.error(Span::default(), Diag::InvalidOption, message)
            })?;
        }
        self.honour_wx(diagnostics)?;
        Ok(output)
    }

    fn honour_wx(&self, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
        if self.flags.contains(Flags::WARNINGS_ARE_ERRORS) {
            refuse_warnings(diagnostics)?;
        }
        Ok(())
    }

    pub fn lower(
        &self,
        module: &Module,
        diagnostics: &mut Diagnostics,
    ) -> Result<Program, Reported> {
        let _span = info_span!("lower").entered();
        if self.profile.kind == ShaderKind::Library {
            return self.lower_library(module, diagnostics);
        }
        let entry = &self.options.target.entry;
        let mut program = self.lower_with(
            self.declarations(module),
            diagnostics,
            |settings, diagnostics| hlslc_lower::lower(module, entry, settings, diagnostics),
        )?;
        if self
            .options
            .target
            .spirv
            .as_ref()
            .is_some_and(|it| it.flatten_resource_arrays)
        {
            for (_, resource) in program.resources.iter_mut() {
                if let Some(declaration) = &mut resource.declaration {
                    declaration.is_flattened = resource.count > 1;
                }
            }
        }
        for (name, register) in &self.options.uav_registers {
            for (_, resource) in program.resources.iter_mut() {
                if resource.class == crate::reflection::Bank::Unordered && resource.name == *name {
                    resource.register.get_or_insert(*register);
                }
            }
        }
        Ok(program)
    }

    fn lower_library(
        &self,
        module: &Module,
        diagnostics: &mut Diagnostics,
    ) -> Result<Program, Reported> {
        let target = &self.options.target;
        let mut linking = target.linking.clone();
        // As in DXC, SPIR-V exports only what has the keyword.
        if target.spirv.is_some() {
            linking.default_linkage = Some(crate::Linkage::Internal);
        }
        self.lower_with(
            self.declarations(module),
            diagnostics,
            |settings, diagnostics| {
                hlslc_lower::lower_library(module, &linking, settings, diagnostics)
            },
        )
    }

    /// Runs the pipeline of the program's own profile, and gives it.
    pub fn run_pipeline(
        &self,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Cow<'static, Pipeline>, Reported> {
        if program.profile.kind == ShaderKind::Texture {
            // This pipeline may run twice, so its passes need no record.
            self.prepare_for_loader(program, diagnostics)?;
            return Ok(Cow::default());
        }
        let default = passes::default_pipeline(program.profile, self.options);
        let ran = passes::run_main(default, self.progress, self.options, program, diagnostics);
        super::calls::record(program, diagnostics);
        ran
    }

    /// Runs the pipeline for a texture shader, or for an expression in the state of an effect.
    pub fn prepare_for_loader(
        &self,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        passes::run_for_loader(self.options, program, diagnostics)
    }

    /// Takes a shader through its pipeline and its writer.
    pub fn finish(
        &self,
        mut program: Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        // A faulty attribute is an error for every target, though SPIR-V does not hold the result.
        let root_signature = root_signature::of_attribute(&program, diagnostics)?;
        if self.options.target.spirv.is_some() {
            return self.finish_spirv(program, diagnostics);
        }
        if program.profile.at_least(6, 0) {
            return self.finish_dxil(program, root_signature.as_ref(), diagnostics);
        }
        let level9_half = program.profile.is_level9().then(|| program.clone());
        self.run_pipeline(&mut program, diagnostics)?;
        if program.profile.kind == ShaderKind::Texture {
            return Ok(hlslc_backend_fx::texture_shader(&program, diagnostics)?.into());
        }
        if program.profile.is_d3d9() {
            return Ok(write::d3d9(&program, diagnostics)?.into());
        }

        let level9 = match level9_half {
            Some(half) => Some(self.finish_level9(half, &program, diagnostics)?),
            None => None,
        };
        let chunks = WriteOptions {
            level9: level9.as_deref(),
            root_signature: root_signature.as_ref(),
        };
        let bytes = write::dxbc(&program, &chunks, diagnostics)?;
        if self.verifies() {
            write::validate_dxbc(&bytes, diagnostics)?;
        }
        Ok(bytes.into())
    }

    pub(super) fn verifies(&self) -> bool {
        match &self.options.workbench {
            Some(workbench) => workbench.verifies(),
            None => Manager::default().verify,
        }
    }

    fn finish_spirv(
        &self,
        mut program: Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        self.run_pipeline(&mut program, diagnostics)?;
        write::spirv(&program, self.options, diagnostics)
    }

    /// Makes the `Aon9` chunk of `half`, a copy of the shader from before its pipeline. The shader
    /// model 4 code, which is `finished`, has chosen the registers.
    fn finish_level9(
        &self,
        mut half: Program,
        finished: &Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<u8>, Reported> {
        hlslc_passes::d3d9::adopt_bindings(&mut half, finished);
        passes::run_level9(self.options, &mut half, diagnostics)?;
        write::level9(&half, diagnostics)
    }

    /// Compiles the macro that the entry point names, for one of the `rootsig_*` profiles.
    pub(super) fn root_signature(
        &self,
        file: &SourceFile,
        includes: &mut dyn Includes,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let _span = info_span!("root-signature").entered();
        let text = hlslc_frontend::preprocess_macro(
            &file.0,
            &borrow_defines(&self.options.defines),
            self.options.target.preprocess_options(),
            &mut Includer(includes),
            &self.options.target.entry,
            diagnostics,
        )?;
        let bytes = root_signature::compile(&text, self.profile.minor, diagnostics)?;
        self.honour_wx(diagnostics)?;
        Ok(bytes.into())
    }
}
