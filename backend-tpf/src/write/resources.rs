//! The operands that name resources and constants, and the record of what they touch.

use hlslc_common::Diag;
use hlslc_common::buffer_word::BufferWord;
use hlslc_common::reflection::{RegisterClass, ResourceFlags};
use hlslc_dxbc::Features;
use hlslc_vsir::{InstFlags, InstId, Op, Program, ResourceId, Value};

use super::code::Emitter;
use super::features;
use crate::token::{File, Operand, Selection};

pub(super) fn resource_file(class: RegisterClass) -> File {
    match class {
        RegisterClass::Sampler => File::Sampler,
        RegisterClass::View => File::Resource,
        RegisterClass::Unordered => File::Unordered,
        RegisterClass::Shared => File::Shared,
        _ => File::ConstantBuffer,
    }
}

/// The first register of a resource. Shared memory that has none is numbered in order.
pub(super) fn first_register(program: &Program, id: ResourceId) -> u32 {
    program.resources[id].register.unwrap_or_else(|| {
        let earlier = program.resources.iter().take(id.index());
        let shared = earlier.filter(|(_, resource)| resource.class == RegisterClass::Shared);
        shared.count() as u32
    })
}

/// Whether a resource is declared as a range of registers, as in shader model 5.1.
pub(super) fn is_range(program: &Program, id: ResourceId) -> bool {
    program.profile.at_least(5, 1) && program.resources[id].class != RegisterClass::Shared
}

impl Emitter<'_> {
    /// The row of constants that the uniform `id` names, of which `components` are read.
    pub fn constants(
        &mut self,
        id: InstId,
        buffer: ResourceId,
        row: u32,
        components: [Option<u8>; 4],
    ) -> Operand {
        let mut operand = self.constant_row(id, buffer, row);
        // Most buffers hold nothing but words of 32 bits.
        if self.usage.resources[buffer.index()]
            .possible_features
            .is_empty()
        {
            return operand;
        }
        let resource = &self.program.resources[buffer];
        let components = components.into_iter().flatten();
        for component in components.clone() {
            if let Some(word) = BufferWord::in_row(resource, row, component) {
                self.usage.features |= features::of_type(word.base);
            }
        }
        if operand.relative.is_empty() {
            operand.precision = BufferWord::precision_of_operand(resource, row, components);
        }
        operand
    }

    fn constant_row(&mut self, id: InstId, buffer: ResourceId, row: u32) -> Operand {
        if self.program.resources[buffer].class != RegisterClass::ConstantBuffer {
            return self.illegal_operand("a uniform outside a constant buffer");
        }
        let args = self.function.args(id);
        let row_index = args[0];
        let array_index = args[1];
        if let Some(linkage) = &self.program.linkage
            && linkage.pointers == buffer
        {
            let this = self.this(linkage, row, row_index);
            return this.unwrap_or_else(|| self.illegal_operand("an interface with no slot"));
        }
        let mut operand = self.resource(id, buffer, array_index);
        self.add_index(&mut operand, row, row_index);
        let used = &mut self.usage.resources[buffer.index()];
        // As in FXC, a computed choice among an array of buffers counts as a computed row too.
        if !operand.relative.is_empty() {
            used.has_dynamic_rows = true;
        } else if let Some(row) = operand.indices().last() {
            used.rows = used.rows.max(row.saturating_add(1));
        }
        operand
    }

    /// The register of a handle, without components, and its resource.
    pub fn handle(&mut self, value: Value) -> (Operand, Option<ResourceId>) {
        let (operand, resource) = self.counter_handle(value);
        if let Some(id) = resource
            && (self.program.resources[id].flags).contains(ResourceFlags::RASTERIZER_ORDERED)
        {
            self.usage.features |= Features::RASTERIZER_ORDERED_VIEWS;
        }
        (operand, resource)
    }

    /// The same for an instruction that touches only a hidden counter, which is not rasterizer
    /// ordered.
    pub fn counter_handle(&mut self, value: Value) -> (Operand, Option<ResourceId>) {
        if value.is_some()
            && let Op::Resource(resource) = self.function.op(value)
        {
            let array_index = self.function.args(value.inst())[0];
            let operand = self.resource(value.inst(), resource, array_index);
            return (operand, Some(resource));
        }
        let message = "the resource that this uses must be known when the shader is compiled";
        self.error(Diag::IndexNotLiteral, message);
        (Operand::null(), None)
    }

    /// The register of a resource. `user` is the handle or the uniform that names it.
    fn resource(&mut self, user: InstId, id: ResourceId, array_index: Value) -> Operand {
        let resource = &self.program.resources[id];
        let mut operand = Operand::new(resource_file(resource.class), &[], Selection::None);
        // For a member of a class instance, the index is the whole register number.
        if let Some(linkage) = &self.program.linkage
            && linkage.is_member(id)
        {
            self.add_index(&mut operand, 0, array_index);
            return operand;
        }
        if resource.register.is_none() && resource.class != RegisterClass::Shared {
            return self.illegal_operand("a resource with no register");
        }
        let register = first_register(self.program, id);
        let mut element = 0;
        if is_range(self.program, id) {
            operand.push_index(resource.range_id, None);
            self.add_index(&mut operand, register, array_index);
            operand.non_uniform = !operand.relative.is_empty()
                && self.function[user].flags.contains(InstFlags::NON_UNIFORM);
        } else {
            self.add_index(&mut operand, register, array_index);
            element = operand.values[0].wrapping_sub(register);
            if !operand.relative.is_empty() {
                let name = &resource.name;
                let message =
                    format!("before shader model 5.1, an index into '{name}' must be a literal");
                self.error(Diag::IndexNotLiteral, message);
            }
        }
        let elements = &mut self.usage.resources[id.index()].elements;
        if let Err(position) = elements.binary_search(&element) {
            elements.insert(position, element);
        }
        operand
    }

    /// What the types of some words ask for. `words` count from byte `offset` of a structured
    /// element or a texture buffer. If that is not known, they may be any words.
    pub fn features_of_words(
        &self,
        resource: Option<ResourceId>,
        offset: Option<u32>,
        words: impl IntoIterator<Item = u8>,
    ) -> Features {
        let Some(id) = resource else {
            return Features::empty();
        };
        let possible = self.usage.resources[id.index()].possible_features;
        if possible.is_empty() {
            return possible;
        }
        let word_at = |word: u8| {
            let offset = offset?.wrapping_add(4 * u32::from(word));
            BufferWord::at(&self.program.resources[id], offset)
        };
        let of_word = |word| word_at(word).map_or(possible, |word| features::of_type(word.base));
        words.into_iter().map(of_word).collect()
    }
}
