//! What `ps_1_x` needs beyond the later profiles. [`hlslc_vsir::ps1`] describes its machine.
//!
//! | Pass | Its job |
//! |---|---|
//! | `lower-to-ps1` | Replaces the operations that the profile lacks |
//! | `bind-texture-stages` | Gives samplers the registers that their coordinates demand |
//! | `select-ps1` | Selects texture, colour and alpha instructions from scalar code |
//! | `allocate-ps1` | Pairs them into slots, and finds their registers |

pub(super) mod allocate;
pub(super) mod lower;
pub(super) mod select;
pub(super) mod stages;

use hlslc_common::{Diag, Diagnostics, Profile, Reported, Span};

/// Why a shader does not fit its profile.
struct Refusal {
    span: Span,
    kind: Diag,
    /// What follows the profile's name in the message.
    reason: String,
}

impl Refusal {
    fn report(self, profile: Profile, diagnostics: &mut Diagnostics) -> Reported {
        diagnostics.error(self.span, self.kind, format!("{profile} {}", self.reason))
    }
}

/// `ps_1_4` has two phases, and texture instructions that name their coordinates.
fn is_ps_1_4(profile: Profile) -> bool {
    profile.minor == 4
}

/// The most `t` registers that one instruction can read.
fn texture_read_ports(profile: Profile) -> u32 {
    if profile.minor < 2 { 2 } else { 3 }
}
