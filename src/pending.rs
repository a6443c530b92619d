//! Stages that this build lacks. Each says so.

use hlslc_common::{Diagnostics, Reported, Span};
use hlslc_vsir::Program;

fn lacks<T>(what: &str, diagnostics: &mut Diagnostics) -> Result<T, Reported> {
    Err(diagnostics.error(Span::default(), 0, format!("internal error: this build has no {what}")))
}

pub fn write_d3dbc(_: &Program, d: &mut Diagnostics) -> Result<Vec<u8>, Reported> {
    lacks("Direct3D 9 writer", d)
}
pub fn write_level9(_: &Program, d: &mut Diagnostics) -> Result<Vec<u8>, Reported> {
    lacks("level 9 writer", d)
}
pub fn adopt_bindings(_: &mut Program, _: &Program) {}
