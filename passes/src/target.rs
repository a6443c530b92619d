//! What the target-independent passes need to know about a profile.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::{Profile, ShaderKind};

/// The control flow that a profile has. What it lacks must be unrolled or flattened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// `if` on a computed condition.
    pub branches: bool,
    /// `if` on a boolean uniform.
    pub static_branches: bool,
    /// Loops that end on a computed condition.
    pub loops: bool,
    /// Loops that count from zero up to an integer uniform, with no other exit.
    pub static_loops: bool,
    pub switches: bool,
    /// Writable arrays with a computed index.
    pub indexable_temps: bool,
    /// Constant arrays and uniforms with a computed index.
    pub indexable_constants: bool,
    /// How deep control flow may nest.
    pub nesting: usize,
}

impl Target {
    /// The abilities of `profile`. Those of a `level_9` profile are those of its Direct3D 9 half.
    pub fn of(profile: Profile) -> Self {
        let modern = profile.major >= 4 && !profile.is_level9();
        let vertex = profile.kind == ShaderKind::Vertex;
        let shades = vertex || profile.kind == ShaderKind::Pixel;
        let flow = match (modern, shades) {
            (true, _) => Flow::Dynamic,
            (false, true) => Abilities::of(profile).flow,
            (false, false) => Flow::None,
        };
        let (dynamic, fixed) = (flow == Flow::Dynamic, flow >= Flow::Static);
        Self {
            branches: dynamic,
            static_branches: fixed,
            loops: dynamic,
            static_loops: fixed,
            switches: modern,
            indexable_temps: modern,
            indexable_constants: modern || vertex,
            nesting: if modern { 64 } else { 24 },
        }
    }
}
