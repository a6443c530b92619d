//! The status that a read of a tiled resource gives.
//!
//! The environment says which tiles are mapped. A status is an opaque word that is neither zero nor
//! all ones, so code that uses it without `check_access_fully_mapped` shows, and so does code that
//! checks something else.

use hlslc_common::arithmetic::TRUE;
use hlslc_common::reflection::Shape;
use hlslc_vsir::{InstId, Op, TextureOperands, Traits};

use super::machine::Machine;
use super::thread::Thread;

const MAPPED: u32 = 0x5151;
const UNMAPPED: u32 = 0x2a2a;

/// `check_access_fully_mapped`. Given its own result, it gives that again.
pub(super) fn is_mapped(status: u32) -> u32 {
    if matches!(status, MAPPED | TRUE) {
        TRUE
    } else {
        0
    }
}

impl Machine<'_> {
    /// Keeps the status of the instruction `id`, if it is a read that has one.
    pub fn note_status(&self, thread: &mut Thread, id: InstId, op: Op, args: &[u32]) {
        if !self.reads_statuses || !op.has(Traits::HAS_STATUS) {
            return;
        }
        let Some(view) = self.view(args[0]) else {
            return;
        };
        // A tile is one integer coordinate or one element. Compilers may narrow a raw load, and
        // round a sample's position in other ways, so for those the whole resource is one tile.
        let tile = match op {
            Op::Texture(op) if op.is_fetch() => args[TextureOperands::COORDINATES],
            Op::LoadTexel => args[1],
            Op::LoadBuffer { .. } if view.resource.shape == Shape::Structured => args[1],
            _ => 0,
        };
        let is_mapped = self.environment.is_mapped(view, tile);
        let status = if is_mapped { MAPPED } else { UNMAPPED };
        thread.top().statuses.insert(id, status);
    }
}
