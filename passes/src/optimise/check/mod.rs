//! The passes that report the faults which only show once a program is optimised. Code that has
//! proved dead gives none of them, as in FXC. Shader model 6 has only the faults that leave no way to
//! write the code: see [`Target::refuses_doubtful_code`](crate::target::Target).

pub(super) mod barriers;
pub(super) mod gradients;
pub(super) mod loops;
mod races;
mod stages;
pub(super) mod values;
