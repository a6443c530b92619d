//! Declares the uniforms, and describes the buffers that hold their numbers.
//!
//! Before shader model 4 there are no buffers, and each variable is a resource of its own.

use hlslc_common::reflection::{Constant, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Buffer, BufferKind, Modifiers, Storage, Type, Variable, VariableId};
use hlslc_vsir::ResourceId;
use rustc_hash::FxHashSet;

use super::lanes::Holds;
use super::layout::{self, Packing, ROW};
use super::{Lowerer, Result, reflection, registers};

/// The most rows of a constant buffer.
const MOST_ROWS: u32 = 4096;

/// A resource made of sixteen-byte rows.
pub(super) fn rows(name: Name, bank: RegisterClass, span: Span) -> Resource {
    Resource {
        name,
        class: bank,
        shape: Shape::Constants,
        count: 1,
        span,
        ..Resource::default()
    }
}

impl Lowerer<'_> {
    /// Makes the resources of the globals and of the entry point's uniform `parameters`, in the order of reflection.
    pub(super) fn declare_uniforms(&mut self, parameters: Vec<VariableId>) -> Result {
        let module = self.module;
        let legacy = self.profile.is_d3d9();
        module
            .buffers
            .iter()
            .try_for_each(|(_, buffer)| self.check_block(buffer))?;
        let mut globals: Vec<_> = module
            .globals
            .iter()
            .copied()
            .filter(|&id| module[id].storage == Storage::Uniform)
            .collect();
        // `$Globals` and `$Params`, and by buffer of the source its resource.
        let mut implicit = [ResourceId::default(); 2];
        let mut buffer_resources = vec![ResourceId::default(); module.buffers.len()];
        if !legacy {
            implicit = ["$Globals", "$Params"].map(|name| {
                self.program.resources.alloc(rows(
                    Name::new_static(name),
                    RegisterClass::ConstantBuffer,
                    Span::default(),
                ))
            });
            for (id, buffer) in module.buffers.iter() {
                buffer_resources[id.index()] = self.declare_buffer(buffer)?;
            }
            // The objects of a struct that the source places are bound before others.
            globals.sort_by_key(|&id| layout::requested_offset(module, id, self.profile).is_none());
        }
        for &id in globals.iter().chain(&parameters) {
            let (variable, holds) = (&module[id], self.holds(module[id].ty));
            self.check_registers(&variable.registers)?;
            let is_parameter = variable.storage == Storage::Parameter;
            let is_struct = matches!(module.ty(module.innermost(variable.ty).0), Type::Struct(_));
            if is_parameter
                && is_struct
                && holds.contains(Holds::RESOURCES)
                && self.profile.major < 5
            {
                return self.fail_at(
                    variable.span,
                    Diag::ObjectInStruct,
                    format!(
                        "'{}' is a struct with objects, which needs shader model 5",
                        variable.name
                    ),
                );
            }
            let name = || match is_parameter && variable.modifiers.contains(Modifiers::UNIFORM) {
                true => format!("${}", variable.name).into(),
                false => variable.name.clone(),
            };
            // Of a varying struct, only the objects are uniform.
            if holds.contains(Holds::NUMBERS)
                && (!is_parameter || variable.modifiers.contains(Modifiers::UNIFORM))
            {
                let resource = match variable.buffer {
                    _ if legacy => self.declare_legacy(id, name()),
                    Some(buffer) => buffer_resources[buffer.index()],
                    None => implicit[usize::from(is_parameter)],
                };
                self.homes[id.index()].constants = Some(resource);
            }
            if holds.contains(Holds::RESOURCES) {
                self.declare_objects(id, name())?;
            }
        }
        self.uniform_parameters = parameters;
        Ok(())
    }

    fn declare_buffer(&mut self, buffer: &Buffer) -> Result<ResourceId> {
        let module = self.module;
        let bank = if buffer.kind == BufferKind::Constant {
            RegisterClass::ConstantBuffer
        } else {
            RegisterClass::View
        };
        let mut resource = rows(buffer.name.clone(), bank, buffer.span);
        let letter = registers::letter(bank);
        self.check_registers(&buffer.registers)?;
        if let Some(register) = registers::find(&buffer.registers, letter, self.profile) {
            (resource.register, resource.space) =
                (Some(register.index), register.space.unwrap_or(0));
            resource.flags |= ResourceFlags::USER_BOUND;
        } else if let Some(stray) = registers::applying(&buffer.registers, self.profile).next() {
            let code = if self.profile.at_least(5, 1) {
                Diag::InvalidRegisterIn51
            } else {
                Diag::InvalidRegister
            };
            return self.fail_at(
                stray.span,
                code,
                format!(
                    "'{}' needs a '{}' register",
                    buffer.name,
                    char::from(letter)
                ),
            );
        }
        if let (true, &[member]) = (buffer.templated, &buffer.members[..]) {
            resource.flags |= ResourceFlags::TEMPLATED;
            resource.count = module.innermost(module[member].ty).1;
            resource.dimensions = layout::dimensions(module, module[member].ty);
        }
        if !buffer.templated {
            buffer
                .members
                .iter()
                .try_for_each(|&member| self.check_pack_offset(member))?;
        }
        if bank == RegisterClass::ConstantBuffer {
            buffer
                .members
                .iter()
                .try_for_each(|&member| self.check_member_size(member, buffer))?;
        }
        Ok(self.program.resources.alloc(resource))
    }

    /// Checks what holds for a `cbuffer` or `tbuffer` block in every profile.
    fn check_block(&mut self, buffer: &Buffer) -> Result {
        let (module, profile) = (self.module, self.profile);
        if buffer.templated {
            return Ok(());
        }
        if let Some(register) = buffer.registers.iter().find(|it| it.profile.is_some()) {
            return self.fail_at(
                register.span,
                Diag::BufferRegisterProfile,
                "the register of a cbuffer or tbuffer cannot be for one profile",
            );
        }
        // From shader model 4 on a `c` register means nothing in a buffer. Any other counts as a place.
        let is_placed = |member: &&Variable| match profile.major {
            ..4 => registers::applying(&member.registers, profile)
                .next()
                .is_some(),
            _ => member.pack_offset.is_some() || member.registers.iter().any(|it| it.class != b'c'),
        };
        let members = || buffer.members.iter().map(|&id| &module[id]);
        match members().find(|member| !is_placed(member)) {
            Some(loose) if members().any(|member| is_placed(&member)) => {
                let place = if profile.major < 4 {
                    "register"
                } else {
                    "packoffset"
                };
                self.fail_at(
                    loose.span,
                    Diag::InvalidRegister,
                    format!(
                        "'{}' needs a {place}, as others in its buffer are placed",
                        loose.name
                    ),
                )
            }
            _ => Ok(()),
        }
    }

    /// No variable is larger than a constant buffer can be. All together may be, as long as the excess is not read.
    fn check_member_size(&mut self, id: VariableId, buffer: &Buffer) -> Result {
        let variable = &self.module[id];
        let ty = if buffer.templated {
            self.module.innermost(variable.ty).0
        } else {
            variable.ty
        };
        // A row holds at least one component, which spares most variables from being laid out.
        let is_large = self.module.components(ty) > MOST_ROWS;
        let rows = if is_large {
            layout::size(self.module, ty, Packing::Constants).div_ceil(ROW)
        } else {
            0
        };
        if rows > MOST_ROWS {
            let message = format!(
                "'{}' takes {rows} registers; the limit is {MOST_ROWS}",
                variable.name
            );
            return self.fail_at(variable.span, Diag::ConstantBufferTooLarge, message);
        }
        Ok(())
    }

    fn check_pack_offset(&mut self, id: VariableId) -> Result {
        let variable = &self.module[id];
        let fault = match variable
            .pack_offset
            .map_or(0, |components| components % 4 * 4)
        {
            start
                if start == 0
                    || layout::size(self.module, variable.ty, Packing::Constants) == 0 =>
            {
                return Ok(());
            }
            _ if variable
                .ty
                .numeric()
                .is_none_or(|numeric| numeric.is_matrix()) =>
            {
                "has to start a register"
            }
            start if start + 4 * self.module.components(variable.ty) > ROW => {
                "would straddle two registers"
            }
            _ => return Ok(()),
        };
        self.fail_at(
            variable.span,
            Diag::InvalidRegister,
            format!("'{}' {fault}", variable.name),
        )
    }

    fn declare_legacy(&mut self, id: VariableId, name: Name) -> ResourceId {
        let variable = &self.module[id];
        let named = |bank| {
            registers::find(&variable.registers, registers::letter(bank), self.profile)
                .map(|it| it.index)
        };
        let others = [RegisterClass::LegacyInt, RegisterClass::LegacyBool]
            .into_iter()
            .filter_map(|bank| Some((bank, named(bank)?)));
        let (size, register) = (
            layout::size(self.module, variable.ty, Packing::Legacy),
            named(RegisterClass::LegacyFloat),
        );
        self.program.resources.alloc(Resource {
            flags: if register.is_some() {
                ResourceFlags::USER_BOUND
            } else {
                ResourceFlags::empty()
            },
            other_registers: others.collect(),
            count: size / ROW,
            dimensions: layout::dimensions(self.module, variable.ty),
            size,
            register,
            ..rows(name, RegisterClass::LegacyFloat, variable.span)
        })
    }

    /// The resource that holds the numbers of a uniform, and their offset in it.
    pub(super) fn constants_of(&mut self, id: VariableId) -> Result<(ResourceId, u32)> {
        let Some(resource) = self.homes[id.index()].constants else {
            return self.fail(
                Diag::Undeclared,
                format!("'{}' is not a uniform of this shader", self.module[id].name),
            );
        };
        if self.program.resources[resource].constants.is_empty() {
            if self.profile.is_d3d9() {
                let name = self.program.resources[resource].name.clone();
                self.program.resources[resource].constants = vec![Constant {
                    name,
                    ..self.describe(id, 0, Packing::Legacy)?
                }];
            } else {
                self.describe_buffer(id, resource)?;
            }
        }
        Ok((resource, self.homes[id.index()].offset))
    }

    /// Lays out the buffer that has the member `id`.
    fn describe_buffer(&mut self, id: VariableId, resource: ResourceId) -> Result {
        let (module, profile) = (self.module, self.profile);
        let candidates = match module[id].buffer {
            Some(buffer) => &module[buffer].members,
            None if module[id].storage == Storage::Parameter => &self.uniform_parameters,
            None => &module.globals,
        };
        let has_numbers = |this: &Self, member: VariableId| {
            this.homes[member.index()].constants == Some(resource)
        };
        // An array or struct with no numbers is not listed, but what follows it starts a register. An effect keeps its
        // objects apart from its buffers, and its shaders have to agree with it.
        let is_spacer = |member: VariableId| {
            let (variable, own) = (&module[member], &module[id]);
            let is_uniform = variable.storage == Storage::Uniform
                || variable.modifiers.contains(Modifiers::UNIFORM);
            let (inner, _) = module.innermost(variable.ty);
            let is_aggregate = match module.ty(inner) {
                Type::Struct(_) => true,
                Type::Interface(_) => false,
                _ => inner != variable.ty && !self.is_in_effect,
            };
            is_uniform && variable.buffer == own.buffer && is_aggregate
        };
        let members: Vec<VariableId> = candidates
            .iter()
            .copied()
            .filter(|&member| has_numbers(self, member) || is_spacer(member))
            .collect();
        let offsets = layout::place(module, &members, profile);

        let mut listed = Vec::with_capacity(members.len());
        let mut constants = Vec::with_capacity(members.len());
        for position in layout::order(module, &members, profile) {
            let (member, offset) = (members[position], offsets[position]);
            if has_numbers(self, member) {
                self.homes[member.index()].offset = offset;
                listed.push(member);
                constants.push(self.describe(
                    member,
                    offset,
                    layout::packing_of(module, member, profile),
                )?);
            }
        }
        let is_placed =
            |&member: &VariableId| layout::requested_offset(module, member, profile).is_some();
        if self.program.resources[resource].class == RegisterClass::ConstantBuffer
            && listed.iter().any(is_placed)
        {
            self.refuse_overlaps(&listed)?;
        }
        let end = constants
            .iter()
            .map(|constant| constant.offset.saturating_add(constant.size))
            .max()
            .unwrap_or(0);
        let buffer = &mut self.program.resources[resource];
        buffer.size = end.div_ceil(ROW).saturating_mul(ROW);
        buffer.constants = constants;
        Ok(())
    }

    /// Members may interleave, but not share a component. As in FXC, they may alias if their components differ in
    /// width, or if one has a computed index, which is how a source reads its named constants as an array.
    fn refuse_overlaps(&mut self, members: &[VariableId]) -> Result {
        let module = self.module;
        let mut taken = FxHashSet::default();
        for &member in members
            .iter()
            .filter(|&&member| !module[member].dynamically_indexed)
        {
            let (variable, start) = (&module[member], self.homes[member.index()].offset);
            if start > MOST_ROWS * ROW || self.reserve(variable.ty)? > MOST_ROWS as usize * 4 {
                continue;
            }
            let packing = layout::packing_of(module, member, self.profile);
            let mut overlaps = false;
            layout::for_each_leaf(module, variable.ty, packing, start, &mut |leaf, first| {
                let Some(numeric) = leaf.numeric() else {
                    return;
                };
                let width = (
                    packing.scalar_size(numeric.scalar),
                    layout::least_bits(numeric.scalar),
                );
                for offset in layout::component_offsets(numeric, packing) {
                    overlaps |= !taken.insert((first.saturating_add(offset), width));
                }
            });
            if overlaps {
                return self.fail_at(
                    variable.span,
                    Diag::OverlappingVariables,
                    format!("'{}' overlaps another variable", variable.name),
                );
            }
        }
        Ok(())
    }

    fn describe(&mut self, id: VariableId, offset: u32, packing: Packing) -> Result<Constant> {
        let (module, variable) = (self.module, &self.module[id]);
        let is_whole_buffer = variable
            .buffer
            .is_some_and(|buffer| module[buffer].templated);
        let ty = if is_whole_buffer {
            module.innermost(variable.ty).0
        } else {
            variable.ty
        };
        let default = variable
            .initialiser
            .and_then(|value| module.constant(value));
        if default.is_some() {
            self.reserve(ty)?;
        }
        let mut info = reflection::declared_type(module, ty, variable.type_alias, packing);
        // Each of an array of buffers holds one element.
        if ty != variable.ty {
            info.elements = 1;
        }
        Ok(Constant {
            name: variable.name.clone(),
            offset,
            size: layout::size(module, ty, packing),
            ty: info,
            default: default
                .map(|components| reflection::default_bytes(module, ty, components, packing)),
            ..Constant::default()
        })
    }
}
