//! What `ps_1_x` needs beyond the later profiles.

pub(super) mod lower;
pub(super) mod stages;

use hlslc_common::Profile;

/// `ps_1_4` has two phases, and texture instructions that name their coordinates.
fn is_ps_1_4(profile: Profile) -> bool {
    profile.minor == 4
}
