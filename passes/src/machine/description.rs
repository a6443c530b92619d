//! What a profile's machine can do, as far as the shared passes need to know.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::{Profile, ShaderKind};

/// The abilities of a register machine.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    /// It has integer instructions, and a condition is true if any of its bits is set.
    pub has_integers: bool,
    /// It extracts and inserts fields of bits.
    pub has_bit_fields: bool,
    /// Each lane of a shift may have its own count.
    pub has_vector_shifts: bool,
    /// Reciprocals, roots, powers, logarithms, sines and cosines may have several lanes.
    pub has_vector_transcendentals: bool,
    pub has_abs_modifier: bool,
    pub has_saturate: bool,
    /// A sine, a cosine and a fraction can saturate too.
    pub saturates_periodic_functions: bool,
    /// An operand may read the components of a register in any order.
    pub has_any_swizzle: bool,
    /// One instruction may write several outputs, if they are in one register.
    pub outputs_share_registers: bool,
}

impl Machine {
    pub fn of(profile: Profile) -> Self {
        if profile.is_d3d9() {
            Self::direct3d_9(profile)
        } else {
            Self::dxbc(profile)
        }
    }

    fn dxbc(profile: Profile) -> Self {
        Self {
            has_integers: true,
            has_bit_fields: profile.major >= 5,
            has_vector_shifts: profile.major >= 5,
            has_vector_transcendentals: true,
            has_abs_modifier: true,
            has_saturate: true,
            saturates_periodic_functions: true,
            has_any_swizzle: true,
            outputs_share_registers: true,
        }
    }

    fn direct3d_9(profile: Profile) -> Self {
        let abilities = Abilities::of(profile);
        Self {
            has_integers: false,
            has_bit_fields: false,
            has_vector_shifts: false,
            has_vector_transcendentals: false,
            has_abs_modifier: abilities.can(Can::ABS_MODIFIER),
            has_saturate: abilities.can(Can::SATURATE),
            saturates_periodic_functions: false,
            has_any_swizzle: profile.kind == ShaderKind::Vertex || profile.major >= 3,
            outputs_share_registers: false,
        }
    }
}
