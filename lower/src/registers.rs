//! Finds the `register(...)` of a declaration that applies to a profile, and checks those that do.

use hlslc_common::reflection::{RegisterClass, Shape};
use hlslc_common::{Diag, Profile};
use hlslc_hir::{Register, Variable};

use super::{Lowerer, Result};

/// Whether a register is for all profiles, for the stage of `profile`, or for just that profile. Shader model 5.1
/// takes no notice of what a resource's register is for.
fn applies(register: &Register, profile: Profile) -> bool {
    let names_it = |name: &str| {
        name.eq_ignore_ascii_case(profile.kind.prefix()) || Profile::parse(name) == Some(profile)
    };
    (profile.at_least(5, 1) && register.class != b'c')
        || register.profile.as_deref().is_none_or(names_it)
}

/// The register with the letter `class` for `profile`.
pub(super) fn find(registers: &[Register], class: u8, profile: Profile) -> Option<&Register> {
    applying(registers, profile)
        .find(|register| register.class == class && register.index != u32::MAX)
}

/// The registers that apply to `profile`.
pub(super) fn applying(
    registers: &[Register],
    profile: Profile,
) -> impl Iterator<Item = &Register> {
    registers
        .iter()
        .filter(move |register| applies(register, profile))
}

/// The letter by which the source names a bank.
pub(super) fn letter(bank: RegisterClass) -> u8 {
    match bank {
        RegisterClass::Sampler => b's',
        RegisterClass::View => b't',
        RegisterClass::Unordered => b'u',
        RegisterClass::Shared => b'g',
        RegisterClass::LegacyFloat => b'c',
        RegisterClass::LegacyInt => b'i',
        _ => b'b',
    }
}

impl Lowerer<'_> {
    /// Checks what holds for the registers of any declaration.
    pub(super) fn check_registers(&mut self, registers: &[Register]) -> Result {
        for register in registers {
            if register.space.is_some()
                && !self.profile.at_least(5, 1)
                && applies(register, self.profile)
            {
                return self.fail_at(
                    register.span,
                    Diag::SpacesNotInProfile,
                    "register spaces need shader model 5.1",
                );
            }
            if register.index == u32::MAX
                && self.profile.is_d3d9()
                && applies(register, self.profile)
            {
                return self.fail_at(
                    register.span,
                    Diag::InvalidRegister,
                    "this is not a register",
                );
            }
            let first = find(registers, register.class, self.profile)
                .filter(|_| applies(register, self.profile));
            if first.is_some_and(|first| first.index != register.index)
                && !self.profile.at_least(5, 1)
            {
                return self.fail_at(
                    register.span,
                    Diag::AmbiguousRegister,
                    format!("two registers of one kind apply to {}", self.profile),
                );
            }
        }
        Ok(())
    }

    /// Checks that the registers of an object, or of an array of them, are in banks that suit `resource`.
    pub(super) fn check_object_registers(
        &mut self,
        variable: &Variable,
        bank: RegisterClass,
        shape: Shape,
    ) -> Result {
        let letters = match (bank, shape) {
            (RegisterClass::Unordered, _) => "u",
            (RegisterClass::View, Shape::Buffer | Shape::Raw | Shape::Structured) => "t",
            // Direct3D 9's sampler is a texture too.
            _ => "ts",
        };
        let (name, own) = (&variable.name, char::from(letter(bank)));
        let mut named = applying(&variable.registers, self.profile);
        let has_ranges = self.profile.at_least(5, 1);
        match named
            .find(|register| !letters.as_bytes().contains(&register.class))
            .filter(|_| !self.profile.is_d3d9() || bank == RegisterClass::Sampler)
        {
            Some(stray) => self.fail_at(
                stray.span,
                Diag::InvalidRegister,
                format!("'{name}' needs a '{own}' register"),
            ),
            None if has_ranges && variable.pack_offset.is_some() => self.fail_at(
                variable.span,
                Diag::InvalidRegisterIn51,
                format!("'{name}' cannot have a packoffset"),
            ),
            None => match applying(&variable.registers, self.profile)
                .find(|register| register.class != letter(bank))
            {
                Some(stray) if has_ranges => self.fail_at(
                    stray.span,
                    Diag::InvalidRegisterIn51,
                    format!("'{name}' needs a '{own}' register"),
                ),
                _ => Ok(()),
            },
        }
    }
}
