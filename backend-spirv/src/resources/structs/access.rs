//! Loads, stores and pointers for atomics, in buffers that are structs.

use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::{InstId, Value};
use smallvec::SmallVec;
use spirv::{MemoryAccess, Op};

use super::layout::{Form, address_type, allow_addresses, matrix_type, scalar};
use super::locate::{Address, Location, locate};
use super::{Contents, is_addressed};
use crate::encoder::{Id, Path, Scalar};
use crate::resources::Handle;
use crate::resources::types::{ROW_BYTES, WORD_BYTES};
use crate::values::scalar_of;
use crate::writer::Writer;

/// A whole vector or matrix that has been loaded. Its other numbers are mostly read next.
pub(super) struct Read {
    block: Id,
    /// The variable, then the indices.
    path: Path,
    value: Id,
}

/// Where an instruction reads or writes.
struct Target<'h, 'a> {
    handle: &'h Handle<'a>,
    contents: &'h Contents<'a>,
    /// The index into a structured buffer.
    element: Option<Id>,
    address: Address,
    /// A number of rows that is added to the address, and is no sum of indices. Only bytecode has
    /// that.
    rows: Option<Id>,
    /// Whether a vector or matrix is loaded whole.
    is_wide: bool,
}

impl Target<'_, '_> {
    /// The number that lies `skipped` bytes after the address.
    fn locate(&self, skipped: u32) -> Option<Location<'_>> {
        let offset = self.address.fixed.wrapping_add(skipped);
        locate(self.contents.fields(), offset, self.contents.rules)
    }
}

impl<'a> Writer<'a> {
    /// The handle and the members of `buffer`, if it is a structured buffer that is a struct. For
    /// the device's memory the handle is a pointer to `element`.
    #[inline]
    pub(in crate::resources) fn struct_buffer(
        &mut self,
        buffer: Value,
        element: Value,
    ) -> Option<(Handle<'a>, Contents<'a>)> {
        let hlslc_vsir::Op::Resource(id) = buffer.is_some().then(|| self.function.op(buffer))?
        else {
            return None;
        };
        let contents = self.contents(id)?;
        let mut handle = self.handle(buffer)?;
        if is_addressed(handle.resource) {
            allow_addresses(&mut self.out);
            let ty = self.out.pointer(handle.ty.class, handle.ty.id);
            let address = self.value_as(element, Scalar::Uint64);
            handle.path[0] = self.out.typed(Op::ConvertUToPtr, ty, &[address]);
        }
        Some((handle, contents))
    }

    /// The operands of a load or a store of what lies at `location`. Memory that is reached by
    /// address needs an alignment: that of the element for its start, and else that of a number.
    fn memory_operands(target: &Target, location: &Location, first: &[Id]) -> SmallVec<[u32; 4]> {
        let mut operands = SmallVec::from_slice(first);
        let resource = target.handle.resource;
        if is_addressed(resource) {
            let is_start =
                target.address.terms.is_empty() && location.steps.iter().all(|it| it.index == 0);
            let promised = resource.declaration.as_ref().and_then(|it| it.alignment);
            let least = location.field.base.bytes();
            let is_placed = location.field.requested_offset.is_some();
            let alignment = promised
                .filter(|_| is_start && !is_placed)
                .map_or(least, |it| it.max(least));
            operands.extend([MemoryAccess::ALIGNED.bits(), alignment]);
        }
        operands
    }

    fn target<'h>(
        &mut self,
        handle: &'h Handle<'a>,
        contents: &'h Contents<'a>,
        element: Value,
        bytes: Value,
    ) -> Target<'h, 'a> {
        let mut address = Address::default();
        if address.add(self.function, bytes, 1).is_none() {
            self.refuse_address(handle);
        }
        Target {
            handle,
            contents,
            element: (!is_addressed(handle.resource)).then(|| self.value_as(element, Scalar::Uint)),
            address,
            rows: None,
            is_wide: false,
        }
    }

    #[cold]
    fn refuse_address(&mut self, handle: &Handle) {
        let name = &handle.resource.name;
        self.refuse(format!(
            "SPIR-V needs to know which member of '{name}' this is"
        ));
    }

    /// Defines the lanes of `id` as the words of row `row + index` of a buffer of constants.
    pub(in crate::resources) fn load_member_row(
        &mut self,
        id: InstId,
        handle: &Handle<'a>,
        contents: &Contents<'a>,
        (row, index): (u32, Value),
    ) {
        let start = Address {
            fixed: row.wrapping_mul(ROW_BYTES),
            ..Address::default()
        };
        let mut target = Target {
            handle,
            contents,
            element: None,
            address: start.clone(),
            rows: None,
            is_wide: true,
        };
        if contents.reflected.is_some() {
            target.rows = self.optional(index);
        } else if target
            .address
            .add(self.function, index, ROW_BYTES)
            .is_none()
        {
            self.refuse_address(handle);
        }
        self.load_lanes(id, &target, Width::W32);
    }

    /// The same for the numbers from `bytes` on in an element of a structured buffer.
    pub(in crate::resources) fn load_members(
        &mut self,
        id: InstId,
        handle: &Handle<'a>,
        contents: &Contents<'a>,
        [element, bytes]: [Value; 2],
    ) {
        let mut target = self.target(handle, contents, element, bytes);
        target.is_wide = self.function[id].lanes() > 1;
        self.load_lanes(id, &target, self.function[id].ty.width());
    }

    fn load_lanes(&mut self, id: InstId, target: &Target, width: Width) {
        // What another instruction read of a writable buffer may have changed.
        if target.handle.resource.class == RegisterClass::Unordered {
            self.descriptors.structs.last_read = None;
        }
        let wanted = scalar_of(self.function[id].ty);
        self.set_lanes(id, wanted, |this, lane| {
            let (value, scalar) = this.read(target, lane as u32 * width.bytes(), width)?;
            Some(this.out.cast(value, scalar, wanted))
        });
    }

    /// The bits of one `width` that lie `skipped` bytes after the target, and their type. A row of
    /// constants is read in words, whatever the width of its members. Padding gives nothing.
    fn read(&mut self, target: &Target, skipped: u32, width: Width) -> Option<(Id, Scalar)> {
        let location = target.locate(skipped);
        let own = location.as_ref().map(|it| scalar(it.field.base));
        match (location, own) {
            (Some(location), Some(own)) if own.width() == width => {
                Some((self.load_number(target, &location), own))
            }
            (Some(location), Some(own)) if own.width() == Width::W64 && width == Width::W32 => {
                let whole = self.load_number(target, &location);
                let half = (location.byte / WORD_BYTES) as usize;
                Some((self.half_of(whole, own, half), Scalar::Uint))
            }
            _ if width == Width::W32 => {
                let halves = [0, Width::W16.bytes()].map(|at| {
                    let (half, own) = self.read(target, skipped + at, Width::W16)?;
                    Some(self.out.cast(half, own, Scalar::Uint16))
                });
                if halves == [None; 2] {
                    return None;
                }
                let halves =
                    halves.map(|it| it.unwrap_or_else(|| self.out.constant(Scalar::Uint16, 0)));
                Some((self.join_halves(Scalar::Uint, halves), Scalar::Uint))
            }
            (Some(_), _) => {
                self.refuse_address(target.handle);
                None
            }
            (None, _) => None,
        }
    }

    /// The ids of the first `count` steps to `location`, with the element of a structured buffer.
    fn chain(&mut self, target: &Target, location: &Location, count: usize) -> Path {
        let steps = &location.steps;
        let terms = &target.address.terms;
        let has_dimension =
            |&(_, stride): &(Value, u32)| steps.iter().any(|it| it.stride == stride);
        if !terms.iter().all(has_dimension) {
            self.refuse_address(target.handle);
        }
        // The rows from the first element of the outermost array. Division spreads them over the
        // dimensions, which is right as long as the access stays in the same member of an element.
        let rows_of = |stride: u32| stride / ROW_BYTES;
        let fixed_rows = steps.iter().map(|it| it.index * rows_of(it.stride)).sum();
        let mut rows = target
            .rows
            .map(|rows| self.out.offset(Some(rows), fixed_rows));

        let mut chain = Path::new();
        for step in &steps[..count] {
            chain.push(match (rows, rows_of(step.stride)) {
                (Some(left), 1) => left,
                (Some(left), stride @ 2..) => {
                    rows = Some(self.out.with_constant(Op::UMod, left, stride));
                    self.out.with_constant(Op::UDiv, left, stride)
                }
                _ => {
                    let term = terms.iter().find(|&&(_, stride)| stride == step.stride);
                    let index = term.map(|&(index, _)| self.value_as(index, Scalar::Uint));
                    self.out.offset(index, step.index)
                }
            });
        }
        if let Some(element) = target.element {
            chain.insert(1, element);
        }
        chain
    }

    /// Whether no computed index chooses among the numbers of the vector or matrix at `location`.
    fn is_fixed_inside(target: &Target, location: &Location) -> bool {
        location.steps[location.depth..].iter().all(|step| {
            let mut terms = target.address.terms.iter();
            let takes_rows = target.rows.is_some() && step.stride >= ROW_BYTES;
            !takes_rows && terms.all(|&(_, stride)| stride != step.stride)
        })
    }

    fn number_pointer(&mut self, target: &Target, location: &Location) -> Id {
        let chain = self.chain(target, location, location.steps.len());
        let ty = match location.field.is_pointer {
            true => address_type(&mut self.out),
            false => self.out.scalar(scalar(location.field.base)),
        };
        self.pointer_into(target.handle, ty, &chain)
    }

    fn load_number(&mut self, target: &Target, location: &Location) -> Id {
        let field = location.field;
        let scalar = scalar(field.base);
        let inner = &location.steps[location.depth..];
        let whole_type = match target.contents.rules.form(field) {
            _ if !target.is_wide
                || inner.is_empty()
                || !Self::is_fixed_inside(target, location) =>
            {
                None
            }
            Form::Vector => Some(
                self.out
                    .vector(scalar, usize::from(field.rows * field.columns)),
            ),
            Form::Matrix => Some(matrix_type(&mut self.out, field)),
            Form::Array => None,
        };
        let Some(whole_type) = whole_type else {
            let pointer = self.number_pointer(target, location);
            let operands = Self::memory_operands(target, location, &[pointer]);
            if field.is_pointer {
                let ty = address_type(&mut self.out);
                let address = self.out.typed(Op::Load, ty, &operands);
                return self.out.op(Op::ConvertPtrToU, scalar, &[address]);
            }
            return self.out.op(Op::Load, scalar, &operands);
        };

        let chain = self.chain(target, location, location.depth);
        let path: Path = target.handle.path.iter().chain(&chain).copied().collect();
        let block = self.out.label;
        let whole = match &self.descriptors.structs.last_read {
            Some(read) if read.block == block && read.path == path => read.value,
            _ => {
                let pointer = self.pointer_into(target.handle, whole_type, &chain);
                let operands = Self::memory_operands(target, location, &[pointer]);
                let value = self.out.typed(Op::Load, whole_type, &operands);
                self.descriptors.structs.last_read = Some(Read { block, path, value });
                value
            }
        };
        let mut operands: SmallVec<[u32; 3]> = smallvec::smallvec![whole];
        operands.extend(inner.iter().map(|step| step.index));
        self.out.op(Op::CompositeExtract, scalar, &operands)
    }

    /// Writes `values` to the numbers from `bytes` on in an element of a structured buffer.
    pub(in crate::resources) fn store_members(
        &mut self,
        handle: &Handle<'a>,
        contents: &Contents<'a>,
        [element, bytes]: [Value; 2],
        values: &[Value],
    ) {
        let target = self.target(handle, contents, element, bytes);
        let mut lane = 0;
        while let Some(&value) = values.get(lane) {
            lane += if value.is_some() {
                self.store_member(&target, lane as u32, &values[lane..])
            } else {
                1
            };
        }
    }

    /// Writes the first of `values`, which is in `lane`, or as many as make a whole vector. Gives
    /// their number.
    fn store_member(&mut self, target: &Target, lane: u32, values: &[Value]) -> usize {
        let width = self.function.ty(values[0]).width();
        // A constant index may be out of bounds in code that never runs.
        let Some(location) = target.locate(lane * width.bytes()) else {
            return 1;
        };
        let field = location.field;
        let scalar = scalar(field.base);
        if scalar.width() != width {
            self.refuse_address(target.handle);
            return 1;
        }
        let length = usize::from(field.rows * field.columns);
        let starts_vector = target.contents.rules.form(field) == Form::Vector
            && location.steps[location.depth..]
                .iter()
                .all(|step| step.index == 0)
            && Self::is_fixed_inside(target, &location);
        let whole = values
            .get(..length)
            .filter(|it| starts_vector && it.iter().all(|it| it.is_some()));
        let (values, depth) = match whole {
            Some(whole) => (whole, location.depth),
            None => (&values[..1], location.steps.len()),
        };
        let mut value = self.vector(values, scalar);
        let mut ty = self.out.vector(scalar, values.len());
        if field.is_pointer {
            ty = address_type(&mut self.out);
            value = self.out.typed(Op::ConvertUToPtr, ty, &[value]);
        }
        let chain = self.chain(target, &location, depth);
        let pointer = self.pointer_into(target.handle, ty, &chain);
        let operands = Self::memory_operands(target, &location, &[pointer, value]);
        self.write_unless_discarded(Op::Store, &operands);
        values.len()
    }

    /// A pointer to the number at `bytes` in an element of a structured buffer, and its type.
    pub(in crate::resources) fn member_pointer(
        &mut self,
        handle: &Handle<'a>,
        contents: &Contents<'a>,
        [element, bytes]: [Value; 2],
    ) -> Option<(Id, Scalar)> {
        let target = self.target(handle, contents, element, bytes);
        let Some(location) = target.locate(0) else {
            self.refuse_address(handle);
            return None;
        };
        let pointer = self.number_pointer(&target, &location);
        Some((pointer, scalar(location.field.base)))
    }
}
