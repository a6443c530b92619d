//! Effects: gives `backend-fx` the rest of the compiler.

use hlslc_backend_fx::{self as fx, Host, ShaderJob};
use hlslc_common::{Diagnostic, Diagnostics, Reported};
use hlslc_hir::{ExprId, Module, StructId, TypeId, VariableId};
use hlslc_lower::layout::{self, Packing};
use hlslc_lower::{lower_expression, lower_function};
use hlslc_passes::preshader;
use hlslc_vsir::Program;
use tracing::info_span;

use crate::Flags;
use crate::compile::Job;
use crate::outcome::guarded_with;

/// The binary for one of the `fx_*` profiles.
pub(crate) fn compile(
    job: &Job<'_>,
    module: &Module,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let compiler = Compiler { job, module };
    let effect = info_span!("build-effect")
        .in_scope(|| fx::build(module, job.profile, job.flags, &compiler, diagnostics))?;
    let _span = info_span!("write-fx").entered();
    Ok(effect.to_bytes())
}

struct Compiler<'a> {
    job: &'a Job<'a>,
    module: &'a Module,
}

impl Compiler<'_> {
    fn shader(
        &self,
        shader: &ShaderJob<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<u8>, Reported> {
        let job = Job {
            profile: shader.profile,
            ..*self.job
        };
        let forbids_preshader = Flags::NO_PRESHADER | Flags::SKIP_OPTIMISATION;
        if !job.profile.is_d3d9() || job.flags.intersects(forbids_preshader) {
            return self.attempt(&job, shader, Preshader::Without, diagnostics);
        }
        let mut first = diagnostics.fork();
        let result = self.attempt(&job, shader, Preshader::With, &mut first);
        if result.is_err() && !first.items().iter().any(is_internal_error) {
            // A preshader's results take registers, so a shader may fit only without one.
            let mut second = diagnostics.fork();
            if let Ok(bytes) = self.attempt(&job, shader, Preshader::Without, &mut second) {
                diagnostics.join(second);
                return Ok(bytes);
            }
        }
        diagnostics.join(first);
        result
    }

    fn attempt(
        &self,
        job: &Job<'_>,
        shader: &ShaderJob<'_>,
        preshader: Preshader,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<u8>, Reported> {
        let mut program = info_span!("lower").in_scope(|| {
            job.lower_with(
                hlslc_lower::Declarations::None,
                diagnostics,
                |settings, diagnostics| {
                    lower_function(
                        self.module,
                        shader.function,
                        shader.arguments,
                        settings,
                        diagnostics,
                    )
                },
            )
        })?;
        program.is_in_effect = true;
        if preshader == Preshader::With {
            preshader::request(&mut program);
        }
        Ok(job.finish(program, diagnostics)?.bytes)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Preshader {
    With,
    Without,
}

/// A fault of the compiler must show, even where another way to compile the shader would work.
fn is_internal_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.message.starts_with("internal error")
}

impl Host for Compiler<'_> {
    fn size(&self, ty: TypeId) -> u32 {
        layout::size(self.module, ty, Packing::Constants)
    }

    fn field_offsets(&self, id: StructId) -> Vec<u32> {
        layout::field_offsets(self.module, id, Packing::Constants)
    }

    fn place(&self, members: &[VariableId]) -> Vec<u32> {
        layout::place(self.module, members, self.job.profile)
    }

    fn expression(
        &self,
        expression: ExprId,
        diagnostics: &mut Diagnostics,
    ) -> Result<Program, Reported> {
        let mut program = self.job.lower_with(
            hlslc_lower::Declarations::None,
            diagnostics,
            |settings, diagnostics| {
                lower_expression(self.module, expression, settings, diagnostics)
            },
        )?;
        self.job.prepare_for_loader(&mut program, diagnostics)?;
        Ok(program)
    }

    /// Each shader has diagnostics of its own, which are joined in order, so the thread count does
    /// not show.
    fn shaders(
        &self,
        jobs: &[ShaderJob<'_>],
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Vec<u8>>, Reported> {
        let outer_span = tracing::Span::current();
        let compile = |shader: &ShaderJob<'_>| {
            let _span = outer_span.enter();
            let mut own = diagnostics.fork();
            let result = guarded_with(&mut own, |own| self.shader(shader, own));
            (result, own)
        };
        // A workbench may print as the passes run, so its shaders go one after another.
        let compiled: Vec<_> = if jobs.len() < 2 || self.job.options.workbench.is_some() {
            jobs.iter().map(compile).collect()
        } else {
            crate::parallel::map(jobs, compile)
        };
        let mut results = Vec::new();
        for (result, own) in compiled {
            diagnostics.join(own);
            results.push(result);
        }
        results.into_iter().collect()
    }
}
