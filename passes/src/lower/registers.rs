//! Finds the `register(...)` of a declaration that applies to a profile, and checks those that do.

use hlslc_common::Profile;
use hlslc_common::reflection::Bank;
use hlslc_hir::Register;

use super::{Lowerer, Result};

/// How closely a register names `profile`: not at all, by its stage, or in full. `None` if it is for another.
fn closeness(register: &Register, profile: Profile) -> Option<u8> {
    match register.profile.as_deref() {
        None => Some(0),
        Some(name) if name.eq_ignore_ascii_case(profile.kind.prefix()) => Some(1),
        Some(name) => (Profile::parse(name) == Some(profile)).then_some(2),
    }
}

/// The register with the letter `class` that names `profile` most closely.
pub(super) fn find(registers: &[Register], class: u8, profile: Profile) -> Option<&Register> {
    let numbered = registers.iter().filter(|register| register.class == class && register.index != u32::MAX);
    let applying = numbered.filter_map(|register| Some((closeness(register, profile)?, register)));
    applying.max_by_key(|&(closeness, _)| closeness).map(|(_, register)| register)
}

/// The registers that apply to `profile`.
pub(super) fn applying(registers: &[Register], profile: Profile) -> impl Iterator<Item = &Register> {
    registers.iter().filter(move |register| closeness(register, profile).is_some())
}

/// The letter by which the source names a bank.
pub(super) fn letter(bank: Bank) -> u8 {
    match bank {
        Bank::Sampler => b's',
        Bank::View => b't',
        Bank::Unordered => b'u',
        Bank::Shared => b'g',
        Bank::LegacyFloat => b'c',
        Bank::LegacyInt => b'i',
        Bank::ConstantBuffer | Bank::LegacyBool => b'b',
    }
}

impl Lowerer<'_> {
    /// Checks what holds for the registers of any declaration.
    pub(super) fn check_registers(&mut self, registers: &[Register]) -> Result {
        for (position, register) in registers.iter().enumerate() {
            if register.space.is_some() && !self.profile.at_least(5, 1) && closeness(register, self.profile).is_some() {
                return self.fail_at(register.span, 3721, "register spaces need shader model 5.1");
            }
            let contradicts = |other: &Register| {
                (&other.profile, other.class) == (&register.profile, register.class) && other.index != register.index
            };
            if registers[..position].iter().any(contradicts) {
                return self.fail_at(register.span, 3115, "two registers of one kind are given");
            }
        }
        Ok(())
    }
}
