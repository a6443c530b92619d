//! Makes the model of an effect from a checked module, with FXC's checks on states, parameters and
//! techniques.
//!
//! The shaders are only collected on the way, each different one once, and are then compiled in one
//! call.

mod code;
mod fx2;
mod fx4;
mod linkage;
mod values;

use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported, ShaderKind, Span};
use hlslc_hir::{CompileId, ExprId, FunctionId, Module, Storage, StructId, TypeId, VariableId};
use hlslc_vsir::Program;

use crate::Effect;

/// One shader of an effect.
#[derive(Clone, Debug)]
pub struct ShaderJob<'a> {
    pub profile: Profile,
    pub function: FunctionId,
    /// One for each `uniform` parameter.
    pub arguments: &'a [ExprId],
    pub span: Span,
}

impl ShaderJob<'_> {
    /// Whether the two are sure to give the same bytecode.
    fn equals(&self, other: &Self, module: &Module) -> bool {
        let have_same_value = |(&a, &b): (&ExprId, &ExprId)| {
            a == b || (module.constant(a).is_some() && module.constant(a) == module.constant(b))
        };
        self.profile == other.profile
            && self.function == other.function
            && self
                .arguments
                .iter()
                .zip(other.arguments)
                .all(have_same_value)
    }
}

/// What building an effect needs from the rest of the compiler. Sizes and offsets are those of a
/// constant buffer.
pub trait Host {
    /// The bytes of a type, without the padding after its last vector.
    fn size(&self, ty: TypeId) -> u32;

    /// The offset of each field of a struct.
    fn field_offsets(&self, id: StructId) -> Vec<u32>;

    /// The offset of each member of a buffer.
    fn place(&self, members: &[VariableId]) -> Vec<u32>;

    /// A program with no control flow whose outputs, of four lanes each, are the components of
    /// `expression`.
    fn expression(
        &self,
        expression: ExprId,
        diagnostics: &mut Diagnostics,
    ) -> Result<Program, Reported>;

    /// The bytecode of each job.
    fn shaders(
        &self,
        jobs: &[ShaderJob<'_>],
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Vec<u8>>, Reported>;
}

/// The most numbers or objects in one variable: a loader keeps the value of each in memory, and
/// `fx_2_0` stores it.
const MOST_COMPONENTS: u32 = 1 << 22;

/// The most members and states that types and state blocks may expand to. Each level of nesting can
/// double them, so a short source could otherwise make a huge effect.
const MOST_PARTS: u32 = 1 << 18;

/// A shader that has its number in the model, and may not have its bytecode yet.
enum Pending<'a> {
    Job(ShaderJob<'a>),
    Assembled(Vec<u8>),
}

/// The state of one [`build`]. `fx2` and `fx4` each add the methods for their family of formats.
struct Builder<'a> {
    module: &'a Module,
    profile: Profile,
    flags: Flags,
    host: &'a dyn Host,
    diagnostics: &'a mut Diagnostics,
    shaders: Vec<Pending<'a>>,
    /// Counts down from [`MOST_PARTS`].
    parts_left: u32,
}

/// The effect that `module` describes, for one of the `fx_*` profiles.
pub fn build(
    module: &Module,
    profile: Profile,
    flags: Flags,
    host: &dyn Host,
    diagnostics: &mut Diagnostics,
) -> Result<Effect, Reported> {
    let mut builder = Builder {
        module,
        profile,
        flags,
        host,
        diagnostics,
        shaders: Vec::new(),
        parts_left: MOST_PARTS,
    };
    if profile.is_d3d9() {
        let mut effect = builder.fx2()?;
        effect.shaders = builder.compile_shaders()?;
        return Ok(Effect::Direct3d9(effect));
    }
    let mut pass_spans = Vec::new();
    let mut effect = builder.fx4(&mut pass_spans)?;
    effect.shaders = builder.compile_shaders()?;
    linkage::check(&effect, &pass_spans, builder.diagnostics)?;
    Ok(Effect::Direct3d10(effect))
}

/// Like `collect`, but it goes on after a failure, so that one run reports every error.
fn collect_all<T>(
    results: impl IntoIterator<Item = Result<T, Reported>>,
) -> Result<Vec<T>, Reported> {
    let mut values = Vec::new();
    let mut outcome = Ok(());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => outcome = Err(error),
        }
    }
    outcome.map(|()| values)
}

impl<'a> Builder<'a> {
    /// Reports one of the errors for which FXC has no code.
    fn error(&mut self, span: Span, message: impl Into<String>) -> Reported {
        self.diagnostics.error(span, Diag::Effect, message)
    }

    /// Counts `count` members or states against [`MOST_PARTS`].
    fn count_parts(&mut self, count: usize, span: Span) -> Result<(), Reported> {
        self.parts_left = self.parts_left.saturating_sub(count as u32);
        if self.parts_left == 0 {
            let message = format!(
                "the effect grows too large: its structs and stateblocks pass the limit of \
             {MOST_PARTS} parts"
            );
            return Err(self.diagnostics.error(span, Diag::LimitExceeded, message));
        }
        Ok(())
    }

    /// The global variables that the application can set.
    fn uniforms(&self) -> impl Iterator<Item = VariableId> + use<'a> {
        let module = self.module;
        let globals = module.globals.iter().copied();
        globals.filter(|&id| module[id].storage == Storage::Uniform)
    }

    fn profile_of(&mut self, compile: CompileId) -> Result<Profile, Reported> {
        use ShaderKind::{Compute, Domain, Geometry, Hull, Pixel, Vertex};
        let compile = &self.module[compile];
        if let Some(profile) = Profile::parse(&compile.profile.to_ascii_lowercase())
            && matches!(
                profile.kind,
                Vertex | Hull | Domain | Geometry | Pixel | Compute
            )
        {
            return Ok(profile);
        }
        let message = format!("'{}' is not the profile of a shader", compile.profile);
        Err(self
            .diagnostics
            .error(compile.span, Diag::NotAShaderProfile, message))
    }

    /// The number of the shader that `compile` asks for. An equal one that is known is used again.
    fn shader_number(&mut self, compile: CompileId, profile: Profile) -> usize {
        let module = self.module;
        let compile = &module[compile];
        let job = ShaderJob {
            profile,
            function: compile.function,
            arguments: &compile.arguments,
            span: compile.span,
        };
        let is_same =
            |known: &Pending| matches!(known, Pending::Job(it) if it.equals(&job, module));
        let known = self.shaders.iter().position(is_same);
        known.unwrap_or_else(|| self.add_shader(Pending::Job(job)))
    }

    fn add_shader(&mut self, shader: Pending<'a>) -> usize {
        self.shaders.push(shader);
        self.shaders.len() - 1
    }

    /// The bytecode of all shaders, by number.
    fn compile_shaders(&mut self) -> Result<Vec<Vec<u8>>, Reported> {
        let mut jobs = Vec::new();
        for shader in &self.shaders {
            if let Pending::Job(job) = shader {
                jobs.push(job.clone());
            }
        }
        let mut compiled = self.host.shaders(&jobs, self.diagnostics)?.into_iter();
        let shaders = self.shaders.drain(..).filter_map(|shader| match shader {
            Pending::Job(_) => compiled.next(),
            Pending::Assembled(bytes) => Some(bytes),
        });
        Ok(shaders.collect())
    }
}
