//! Passes of your own. `docs/writing-a-pass.md` walks through one.
//!
//! A pass sees one [`Function`] at a time, in the generic stage of VSIR: typed SSA in which arithmetic is one lane wide.
//! Operations have the names and the operands that they have in version 1 of VSIR's text (`docs/vsir.md`). A later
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
mod function;
mod operations;

use std::fmt;
use std::sync::Arc;

use hlslc_common::{Diag, OptimisationLevel, Span};
use hlslc_passes::Context;
use hlslc_passes::manager::Pipeline;
use hlslc_vsir::{Program, text, verify};

pub use self::edit::Place;
pub use self::function::{Block, Constant, Function, Instruction, Type, Value};
use crate::compile::with_warnings;
use crate::outcome::guarded;
use crate::{Error, Output, Workbench};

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
            let mut function = Function::new(program, id, context.diagnostics);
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
