//! The stages of a compile, in order: preprocess, check, lower, run a pipeline, write.

use hlslc_common::{Diag, Diagnostic, Diagnostics, Reported, Span};
use hlslc_frontend::{CheckOptions, Tokens};
use hlslc_hir::Module;
use hlslc_passes::manager::{BuiltIn, Manager, Pipeline};
use hlslc_vsir::Program;
use tracing::info_span;

use crate::outcome::{guarded, refuse_warnings};
use crate::source::Includer;
use crate::{
    Error, Flags, Includes, Options, Output, Profile, ShaderKind, Source, SourceFile, Strip,
    bytecode,
};

/// What diagnostics call bytecode that has no file.
pub(crate) const BYTECODE_NAME: &str = "bytecode";

/// `D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_1_0`
pub(crate) const FORCE_ROOT_SIGNATURE_1_0: Flags = Flags::from_bits_retain(1 << 36);

static SM4: BuiltIn = BuiltIn::new("sm4");
static D3D9: BuiltIn = BuiltIn::new("d3d9");
static PS1: BuiltIn = BuiltIn::new("ps1");
static LEVEL9: BuiltIn = BuiltIn::new("level9");
static SPIRV: BuiltIn = BuiltIn::new("spirv");
static SPIRV_D3D9: BuiltIn = BuiltIn::new("spirv-d3d9");
static DXBC_READ: BuiltIn = BuiltIn::new("dxbc-read");
static D3D9_READ: BuiltIn = BuiltIn::new("d3d9-read");
static SPIRV_TRANSLATE: BuiltIn = BuiltIn::new("spirv-translate");

/// Compiles HLSL to what the profile names: DXBC, Direct3D 9 bytecode, an effect or a root signature. With
/// [`Options::spirv`] the output is SPIR-V.
pub fn compile(
    source: Source<'_>,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    compile_file(&source.decode(), options, includes)
}

/// Runs only the preprocessor. The output is text in the encoding of the source, or UTF-8 for UTF-16.
pub fn preprocess(
    source: Source<'_>,
    defines: &[(&str, &str)],
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    preprocess_file(&source.decode(), defines, includes)
}

/// Translates DXBC or Direct3D 9 bytecode to SPIR-V.
pub fn translate(bytecode: &[u8], options: &Options) -> Result<Output, Error> {
    translate_named(BYTECODE_NAME, bytecode, options)
}

pub(crate) fn compile_file(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    with_warnings(guarded(file.name(), |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        if job.profile.kind == ShaderKind::RootSignature {
            return job.root_signature(file, includes, diagnostics);
        }
        let tokens = tokens(file, &options.defines, includes, diagnostics)?;
        job.generate(&job.check(&tokens, diagnostics)?, diagnostics)
    }))
}

pub(crate) fn preprocess_file(
    file: &SourceFile,
    defines: &[(impl AsRef<str>, impl AsRef<str>)],
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let found = guarded(file.name(), |diagnostics| {
        let text = tokens(file, defines, includes, diagnostics)?.to_bytes();
        // As in FXC, the errors that the preprocessor recovers from do not withhold its text.
        let warnings = std::mem::replace(diagnostics, Diagnostics::new(file.name())).into_items();
        Ok(Output {
            warnings,
            ..text.into()
        })
    });
    found.map(|(output, _)| output)
}

pub(crate) fn translate_named(
    name: &str,
    bytecode: &[u8],
    options: &Options,
) -> Result<Output, Error> {
    translate_decoded(name, bytecode, None, options)
}

/// `decoded` is what [`decode`] gives for the bytecode, if the caller has it.
pub(crate) fn translate_decoded(
    name: &str,
    bytecode: &[u8],
    decoded: Option<Program>,
    options: &Options,
) -> Result<Output, Error> {
    with_warnings(guarded(name, |diagnostics| {
        let decoded = decoded.map_or_else(|| decode(bytecode, options, diagnostics), Ok)?;
        let mut program = normalise(decoded, options, diagnostics)?;
        run_replaceable(&SPIRV_TRANSLATE, options, &mut program, diagnostics)?;
        write_spirv(&program, options, diagnostics)
    }))
}

pub(crate) fn with_warnings(
    result: Result<(Output, Vec<Diagnostic>), Error>,
) -> Result<Output, Error> {
    result.map(|(output, warnings)| Output { warnings, ..output })
}

fn borrowed(defines: &[(impl AsRef<str>, impl AsRef<str>)]) -> Vec<(&str, &str)> {
    defines
        .iter()
        .map(|(name, text)| (name.as_ref(), text.as_ref()))
        .collect()
}

pub(crate) fn tokens(
    file: &SourceFile,
    defines: &[(impl AsRef<str>, impl AsRef<str>)],
    includes: &mut dyn Includes,
    diagnostics: &mut Diagnostics,
) -> Result<Tokens, Reported> {
    hlslc_frontend::preprocess(
        &file.0,
        &borrowed(defines),
        &mut Includer(includes),
        diagnostics,
    )
}

/// Reads bytecode and normalises it.
pub(crate) fn read(
    bytes: &[u8],
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Program, Reported> {
    normalise(decode(bytes, options, diagnostics)?, options, diagnostics)
}

fn normalise(
    mut program: Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Program, Reported> {
    program.flags |= options.target.flags;
    let pipeline = if program.profile.is_d3d9() {
        &D3D9_READ
    } else {
        &DXBC_READ
    };
    run(
        pipeline.at(program.flags.level()),
        options,
        &mut program,
        diagnostics,
    )?;
    Ok(program)
}

pub(crate) fn decode(
    bytes: &[u8],
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Program, Reported> {
    let _span = info_span!("read").entered();
    bytecode::to_vsir(bytes, &options.textures)
        .map_err(|message| diagnostics.error(Span::default(), Diag::InvalidBinary, message))
}

pub(crate) fn run(
    pipeline: &Pipeline,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut manager = Manager::default();
    manager.fixed_function = options.fixed_function.as_deref();
    match &options.workbench {
        Some(workbench) => workbench.run(&manager, pipeline, program, diagnostics),
        None => manager.run(pipeline, program, diagnostics),
    }
}

fn run_replaceable(
    default: &BuiltIn,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let level = program.flags.level();
    match &options.workbench {
        Some(workbench) => run(
            &*workbench.replace(default, level, diagnostics)?,
            options,
            program,
            diagnostics,
        ),
        None => run(default.at(level), options, program, diagnostics),
    }
}

fn write_spirv(
    program: &Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Output, Reported> {
    let _span = info_span!("write-spirv").entered();
    let mut spirv = options.target.spirv.clone().unwrap_or_default();
    spirv.source_lines |= options.target.flags.contains(Flags::DEBUG);
    spirv.strip_debug |= options.target.strip.contains(Strip::DEBUG);
    let module = hlslc_backend_spirv::write(program, &spirv, diagnostics)?;
    let bytes: Vec<u8> = module
        .words
        .into_iter()
        .map(u32::to_le_bytes)
        .collect::<Vec<_>>()
        .into_flattened();
    Ok(Output {
        spirv_interface: Some(module.interface),
        ..bytes.into()
    })
}

/// Reports each rule of Direct3D that freshly written DXBC breaks.
fn validate(bytes: &[u8], diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let _span = info_span!("validate").entered();
    let faults = match hlslc_backend_tpf::validate(bytes) {
        Ok(violations) => violations.iter().map(ToString::to_string).collect(),
        Err(damage) => vec![damage.to_string()],
    };
    for fault in faults {
        diagnostics.error(
            Span::default(),
            Diag::Internal,
            format!("internal error: the output is invalid: {fault}"),
        );
    }
    diagnostics.check()
}

/// One compile from source.
pub(crate) struct Job<'a> {
    pub options: &'a Options,
    pub profile: Profile,
    pub flags: Flags,
}

impl<'a> Job<'a> {
    pub fn new(options: &'a Options, diagnostics: &mut Diagnostics) -> Result<Self, Reported> {
        let mut refuse = |code, message: String| diagnostics.error(Span::default(), code, message);
        let target = &options.target;
        let mut profile = target
            .profile
            .ok_or_else(|| refuse(Diag::UnknownProfile, "no profile is given (-T)".into()))?;
        match profile.kind {
            _ if !profile.exists() => {
                return Err(refuse(
                    Diag::UnknownProfile,
                    format!("{profile} is not a profile"),
                ));
            }
            ShaderKind::Library => {
                return Err(refuse(
                    Diag::UnknownProfile,
                    format!("{profile}: libraries are not supported"),
                ));
            }
            ShaderKind::Effect | ShaderKind::Texture | ShaderKind::RootSignature
                if target.spirv.is_some() =>
            {
                return Err(refuse(
                    Diag::UnknownProfile,
                    format!("{profile} cannot be written as SPIR-V"),
                ));
            }
            _ if profile.at_least(5, 1) && target.flags.contains(Flags::BACKWARDS_COMPATIBLE) => {
                return Err(refuse(
                    Diag::CompatibilityNotInProfile,
                    format!("{profile} has no backwards compatibility (-Gec)"),
                ));
            }
            ShaderKind::Pixel
                if profile.major == 1 && target.flags.contains(Flags::BACKWARDS_COMPATIBLE) =>
            {
                profile = Profile::new(ShaderKind::Pixel, 2, 0);
            }
            _ => {}
        }
        Ok(Self {
            options,
            profile,
            flags: target.flags,
        })
    }

    pub fn check_options(&self) -> CheckOptions {
        CheckOptions::new(self.profile, self.flags)
    }

    pub fn check(
        &self,
        tokens: &Tokens,
        diagnostics: &mut Diagnostics,
    ) -> Result<Module, Reported> {
        hlslc_frontend::check(tokens, self.check_options(), diagnostics)
    }

    /// All that follows the front end.
    pub fn generate(
        &self,
        module: &Module,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let mut output = match self.profile.kind {
            ShaderKind::Effect | ShaderKind::Texture => {
                crate::effect::compile(self, module, diagnostics)?.into()
            }
            _ => self.finish(self.lower(module, diagnostics)?, diagnostics)?,
        };
        if !self.options.target.strip.is_empty() && self.options.target.spirv.is_none() {
            let stripped = bytecode::strip(&output.bytes, self.options.target.strip);
            output.bytes = stripped.map_err(|message| {
                diagnostics.error(Span::default(), Diag::InvalidOption, message)
            })?;
        }
        self.honour_wx(diagnostics)?;
        Ok(output)
    }

    fn honour_wx(&self, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
        if self.flags.contains(Flags::WARNINGS_ARE_ERRORS) {
            refuse_warnings(diagnostics)
        } else {
            Ok(())
        }
    }

    pub fn lower(
        &self,
        module: &Module,
        diagnostics: &mut Diagnostics,
    ) -> Result<Program, Reported> {
        let _span = info_span!("lower").entered();
        hlslc_lower::lower(
            module,
            &self.options.target.entry,
            self.profile,
            self.flags,
            diagnostics,
        )
    }

    /// Runs the pipeline of the program's own profile.
    pub fn run_pipeline(
        &self,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let default = match (&self.options.target.spirv, program.profile.is_d3d9()) {
            (Some(_), true) => &SPIRV_D3D9,
            (Some(_), false) => &SPIRV,
            (None, true) if program.profile.is_early_pixel() => &PS1,
            (None, true) => &D3D9,
            (None, false) => &SM4,
        };
        run_replaceable(default, self.options, program, diagnostics)
    }

    /// Takes a freshly lowered shader through its pipeline and its writer.
    pub fn finish(
        &self,
        mut program: Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let root_signature = crate::root_signature::of_attribute(&program, diagnostics)?;
        let is_spirv = self.options.target.spirv.is_some();
        if is_spirv && program.linkage.is_some() {
            return self.spirv_by_way_of_dxbc(program, diagnostics);
        }
        let level9 = (program.profile.is_level9() && !is_spirv).then(|| program.clone());
        self.run_pipeline(&mut program, diagnostics)?;
        if is_spirv {
            return write_spirv(&program, self.options, diagnostics);
        }
        if program.profile.is_d3d9() {
            let _span = info_span!("write-d3dbc").entered();
            return hlslc_backend_d3dbc::write(&program, diagnostics)
                .map(|shader| shader.encode().into());
        }
        let level9 = level9
            .map(|copy| self.level9(copy, &program, diagnostics))
            .transpose()?;
        let _span = info_span!("write-tpf").entered();
        let extras = hlslc_backend_tpf::WriteOptions {
            level9: level9.as_deref(),
            root_signature: root_signature.as_ref(),
        };
        let bytes = hlslc_backend_tpf::write(&program, &extras, diagnostics)?;
        if self
            .options
            .workbench
            .as_ref()
            .map_or(Manager::default().verify, |workbench| workbench.verifies())
        {
            validate(&bytes, diagnostics)?;
        }
        Ok(bytes.into())
    }

    /// SPIR-V has no class linkage, and it is the DXBC reader that turns a call through an interface into a switch.
    fn spirv_by_way_of_dxbc(
        &self,
        mut program: Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        run_replaceable(&SM4, self.options, &mut program, diagnostics)?;
        let bytes = hlslc_backend_tpf::write(&program, &Default::default(), diagnostics)?;
        let mut program = read(&bytes, self.options, diagnostics)?;
        run(
            SPIRV_TRANSLATE.at(self.flags.level()),
            self.options,
            &mut program,
            diagnostics,
        )?;
        write_spirv(&program, self.options, diagnostics)
    }

    /// The data of the `Aon9` chunk.
    fn level9(
        &self,
        mut copy: Program,
        finished: &Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<u8>, Reported> {
        hlslc_passes::d3d9::adopt_bindings(&mut copy, finished);
        run(
            LEVEL9.at(self.flags.level()),
            self.options,
            &mut copy,
            diagnostics,
        )?;
        let _span = info_span!("write-d3dbc").entered();
        hlslc_backend_d3dbc::write_level9(&copy, diagnostics).map(|chunk| chunk.encode())
    }

    fn root_signature(
        &self,
        file: &SourceFile,
        includes: &mut dyn Includes,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let _span = info_span!("root-signature").entered();
        let (defines, name) = (borrowed(&self.options.defines), &self.options.target.entry);
        let text = hlslc_frontend::preprocess_macro(
            &file.0,
            &defines,
            &mut Includer(includes),
            name,
            diagnostics,
        )?;
        let bytes = crate::root_signature::compile(&text, self.profile.minor, diagnostics)?;
        self.honour_wx(diagnostics)?;
        Ok(bytes.into())
    }
}
