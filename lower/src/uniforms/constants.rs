//! Lays out and describes a resource that holds numbers, when code first reads one of them.

use hlslc_common::reflection::{Constant, RegisterClass};
use hlslc_common::{Diag, Span};
use hlslc_hir::{Storage, Type, Variable, VariableId};
use hlslc_vsir::ResourceId;
use rustc_hash::FxHashSet;

use super::checks::MOST_ROWS;
use super::{Uniforms, is_wholly_uniform, reflection};
use crate::Result;
use crate::context::Host;
use crate::layout::{self, ROW, WORD};

/// Where the numbers of a uniform start.
#[derive(Clone, Copy)]
pub(crate) struct ConstantsStart {
    pub resource: ResourceId,
    /// In bytes.
    pub offset: u32,
}

impl Uniforms<'_> {
    pub fn has_constants(&self, id: VariableId) -> bool {
        self.storage[id.index()].constants.is_some()
    }

    /// Where the numbers of a uniform are, which the code at `span` reads.
    pub fn constants_of(&mut self, id: VariableId, span: Span) -> Result<ConstantsStart> {
        let cx = self.cx;
        let Some(resource) = self.storage[id.index()].constants else {
            let message = format!("'{}' is not a uniform of this shader", cx.module[id].name);
            return cx.fail(span, Diag::Undeclared, message);
        };
        if self[resource].constants.is_empty() {
            if cx.rules.has_constant_buffers() {
                self.describe_buffer(id, resource)?;
            } else {
                let mut constant = self.describe_variable(id)?;
                constant.name = self[resource].name.clone();
                self.resources[resource].constants = vec![constant];
            }
        }
        let offset = self.storage[id.index()].offset;
        Ok(ConstantsStart { resource, offset })
    }

    fn has_constants_in(&self, id: VariableId, buffer: ResourceId) -> bool {
        self.storage[id.index()].constants == Some(buffer)
    }

    /// Lays out `buffer`, which has the member `id`.
    fn describe_buffer(&mut self, id: VariableId, buffer: ResourceId) -> Result {
        let cx = self.cx;
        let members = self.members_of(id, buffer);
        let offsets = match cx.rules.is_for_dxil {
            true => layout::place_in_dxil(cx.module, &members, cx.rules),
            false => layout::place(cx.module, &members, cx.settings.profile),
        };

        let mut listed = Vec::with_capacity(members.len());
        let mut constants = Vec::with_capacity(members.len());
        let mut end = 0;
        for position in layout::order(cx.module, &members, cx.rules) {
            let member = members[position];
            if self.has_constants_in(member, buffer) {
                self.storage[member.index()].offset = offsets[position];
                let constant = self.describe_variable(member)?;
                end = end.max(constant.offset.saturating_add(constant.size));
                constants.push(constant);
                listed.push(member);
            }
        }
        let is_placed = |&member| layout::requested_offset(cx.module, member, cx.rules).is_some();
        // In DXIL, `c` registers may overlap.
        let may_overlap =
            cx.rules.is_for_dxil && listed.iter().all(|&it| cx.module[it].pack_offset.is_none());
        if self[buffer].class == RegisterClass::ConstantBuffer
            && !may_overlap
            && listed.iter().any(is_placed)
        {
            self.check_for_overlaps(&listed)?;
        }
        self.resources[buffer].size = end.div_ceil(ROW).saturating_mul(ROW);
        self.resources[buffer].constants = constants;
        self.keep_members(buffer, &members)
    }

    /// The variables that bear on the layout of `buffer`, which has the member `id`.
    fn members_of(&self, id: VariableId, buffer: ResourceId) -> Vec<VariableId> {
        let module = self.cx.module;
        let own = &module[id];
        let candidates = match own.buffer {
            Some(declared) => &module[declared].members,
            None if own.storage == Storage::Parameter => &self.parameters,
            None => &module.globals,
        };
        let is_member = |&other: &VariableId| {
            self.has_constants_in(other, buffer)
                || (module[other].buffer == own.buffer && self.ends_row(&module[other]))
        };
        candidates.iter().copied().filter(is_member).collect()
    }

    /// Whether what follows a variable starts a row, although the variable holds no numbers and so
    /// is not listed.
    fn ends_row(&self, variable: &Variable) -> bool {
        if !is_wholly_uniform(variable) {
            return false;
        }
        let module = self.cx.module;
        let (element, _) = module.innermost(variable.ty);
        match module.ty(element) {
            Type::Struct(_) => true,
            Type::Interface(_) => false,
            // An effect keeps its objects apart from its buffers, and its shaders have to agree.
            _ => element != variable.ty && self.cx.host != Host::Effect,
        }
    }

    /// Members may interleave, but not share a component. As in FXC they may if their components
    /// differ in width, or if one has a computed index, which is how a source reads its named
    /// constants as an array.
    fn check_for_overlaps(&self, members: &[VariableId]) -> Result {
        const MOST_COMPONENTS: usize = (MOST_ROWS * ROW / WORD) as usize;
        let cx = self.cx;
        let mut taken = FxHashSet::default();
        for &member in members {
            let variable = &cx.module[member];
            let start = self.storage[member.index()].offset;
            if variable.dynamically_indexed
                || start > MOST_ROWS * ROW
                || cx.spend_on(variable.ty, variable.span)? > MOST_COMPONENTS
            {
                continue;
            }
            let packing = layout::packing_of(cx.module, member, cx.rules);
            let mut overlaps = false;
            layout::for_each_leaf(
                cx.module,
                variable.ty,
                packing,
                start,
                &mut |leaf, first| {
                    let Some(numeric) = leaf.numeric() else {
                        return;
                    };
                    let size = packing.scalar_size(numeric.scalar);
                    let bits = layout::least_bits(numeric.scalar);
                    for offset in layout::component_offsets(numeric, packing) {
                        overlaps |= !taken.insert((first.saturating_add(offset), size, bits));
                    }
                },
            );
            if overlaps {
                let message = format!("'{}' overlaps another variable", variable.name);
                return cx.fail(variable.span, Diag::OverlappingVariables, message);
            }
        }
        Ok(())
    }

    /// What reflection says of a uniform whose offset is known.
    fn describe_variable(&self, id: VariableId) -> Result<Constant> {
        let cx = self.cx;
        let module = cx.module;
        let variable = &module[id];
        let packing = layout::packing_of(module, id, cx.rules);
        // Each buffer of an array of `ConstantBuffer<T>` holds one element.
        let ty = match variable.buffer {
            Some(buffer) if module[buffer].templated => module.innermost(variable.ty).0,
            _ => variable.ty,
        };
        let mut info = reflection::declared_type(module, ty, variable.type_alias, packing);
        if ty != variable.ty {
            info.elements = 1;
        }
        let mut default = None;
        if let Some(components) = variable.initialiser.and_then(|it| module.constant(it)) {
            cx.spend_on(ty, variable.span)?;
            default = Some(reflection::default_bytes(module, ty, components, packing));
        }
        Ok(Constant {
            name: variable.name.clone(),
            offset: self.storage[id.index()].offset,
            size: layout::size(module, ty, packing),
            ty: info,
            default,
            ..Constant::default()
        })
    }
}
