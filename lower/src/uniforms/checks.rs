//! Checks the `register(...)` and `packoffset(...)` of declarations against the profile.
//!
//! Each error has FXC's code. Whether registers overlap or run out shows only once the pass
//! `bind-resources` knows what is used.

use hlslc_common::Diag;
use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_hir::{Buffer, Register, Variable};

use super::letter;
use crate::context::Context;
use crate::layout::{self, Packing, ROW, WORD};
use crate::rules::NOT_A_NUMBER;
use crate::{Declarations, Result};

/// The most rows of a constant buffer.
pub(super) const MOST_ROWS: u32 = 4096;

/// Checks what holds for the registers of any declaration.
pub(super) fn check_registers(cx: &Context<'_>, registers: &[Register]) -> Result {
    let rules = cx.rules;
    if rules.has_ranges() {
        return Ok(());
    }
    for register in rules.applicable_registers(registers) {
        if register.space.is_some() {
            let message = "register spaces need shader model 5.1";
            return cx.fail(register.span, Diag::SpacesNotInProfile, message);
        }
        let is_register = register.index != NOT_A_NUMBER && b"bcistu".contains(&register.class);
        if !is_register && !rules.has_constant_buffers() {
            let message = "this is not a register";
            return cx.fail(register.span, Diag::InvalidRegister, message);
        }
        let first = rules.find_register(registers, register.class);
        if first.is_some_and(|first| first.index != register.index) {
            let message = format!("two registers of one kind apply to {rules}");
            return cx.fail(register.span, Diag::AmbiguousRegister, message);
        }
    }
    Ok(())
}

/// Fails because `register` is not of the `class` that the declaration called `name` needs.
fn wrong_letter(
    cx: &Context<'_>,
    kind: Diag,
    register: &Register,
    name: &str,
    class: RegisterClass,
) -> Result {
    let letter = char::from(letter(class));
    let message = format!("'{name}' needs a '{letter}' register");
    cx.fail(register.span, kind, message)
}

/// Checks the registers of an object, or of an array of them, against its resource.
pub(super) fn check_object(cx: &Context<'_>, variable: &Variable, resource: &Resource) -> Result {
    let rules = cx.rules;
    let name = &variable.name;
    let class = resource.class;
    let registers = || {
        let applicable = rules.applicable_registers(&variable.registers);
        applicable.filter(|it| it.class != Register::NO_CLASS)
    };
    let tolerated: &[u8] = match (class, resource.shape) {
        (RegisterClass::Unordered, _) => b"u",
        (RegisterClass::View, Shape::Buffer | Shape::Raw | Shape::Structured) => b"t",
        (RegisterClass::Sampler, _) if rules.is_at_least((6, 0)) && !rules.is_for_dxil => b"s",
        // Old sources give a texture the register of its sampler, and the reverse.
        _ => b"ts",
    };
    let has_register = class == RegisterClass::Sampler || !rules.samplers_are_textures();
    // FXC does not make this check for an array.
    let is_array = !resource.dimensions.is_empty() && !rules.is_at_least((6, 0));
    if has_register
        && !is_array
        && let Some(stray) = registers().find(|it| !tolerated.contains(&it.class))
    {
        return wrong_letter(cx, Diag::InvalidRegister, stray, name, class);
    }
    if !rules.has_ranges() || rules.is_at_least((6, 0)) {
        return Ok(());
    }
    if variable.pack_offset.is_some() {
        let message = format!("'{name}' cannot have a packoffset");
        return cx.fail(variable.span, Diag::InvalidRegisterIn51, message);
    }
    match registers().find(|it| it.class != letter(class)) {
        Some(stray) => wrong_letter(cx, Diag::InvalidRegisterIn51, stray, name, class),
        None => Ok(()),
    }
}

/// Checks what holds for a `cbuffer` or `tbuffer` block in every profile.
pub(super) fn check_block(cx: &Context<'_>, buffer: &Buffer) -> Result {
    if buffer.templated {
        return Ok(());
    }
    if let Some(register) = buffer.registers.iter().find(|it| it.profile.is_some()) {
        let message = "the register of a cbuffer or tbuffer cannot be for one profile";
        return cx.fail(register.span, Diag::BufferRegisterProfile, message);
    }
    let members = || buffer.members.iter().map(|&id| &cx.module[id]);
    // DXC lets the others follow.
    if !cx.rules.is_at_least((6, 0))
        && members().any(|member| is_placed(cx, member))
        && let Some(unplaced) = members().find(|member| !is_placed(cx, member))
    {
        let place = if cx.rules.has_constant_buffers() {
            "packoffset"
        } else {
            "register"
        };
        let name = &unplaced.name;
        let message = format!("'{name}' needs a {place}, as others in its buffer are placed");
        return cx.fail(unplaced.span, Diag::InvalidRegister, message);
    }
    Ok(())
}

fn is_placed(cx: &Context<'_>, member: &Variable) -> bool {
    if cx.rules.has_constant_buffers() {
        // A `c` register means nothing in a buffer, but any other counts as a place.
        member.pack_offset.is_some() || member.registers.iter().any(|it| it.class != b'c')
    } else {
        let mut registers = cx.rules.applicable_registers(&member.registers);
        registers.next().is_some()
    }
}

/// Checks a buffer that becomes a resource of `class`.
pub(super) fn check_buffer(cx: &Context<'_>, buffer: &Buffer, class: RegisterClass) -> Result {
    let rules = cx.rules;
    check_registers(cx, &buffer.registers)?;
    if rules
        .find_register(&buffer.registers, letter(class))
        .is_none()
        && let Some(stray) = rules
            .applicable_registers(&buffer.registers)
            .find(|it| it.class != Register::NO_CLASS)
    {
        let kind = if rules.has_ranges() {
            Diag::InvalidRegisterIn51
        } else {
            Diag::InvalidRegister
        };
        return wrong_letter(cx, kind, stray, &buffer.name, class);
    }
    if !buffer.templated {
        for &member in &buffer.members {
            check_pack_offset(cx, &cx.module[member])?;
        }
    }
    if rules.is_at_least((6, 0)) {
        check_pack_overlaps(cx, buffer)?;
    }
    // The limit is Direct3D's.
    if class == RegisterClass::ConstantBuffer && cx.settings.declarations == Declarations::None {
        for &member in &buffer.members {
            check_size(cx, &cx.module[member], buffer)?;
        }
    }
    Ok(())
}

fn check_pack_offset(cx: &Context<'_>, member: &Variable) -> Result {
    // `packoffset` counts words.
    let start_in_row = member.pack_offset.unwrap_or(0) % (ROW / WORD) * WORD;
    if start_in_row == 0 || layout::size(cx.module, member.ty, Packing::Constants) == 0 {
        return Ok(());
    }
    let fault = match member.ty.numeric() {
        Some(vector) if !vector.is_matrix() => {
            if start_in_row + WORD * vector.components() <= ROW {
                return Ok(());
            }
            "would straddle two registers"
        }
        _ => "has to start a register",
    };
    let message = format!("'{}' {fault}", member.name);
    cx.fail(member.span, Diag::InvalidRegister, message)
}

/// DXC refuses a `packoffset` between the first and the last byte of another member, even in a
/// buffer that is not used.
fn check_pack_overlaps(cx: &Context<'_>, buffer: &Buffer) -> Result {
    let members = buffer.members.iter().map(|&id| &cx.module[id]);
    let mut placed: Vec<_> = members
        .filter_map(|it| Some((it.pack_offset?.saturating_mul(WORD), it)))
        .collect();
    placed.sort_by_key(|&(start, _)| start);
    for (&(start, first), &(next, second)) in placed.iter().zip(placed.iter().skip(1)) {
        if layout::size(cx.module, first.ty, Packing::Placed) > next - start {
            let message = format!("'{}' overlaps '{}'", second.name, first.name);
            return cx.fail(second.span, Diag::OverlappingVariables, message);
        }
    }
    Ok(())
}

/// No member may be larger than a constant buffer can be. All together may, as long as the code
/// does not read the excess.
fn check_size(cx: &Context<'_>, member: &Variable, buffer: &Buffer) -> Result {
    let module = cx.module;
    let ty = if buffer.templated {
        module.innermost(member.ty).0
    } else {
        member.ty
    };
    // A row holds at least one component, which spares most variables from being laid out.
    if module.components(ty) <= MOST_ROWS {
        return Ok(());
    }
    let rows = layout::size(module, ty, Packing::Constants).div_ceil(ROW);
    if rows <= MOST_ROWS {
        return Ok(());
    }
    let name = &member.name;
    let message = format!("'{name}' takes {rows} registers; the limit is {MOST_ROWS}");
    cx.fail(member.span, Diag::ConstantBufferTooLarge, message)
}
