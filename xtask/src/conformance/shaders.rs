//! Takes a test's shader to validated SPIR-V, by either route.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::rc::Rc;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hlslc::fixed_function::FixedFunction;
use hlslc::reflection::{Bank, Resource};
use hlslc::spirv::{self, DescriptorType, Parameter, Register, Varying, Vulkan};
use hlslc::{Flags, HlslVersion, NoIncludes, Options, Profile, ShaderKind, Source};

use super::script::{Code, PreprocessorTest, Shader, Version};
use super::{Args, Route, glsl, outside};
use crate::gpu::words;
use crate::validator;

/// A descriptor of set 0.
#[derive(Clone, Debug)]
pub struct Descriptor {
    pub binding: u32,
    pub register: Register,
    /// Whether this is the hidden counter of the UAV in `register`.
    pub counter: bool,
    /// The length of the array, or 0 if it is unbounded.
    pub count: u32,
    pub ty: DescriptorType,
}

/// A SPIR-V module that has passed `spirv-val`, with its interface.
pub struct Module {
    pub words: Rc<[u32]>,
    pub inputs: Vec<Varying>,
    pub descriptors: Vec<Descriptor>,
}

impl Module {
    /// Whether it declares the capability `StorageInputOutput16`.
    pub fn has_16_bit_varyings(&self) -> bool {
        const HEADER: usize = 5;
        const OP_CAPABILITY: u32 = 2 << 16 | 17;
        const STORAGE_INPUT_OUTPUT_16: u32 = 4436;
        let instructions = self.words[HEADER..].chunks_exact(2);
        instructions
            .take_while(|words| words[0] == OP_CAPABILITY)
            .any(|words| words[1] == STORAGE_INPUT_OUTPUT_16)
    }
}

/// How a shader is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub model: Version,
    pub flags: Flags,
    pub route: Route,
}

/// What a module depends on besides its source.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    pub fixed_function: FixedFunction,
    /// The render target's samples, if there are several.
    pub samples: Option<u32>,
    /// The inputs of the next stage, where stages are linked by semantic.
    pub next_stage: Option<Vec<Varying>>,
    /// The views whose images have one sample.
    pub single_sampled: Vec<Register>,
}

pub struct Compiler<'a> {
    args: &'a Args,
    validator: String,
    /// Holds an empty file for each module that has passed this validator.
    validated: PathBuf,
    scratch: tempfile::TempDir,
    /// What each compile so far has given, by all that it depends on.
    modules: HashMap<String, Result<Rc<Module>>>,
}

fn source(text: &str) -> Source<'_> {
    Source::new("test.hlsl", text.as_bytes())
}

/// The profile for a stage at `model`, or the nearest for a stage that the model lacks.
fn profile(kind: ShaderKind, model: Version) -> Profile {
    match (kind, model) {
        (ShaderKind::Effect, [2 | 3, ..]) => Profile::new(kind, 2, 0),
        (ShaderKind::Effect, [5, ..]) | (ShaderKind::Hull | ShaderKind::Domain, [4, ..]) => {
            Profile::new(kind, 5, 0)
        }
        (_, [major, minor, _]) => Profile::new(kind, major as u8, minor as u8),
    }
}

/// DXC takes `/Gec` only in the first version of its language.
fn hlsl_version(settings: Settings) -> HlslVersion {
    match settings.flags.contains(Flags::BACKWARDS_COMPATIBLE) {
        true => HlslVersion::V2016,
        false => HlslVersion::default(),
    }
}

/// The first binding of each bank of registers, at shader model 6.
const BANK_SHIFTS: [(Bank, u32); 4] = [
    (Bank::ConstantBuffer, 0),
    (Bank::Sampler, 64),
    (Bank::Unordered, 128),
    (Bank::View, 256),
];

/// Asks for Direct3D's layouts and values, where shader model 6 has others by default.
fn follow_direct3d(target: &mut spirv::Options) {
    let shift = |(bank, amount)| spirv::Shift::new(bank, None, amount);
    target.shifts = BANK_SHIFTS.map(shift).to_vec();
    target.auto_shift_bindings = true;
    target.layout = Some(spirv::BufferLayout::DirectX);
    target.unknown_image_format = true;
    target.dx_position_w = true;
    target.nonzero_base_instance = true;
    target.nonzero_base_vertex = true;
}

/// The register of the resource that has a descriptor's name, or else the descriptor's own.
fn register_in_direct3d(resources: &[Resource], descriptor: &spirv::Descriptor) -> Register {
    let mut register = descriptor.register;
    let is_named = |it: &&Resource| it.name == descriptor.name && it.bank == register.bank;
    if let Some(resource) = resources.iter().find(is_named) {
        register.space = resource.space;
        register.index = resource.register.unwrap_or_default();
    }
    register
}

/// Whether the compiler refused its input on purpose.
fn is_refusal(error: &hlslc::Error) -> bool {
    !error
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.message.contains("internal error"))
}

pub fn check_preprocessor(test: &PreprocessorTest) -> Result<()> {
    match hlslc::preprocess(source(&test.source), &[], &mut NoIncludes) {
        Err(error) if test.must_fail && is_refusal(&error) => {}
        Err(error) => bail!(error),
        Ok(_) if test.must_fail => bail!("preprocessing must fail"),
        Ok(output) => {
            let text = String::from_utf8_lossy(&output.bytes);
            ensure!(
                text.contains("pass") && !text.contains("fail"),
                "the text is '{text}'"
            );
        }
    }
    Ok(())
}

impl<'a> Compiler<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        let validated = env::current_exe()?.with_file_name("validated-spirv");
        fs::create_dir_all(&validated)?;
        Ok(Self {
            args,
            validator: validator::version()?,
            validated,
            scratch: tempfile::tempdir()?,
            modules: HashMap::new(),
        })
    }

    fn flags(&self) -> Flags {
        if self.args.unoptimised {
            Flags::SKIP_OPTIMISATION
        } else {
            Flags::empty()
        }
    }

    fn options(&self, kind: ShaderKind, settings: Settings) -> Options {
        // The files expect what DXC did before it freed the registers of unused resources.
        let mut flags = settings.flags | self.flags();
        flags.set(Flags::DEBUG, self.args.debug_data);
        flags.set(Flags::RESERVE_UNUSED_REGISTERS, settings.model[0] >= 6);
        Options::new(profile(kind, settings.model))
            .flags(flags)
            .hlsl_version(hlsl_version(settings))
    }

    /// The shader's Direct3D bytecode: as the file gives it, from hlslc, or from `--compiler`.
    pub fn bytecode(&self, shader: &Shader, settings: Settings) -> Result<Vec<u8>> {
        let text = match &shader.code {
            Code::Bytecode(bytes) => return Ok(bytes.clone()),
            Code::Hlsl(text) => text,
        };
        if let Some(command) = &self.args.compiler {
            let profile = profile(shader.kind, settings.model);
            let mut options = outside::fxc_options(profile, settings.flags | self.flags());
            if profile.at_least(6, 0) {
                options.extend(["-HV".to_owned(), hlsl_version(settings).year().to_string()]);
            }
            return outside::run(command, &options, text.as_bytes(), self.scratch.path());
        }
        let options = self.options(shader.kind, settings);
        Ok(hlslc::compile(source(text), &options, &mut NoIncludes)?.bytes)
    }

    pub fn check_refused(&self, shader: &Shader, settings: Settings) -> Result<()> {
        let result = match &shader.code {
            Code::Bytecode(_) => self.build(shader, settings, &Linkage::default()).map(drop),
            Code::Hlsl(_) => self.bytecode(shader, settings).map(drop),
        };
        let Err(error) = result else {
            bail!("the shader must be refused");
        };
        let is_on_purpose = match error.downcast_ref() {
            Some(error) => is_refusal(error),
            // Another compiler's refusals cannot be told from its failures.
            None => self.args.compiler.is_some(),
        };
        if is_on_purpose { Ok(()) } else { Err(error) }
    }

    /// The shader as SPIR-V. Each is compiled once for the same settings and linkage.
    pub fn module(
        &mut self,
        shader: &Shader,
        settings: Settings,
        linkage: &Linkage,
    ) -> Result<Rc<Module>> {
        let key = format!("{:?}", (&shader.code, shader.kind, settings, linkage));
        if !self.modules.contains_key(&key) {
            let module = self.build(shader, settings, linkage).map(Rc::new);
            self.modules.insert(key.clone(), module);
        }
        match &self.modules[&key] {
            Ok(module) => Ok(module.clone()),
            Err(error) => bail!("{error:#}"),
        }
    }

    fn build(&self, shader: &Shader, settings: Settings, linkage: &Linkage) -> Result<Module> {
        if let Some(command) = &self.args.translator {
            let bytecode = self.bytecode(shader, settings)?;
            let translated = outside::run(command, &[], &bytecode, self.scratch.path())?;
            self.validate(&translated)?;
            return outside::import_module(
                words(&translated),
                &bytecode,
                linkage.samples.unwrap_or(1),
            );
        }
        let mut target = spirv::Options::default();
        target.vulkan = Vulkan::parse(&self.args.target_env).unwrap_or_default();
        target.sample_count = Some(Parameter::Value(linkage.samples.unwrap_or(1)));
        target.next_stage = linkage.next_stage.clone();
        target.single_sampled = linkage.single_sampled.clone();
        let is_model_6 = settings.model[0] >= 6 && matches!(shader.code, Code::Hlsl(_));
        if is_model_6 {
            follow_direct3d(&mut target);
        }
        let is_from_source =
            matches!(shader.code, Code::Hlsl(_)) && settings.route == Route::Direct;
        if self.args.debug_data && is_from_source {
            target.debug_info = Some(spirv::DebugInfo::WithSource);
        }
        let for_vulkan = |options: Options| {
            let options = options
                .spirv(target)
                .fixed_function(linkage.fixed_function.clone());
            if self.args.glsl {
                options.language(glsl::language())
            } else {
                options
            }
        };
        let mut output = match (&shader.code, settings.route) {
            (Code::Hlsl(text), Route::Direct) => hlslc::compile(
                source(text),
                &for_vulkan(self.options(shader.kind, settings)),
                &mut NoIncludes,
            )?,
            _ => {
                let options = for_vulkan(Options::for_bytecode().flags(self.flags()));
                hlslc::translate(&self.bytecode(shader, settings)?, &options)
                    .context("translating the bytecode")?
            }
        };
        if self.args.glsl {
            let environment = &self.args.target_env;
            output.bytes =
                glsl::compile(&output.bytes, shader.kind, environment, self.scratch.path())?;
        }
        self.validate(&output.bytes)?;
        let interface = output
            .spirv_interface
            .context("the module has no interface")?;
        // At shader model 6 a module's bindings do not follow Direct3D's registers, which the test
        // fills. DXIL has those.
        let mut resources = Vec::new();
        if is_model_6 && settings.route == Route::Direct && !interface.descriptors.is_empty() {
            resources = hlslc::reflect(&self.bytecode(shader, settings)?)?.resources;
        }
        let convert = |descriptor: spirv::Descriptor| Descriptor {
            binding: descriptor.slot.binding,
            register: register_in_direct3d(&resources, &descriptor),
            counter: descriptor.counter,
            count: descriptor.count,
            ty: descriptor.ty,
        };
        let descriptors = interface.descriptors.into_iter().map(convert).collect();
        Ok(Module {
            words: words(&output.bytes).into(),
            inputs: interface.inputs,
            descriptors,
        })
    }

    /// Runs `spirv-val`, unless this module has passed it in an earlier run.
    fn validate(&self, module: &[u8]) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        (module, &self.validator, &self.args.target_env).hash(&mut hasher);
        let mark = self.validated.join(format!("{:016x}", hasher.finish()));
        if !mark.exists() {
            let path = self.scratch.path().join("module.spv");
            fs::write(&path, module)?;
            validator::run(&path, &self.args.target_env, &["--scalar-block-layout"])?;
            fs::write(mark, [])?;
        }
        Ok(())
    }
}
