//! Lowering: one entry point of a checked [`Module`] becomes a generic VSIR [`Program`].
//!
//! # Contract
//! A value is a flat list of lanes, in the order of HIR's components. A number takes one lane, an
//! object one handle, and a patch the lanes of its control points. The code is plain and scalar:
//! the passes unroll, fuse and pack it, and inline the calls that are left.
//!
//! Only what the entry point reaches is lowered. Signatures and buffer layouts are final, since
//! they follow from the declarations alone. Every uniform gets a resource, so that its register
//! stays reserved, but the registers that the source leaves open are chosen after optimisation.
//! Lowering stops at its first error.
//!
//! # Parts
//! Each part owns its state, and uses only parts that stand above it in this table.
//!
//! | Module | Type | What it owns |
//! |---|---|---|
//! | `rules` | `Rules` | All that lowering asks about the profile |
//! | `types`, [`layout`] | `Types` | The lanes and byte offsets of types |
//! | `context` | `Context` | What all parts share: the module, the diagnostics, the work budget |
//! | `footprint` | `Footprints` | Mod/ref summaries of functions |
//! | `emit`, `intrinsics` | `Emitter` | The function that is being built, and arithmetic on lanes |
//! | `uniforms` | `Uniforms` | The program's resources, and their reflection |
//! | `varyings` | `Varyings` | Its signatures, records and stage attributes |
//! | `storage`, `methods` | `Memory` | Its variables; loads and stores of every kind of place |
//! | `linkage` | `ClassLinkage` | Its interfaces, classes and instances |
//! | `functions` | `Functions` | Its functions, and the queue of callees |
//! | `debug` | `Describer` | Its debug data |
//! | `walk` | `Lowerer` | The recursion over HIR, and where each variable is |
//! | `library` | | Nothing. It lowers each entry point and export of a library by itself |

mod context;
mod data_type;
mod debug;
mod emit;
mod footprint;
mod functions;
mod intrinsics;
pub mod layout;
mod library;
mod linkage;
mod mangle;
mod methods;
mod place;
mod rules;
mod storage;
mod types;
mod uniforms;
mod varyings;
mod walk;

use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported, Span};
use hlslc_hir::{ExprId, FunctionId, Module};
use hlslc_vsir::{Program, Value};
use smallvec::SmallVec;

use self::context::{Context, Host};
pub use self::library::lower_library;

/// The lanes of one value.
type Lanes = SmallVec<[Value; 16]>;

type Result<T = ()> = std::result::Result<T, Reported>;

/// What to lower for, and how.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub profile: Profile,
    pub flags: Flags,
    /// Whether simple calls are inlined while they are lowered. That only saves time: without it
    /// the pass `inline` takes every call, where its work can be checked and bisected.
    pub inlines_calls: bool,
    /// See [`hlslc_vsir::Builder::folds`].
    pub folds: bool,
    pub declarations: Declarations,
}

/// Which resources get a [`Declaration`](hlslc_common::declaration::Declaration). With any, a
/// computed index into a buffer's member is a [`stride`](hlslc_common::arithmetic::Alu::Stride).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declarations {
    None,
    /// All, but only those that code refers to have their contents.
    Used,
    All,
}

impl Settings {
    /// The usual settings, which inline and fold.
    pub fn new(profile: Profile, flags: Flags) -> Self {
        Self {
            profile,
            flags,
            inlines_calls: true,
            folds: true,
            declarations: Declarations::None,
        }
    }
}

/// Lowers the shader whose entry point is called `entry`.
pub fn lower(
    module: &Module,
    entry: &str,
    settings: Settings,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let Some(function) = varyings::find_entry_point(module, entry) else {
        return Err(report_missing_entry(module, entry, diagnostics));
    };
    let cx = Context::new(module, settings, Host::Application, diagnostics);
    walk::lower_shader(&cx, function, &[])
}

/// Lists the functions that may have been meant. Those with semantics look like entry points.
#[cold]
fn report_missing_entry(
    module: &Module,
    entry: &str,
    diagnostics: &mut Diagnostics,
) -> hlslc_common::Reported {
    const MOST_LISTED: usize = 16;
    let message = format!("the entry point '{entry}' is not defined");
    let reported = diagnostics.error(Span::default(), Diag::EntryPointNotFound, message);
    let is_free =
        |function: &&hlslc_hir::Function| function.body.is_some() && function.owner.is_none();
    let mut functions: Vec<_> = module
        .functions
        .iter()
        .map(|(_, it)| it)
        .filter(is_free)
        .collect();
    let has_semantic = |&id: &hlslc_hir::VariableId| module[id].semantic.is_some();
    // Entry points come after what they call, so the last come first.
    functions.reverse();
    functions.sort_by_key(|it| {
        it.semantic.is_none() && it.attributes.is_empty() && !it.parameters.iter().any(has_semantic)
    });
    let names: Vec<&str> = functions.iter().map(|it| it.name.as_str()).collect();
    let note = match hlslc_common::spelling::nearest(entry, names.iter().copied()) {
        Some(near) => format!("did you mean '{near}'?"),
        None if names.is_empty() => "the source defines no function".into(),
        None => {
            let more = if names.len() > MOST_LISTED {
                ", and more"
            } else {
                ""
            };
            format!(
                "the source defines {}{more}; -E chooses one",
                names[..names.len().min(MOST_LISTED)].join(", ")
            )
        }
    };
    diagnostics.note(Span::default(), note);
    reported
}

/// Lowers an effect's shader. `uniform_arguments` has an expression for each `uniform` parameter,
/// which the shader evaluates when it starts.
pub fn lower_function(
    module: &Module,
    function: FunctionId,
    uniform_arguments: &[ExprId],
    settings: Settings,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let cx = Context::new(module, settings, Host::Effect, diagnostics);
    walk::lower_shader(&cx, function, uniform_arguments)
}

/// Lowers a numeric expression of an effect. The program's outputs are its components, four to an
/// element.
pub fn lower_expression(
    module: &Module,
    expression: ExprId,
    settings: Settings,
    diagnostics: &mut Diagnostics,
) -> Result<Program> {
    let cx = Context::new(module, settings, Host::Effect, diagnostics);
    walk::lower_expression(&cx, expression)
}
