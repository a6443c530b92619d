//! Passes of your own. `docs/writing-a-pass.md` walks through one.
//!
//! A pass sees one [`Function`] at a time, by default in the generic stage of VSIR: typed SSA in which
//! arithmetic is one lane wide. Operations have the names and operands of `docs/vsir.md`. A later
//! release may add operations, so leave alone what you do not know.
//!
//! ```
//! use hlslc::pass::{Function, Pass};
//!
//! let pass = Pass::new("larger", "Takes the larger where the smaller was asked for.", |function: &mut Function| {
//!     for instruction in function.instructions() {
//!         if function.operation(instruction) == "fmin" {
//!             function.rewrite(instruction, "fmax", function.operands(instruction));
//!         }
//!     }
//! });
//! let after = pass.apply(
//!     "vsir 2 ps_5_0
//!     element @in semantic=\"A\" interpolation=linear lanes=2
//!     element @out port=output system_value=target lanes=1
//!     function @main
//!     start:
//!       %a: float2 = input @in
//!       %b: float = fmin %a.x, %a.y
//!       output @out %b
//!       return",
//! )?;
//! assert!(String::from_utf8_lossy(&after.bytes).contains("fmax %0.x, %0.y"));
//! # Ok::<(), hlslc::Error>(())
//! ```

mod edit;
mod flow;
mod function;
mod handles;
mod instructions;
mod interface;
mod opcode;
mod structure;

use std::fmt;
use std::sync::Arc;

use hlslc_common::{Diag, OptimisationLevel, Span};
use hlslc_passes::Context;
pub use hlslc_passes::instrument::declare::{NewResource, Refusal};
use hlslc_passes::manager::Pipeline;
pub use hlslc_passes::{Argument, Arguments, Parameter, ParameterKind};
use hlslc_vsir::{Program, text, verify};

pub use self::edit::Place;
pub use self::function::Function;
pub use self::handles::{Block, Constant, Instruction, Type, Value};
pub use self::interface::{Component, ShaderOutput};
pub use self::opcode::Opcode;
pub use self::structure::{Attribute, If, Jump, Loop};
use crate::compile::with_warnings;
use crate::outcome::guarded;
use crate::{Error, Output, Workbench};

/// The form that the code is in while a pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Types are checked, arithmetic is one lane wide, and operands have no modifiers.
    Generic,
    /// After `fuse`, on the way to Direct3D bytecode. Every operation must be one of the target's.
    /// Arithmetic may have several lanes, and then has all lanes of its first operand before those
    /// of the second. Operands may have modifiers, and results may saturate.
    Legal,
}

/// A named step that a pipeline can run. Give it to [`Workbench::pass`].
///
/// The verifier runs after it, always. If it panics or breaks a rule, the compile ends with an error that names it.
#[derive(Clone)]
pub struct Pass {
    pub(crate) listed: hlslc_passes::Pass,
    run: Arc<dyn Fn(&mut Function<'_>) + Send + Sync>,
}

impl Pass {
    /// `run` is called for each function that the shader can reach; after `inline` those are its entry points.
    /// `summary` is one sentence, for `hlslc passes`. A built-in pass of the same name gives way to this one.
    pub fn new(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Function<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            listed: hlslc_passes::Pass::outside(name, summary),
            run: Arc::new(run),
        }
    }

    /// Keeps bisection from skipping the pass.
    #[must_use]
    pub fn required(self) -> Self {
        Self {
            listed: self.listed.required(),
            ..self
        }
    }

    /// Refuses a pipeline in which one of these passes first comes after this one.
    #[must_use]
    pub fn after(self, names: &'static [&'static str]) -> Self {
        Self {
            listed: self.listed.after(names),
            ..self
        }
    }

    /// Makes this a pass of `stage`. A pipeline that puts it elsewhere is refused.
    #[must_use]
    pub fn stage(mut self, stage: Stage) -> Self {
        let stage = match stage {
            Stage::Generic => hlslc_vsir::Stage::Generic,
            Stage::Legal => hlslc_vsir::Stage::Legal,
        };
        self.listed = self.listed.stages(stage, stage);
        self
    }

    /// Lets pipeline text give the pass arguments, as in `mine<depth=2>`. They are checked when the
    /// text is parsed, and [`Function::arguments`] has them.
    #[must_use]
    pub fn parameters(mut self, parameters: &'static [Parameter]) -> Self {
        self.listed = self.listed.parameters(parameters);
        self
    }

    /// Declares that the shader is meant to compute something else afterwards, so that
    /// `--check-passes` does not compare across the pass.
    #[must_use]
    pub fn changes_results(mut self) -> Self {
        self.listed = self.listed.changes_results();
        self
    }

    /// Runs this pass alone on VSIR text, as a test of it does. The output is the text afterwards.
    pub fn apply(&self, vsir: &str) -> Result<Output, Error> {
        with_warnings(guarded("vsir", |diagnostics| {
            let mut refuse =
                |line, message| diagnostics.error(Span::at(0, line, 1), Diag::InvalidText, message);
            let mut program = text::parse(vsir)
                .map_err(|error| refuse(error.line as u32, error.problem.to_string()))?;
            let pipeline = Pipeline::parse(self.listed.name, OptimisationLevel::O1, &[self.listed]);
            let pipeline = pipeline.map_err(|error| refuse(0, error.to_string()))?;
            Workbench::new().pass(self.clone()).run(
                &Default::default(),
                &pipeline,
                &mut program,
                diagnostics,
            )?;
            Ok(program.to_string().into_bytes().into())
        }))
    }

    /// Says whether anything changed.
    pub(crate) fn run(&self, program: &mut Program, context: &mut Context<'_>) -> bool {
        let mut changed = false;
        for id in verify::reachable_functions(program) {
            let mut function = Function::new(program, id, context);
            (self.run)(&mut function);
            changed |= function.finish();
        }
        changed
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Pass").field(&self.listed.name).finish()
    }
}
