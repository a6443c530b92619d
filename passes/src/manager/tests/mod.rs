//! The manager's tests, and the passes that they share.

mod analyses;
mod pipelines;
mod running;

use hlslc_common::{Diagnostics, OptimisationLevel};
use hlslc_vsir::Program;

use super::{Manager, Pipeline};
use crate::Pass;

/// A branch whose arms meet again.
const DIAMOND: &str = "vsir 2 ps_5_0
element @in semantic=\"A\" interpolation=linear lanes=2
element @out port=output system_value=target lanes=1
function @main
  %a: float2 = input @in
start:
  %less: bool = flt %a.x, %a.y
  if %less then yes else no merge join
yes:
  %square: float = fmul %a.x, %a.x
  jump join(%square)
no:
  jump join(%a.y)
join(%result: float):
  output @out %result
  return";

fn diamond() -> Program {
    hlslc_vsir::text::parse(DIAMOND).unwrap()
}

/// Runs the pipeline `text`, which names `passes`, on [`DIAMOND`]. Gives the errors.
fn run(manager: &mut Manager<'_>, text: &str, passes: &[Pass]) -> Vec<String> {
    let pipeline = Pipeline::parse(text, OptimisationLevel::O1, passes).unwrap();
    let mut diagnostics = Diagnostics::new("test");
    let result = manager.run(&pipeline, &mut diamond(), &mut diagnostics);
    assert_eq!(result, diagnostics.check());
    let errors = diagnostics.into_items();
    errors.into_iter().map(|error| error.message).collect()
}
