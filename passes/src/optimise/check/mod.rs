//! The passes that report the faults which only show once a program is optimised. Code that has
//! proved dead gives none of them, as in FXC.

pub(super) mod barriers;
pub(super) mod gradients;
pub(super) mod loops;
mod races;
pub(super) mod values;
