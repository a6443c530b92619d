//! Makes the model of an effect from a checked module, with FXC's checks on states, parameters and techniques.
//!
//! The shaders are only collected on the way, each different one once, and are then compiled in one call.

mod fx2;
mod fx4;
mod linkage;
mod values;

use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported, ShaderKind, Span};
use hlslc_hir::{CompileId, ExprId, FunctionId, Module, StructId, TypeId, VariableId};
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

/// What building an effect needs from the rest of the compiler. Sizes and offsets are those of a constant buffer.
pub trait Host {
    /// The bytes of a type, without the padding after its last vector.
    fn size(&self, ty: TypeId) -> u32;

    /// The offset of each field of a struct.
    fn field_offsets(&self, id: StructId) -> Vec<u32>;

    /// The offset of each member of a buffer.
    fn place(&self, members: &[VariableId]) -> Vec<u32>;

    /// A program with no control flow whose outputs, of four lanes each, are the components of `expression`.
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

/// The most numbers or objects in one variable: a loader keeps the value of each in memory, and `fx_2_0` stores it.
const MOST_COMPONENTS: u32 = 1 << 22;

/// The most members and states that types and state blocks may expand to. Nesting doubles them with each short line.
const MOST_PARTS: u32 = 1 << 18;

/// A shader that the model has given a number.
enum Pending<'a> {
    Job(ShaderJob<'a>),
    Assembled(Vec<u8>),
}

struct Builder<'a> {
    module: &'a Module,
    profile: Profile,
    flags: Flags,
    host: &'a dyn Host,
    diagnostics: &'a mut Diagnostics,
    shaders: Vec<Pending<'a>>,
    /// How many of [`MOST_PARTS`] are left.
    parts: u32,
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
        parts: MOST_PARTS,
    };
    if profile.is_d3d9() {
        let effect = builder.fx2()?;
        return Ok(Effect::Direct3d9(crate::fx2::Effect {
            shaders: builder.compile_shaders()?,
            ..effect
        }));
    }
    let (effect, pass_spans) = builder.fx4()?;
    let effect = crate::fx4::Effect {
        shaders: builder.compile_shaders()?,
        ..effect
    };
    linkage::check(&effect, &pass_spans, builder.diagnostics)?;
    Ok(Effect::Direct3d10(effect))
}

/// Every result, unless one failed. All are computed, so that one run reports every error.
fn all<T>(results: impl IntoIterator<Item = Result<T, Reported>>) -> Result<Vec<T>, Reported> {
    let mut failure = None;
    let values = results
        .into_iter()
        .filter_map(|result| result.map_err(|error| failure = Some(error)).ok())
        .collect();
    failure.map_or(Ok(values), Err)
}

impl<'a> Builder<'a> {
    /// Reports one of the errors for which FXC has no code.
    fn error(&mut self, span: Span, message: impl Into<String>) -> Reported {
        self.diagnostics.error(span, Diag::LimitExceeded, message)
    }

    /// Accounts for `count` members or states.
    fn spend(&mut self, count: usize, span: Span) -> Result<(), Reported> {
        self.parts = self.parts.saturating_sub(count as u32);
        match self.parts {
            0 => Err(self.error(
                span,
                format!("the effect grows too large: its structs and stateblocks pass the limit of {MOST_PARTS} parts"),
            )),
            _ => Ok(()),
        }
    }

    fn profile_of(&mut self, compile: CompileId) -> Result<Profile, Reported> {
        let compile = &self.module[compile];
        let profile = Profile::parse(&compile.profile.to_ascii_lowercase());
        let is_stage = |profile: &Profile| (profile.kind as u8) <= ShaderKind::Compute as u8;
        let message = || format!("'{}' is not the profile of a shader", compile.profile);
        profile.filter(is_stage).ok_or_else(|| {
            self.diagnostics
                .error(compile.span, Diag::NotAShaderProfile, message())
        })
    }

    /// The number of the shader that `compile` asks for.
    fn shader(&mut self, compile: CompileId, profile: Profile) -> usize {
        let (module, compile) = (self.module, &self.module[compile]);
        let same_value = |(&a, &b): (&ExprId, &ExprId)| {
            a == b
                || module
                    .constant(a)
                    .is_some_and(|a| Some(a) == module.constant(b))
        };
        let known = self.shaders.iter().position(|known| {
            matches!(known, Pending::Job(job) if (job.profile, job.function) == (profile, compile.function)
                && job.arguments.iter().zip(&compile.arguments).all(same_value))
        });
        known.unwrap_or_else(|| {
            let job = ShaderJob {
                profile,
                function: compile.function,
                arguments: &compile.arguments,
                span: compile.span,
            };
            self.shaders.push(Pending::Job(job));
            self.shaders.len() - 1
        })
    }

    fn compile_shaders(&mut self) -> Result<Vec<Vec<u8>>, Reported> {
        let jobs = self.shaders.iter().filter_map(|shader| match shader {
            Pending::Job(job) => Some(job.clone()),
            Pending::Assembled(_) => None,
        });
        let mut compiled = self
            .host
            .shaders(&jobs.collect::<Vec<_>>(), self.diagnostics)?
            .into_iter();
        let shaders = self.shaders.drain(..).filter_map(|shader| match shader {
            Pending::Job(_) => compiled.next(),
            Pending::Assembled(bytes) => Some(bytes),
        });
        Ok(shaders.collect())
    }
}
