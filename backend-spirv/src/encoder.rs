//! The words of a module: its sections, ids, types and constants. Nothing here knows about VSIR.

use std::ffi::CStr;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op, Op, StorageClass,
};

use crate::Vulkan;

/// A result id; 0 is none.
pub type Id = u32;

/// The imported GLSL instructions.
const GLSL: Id = 1;
/// The entry point's function.
pub const MAIN: Id = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Uint,
    Sint,
    Float,
    Double,
}

pub struct Encoder {
    vulkan: Vulkan,
    keeps_names: bool,
    next_id: Id,
    capabilities: SmallVec<[Capability; 8]>,
    extensions: SmallVec<[&'static str; 4]>,
    interface: Vec<Id>,
    modes: Vec<u32>,
    sources: Vec<u32>,
    names: Vec<u32>,
    /// Room to spell a name in.
    spelling: String,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    code: Vec<u32>,
    /// By scalar, then by the number of components less one.
    vectors: [[Id; 4]; 5],
    /// The small unsigned constants, which most are.
    small_numbers: [Id; 64],
    /// By type in the high word, and bits in the low one.
    constants: FxHashMap<u64, Id>,
    pointers: FxHashMap<u64, Id>,
    interned: FxHashMap<SmallVec<[u32; 8]>, Id>,
    /// The block that code is being added to.
    pub label: Id,
}

#[inline]
fn put(section: &mut Vec<u32>, op: Op, head: &[u32], tail: &[u32]) {
    let first = ((1 + head.len() + tail.len()) as u32) << 16 | op as u32;
    // A chain of slices knows its length, so there is one check of the capacity.
    section.extend(std::iter::once(&first).chain(head).chain(tail).copied());
}

fn put_with_text(section: &mut Vec<u32>, op: Op, head: &[u32], text: &str, tail: &[u32]) {
    const LONGEST: usize = 4096;
    let text = &text.as_bytes()[..text.floor_char_boundary(LONGEST)];
    let (whole, rest) = CStr::from_bytes_until_nul(text)
        .map_or(text, CStr::to_bytes)
        .as_chunks();
    section.push(((2 + head.len() + whole.len() + tail.len()) as u32) << 16 | op as u32);
    section.extend_from_slice(head);
    section.extend(whole.iter().copied().map(u32::from_le_bytes));
    section.push(
        rest.iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte)),
    );
    section.extend_from_slice(tail);
}

impl Encoder {
    pub fn new(vulkan: Vulkan, keeps_names: bool, instructions: usize) -> Self {
        Self {
            vulkan,
            keeps_names,
            next_id: MAIN + 1,
            capabilities: smallvec::smallvec![Capability::Shader],
            extensions: SmallVec::new(),
            interface: Vec::with_capacity(16),
            modes: Vec::new(),
            sources: Vec::new(),
            names: Vec::with_capacity(if keeps_names { 240 } else { 0 }),
            spelling: String::with_capacity(32),
            decorations: Vec::with_capacity(128),
            globals: Vec::with_capacity(240),
            code: Vec::with_capacity(64 + 10 * instructions),
            vectors: Default::default(),
            small_numbers: [0; 64],
            constants: FxHashMap::with_capacity_and_hasher(24, Default::default()),
            pointers: FxHashMap::with_capacity_and_hasher(12, Default::default()),
            interned: FxHashMap::with_capacity_and_hasher(6, Default::default()),
            label: 0,
        }
    }

    pub fn finish(self, model: ExecutionModel, entry_point: &str) -> Vec<u32> {
        let minor = [0, 3, 5, 6][self.vulkan as usize];
        let sections = [
            &self.modes,
            &self.sources,
            &self.names,
            &self.decorations,
            &self.globals,
            &self.code,
        ];
        let mut words =
            Vec::with_capacity(128 + sections.iter().map(|section| section.len()).sum::<usize>());
        words.extend([
            spirv::MAGIC_NUMBER,
            1 << 16 | minor << 8,
            0,
            self.next_id,
            0,
        ]);
        for &capability in &self.capabilities {
            put(&mut words, Op::Capability, &[capability as u32], &[]);
        }
        for extension in &self.extensions {
            put_with_text(&mut words, Op::Extension, &[], extension, &[]);
        }
        put_with_text(&mut words, Op::ExtInstImport, &[GLSL], "GLSL.std.450", &[]);
        let memory_model = [
            spirv::AddressingModel::Logical as u32,
            spirv::MemoryModel::GLSL450 as u32,
        ];
        put(&mut words, Op::MemoryModel, &memory_model, &[]);
        put_with_text(
            &mut words,
            Op::EntryPoint,
            &[model as u32, MAIN],
            entry_point,
            &self.interface,
        );
        for section in sections {
            words.extend_from_slice(section);
        }
        words
    }

    #[inline]
    pub fn id(&mut self) -> Id {
        self.ids(1)
    }

    /// The first of `count` consecutive ids.
    #[inline]
    pub fn ids(&mut self, count: usize) -> Id {
        self.next_id += count as u32;
        self.next_id - count as u32
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Asks for a capability of an extension, which is part of Vulkan from `core_since` on.
    pub fn extension(
        &mut self,
        capability: Capability,
        name: &'static str,
        core_since: Option<Vulkan>,
    ) {
        self.capability(capability);
        if core_since.is_none_or(|since| self.vulkan < since) && !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        put(
            &mut self.modes,
            Op::ExecutionMode,
            &[MAIN, mode as u32],
            operands,
        );
    }

    /// Names the source files, and gives the id of the first; the others follow it.
    pub fn source_files<'a>(&mut self, version: u32, files: impl Iterator<Item = &'a str>) -> Id {
        let first = self.next_id;
        for file in files {
            let id = self.id();
            put_with_text(&mut self.sources, Op::String, &[id], file, &[]);
        }
        put(
            &mut self.sources,
            Op::Source,
            &[spirv::SourceLanguage::HLSL as u32, version, first],
            &[],
        );
        first
    }

    pub fn name(&mut self, id: Id, name: &str) {
        if self.keeps_names && !name.is_empty() {
            put_with_text(&mut self.names, Op::Name, &[id], name, &[]);
        }
    }

    /// Gives several ids one name, which is encoded once.
    pub fn name_all(&mut self, ids: &[Id], name: &str) {
        let (Some((&first, others)), start) = (ids.split_first(), self.names.len()) else {
            return;
        };
        self.name(first, name);
        let length = self.names.len() - start;
        for &id in others.iter().filter(|_| length != 0) {
            self.names.extend_from_within(start..start + length);
            let target = self.names.len() - length + 1;
            self.names[target] = id;
        }
    }

    /// Names `id` with a number between two texts. There are many such names, and `format!` is slow.
    pub fn name_numbered(&mut self, id: Id, before: &str, number: u32, after: &str) {
        if self.keeps_names {
            let mut name = std::mem::take(&mut self.spelling);
            name.clear();
            name.push_str(before);
            let digits = (0..=number.checked_ilog10().unwrap_or(0))
                .rev()
                .map(|place| number / 10u32.pow(place) % 10);
            name.extend(digits.filter_map(|digit| char::from_digit(digit, 10)));
            name.push_str(after);
            self.name(id, &name);
            self.spelling = name;
        }
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        put(
            &mut self.decorations,
            Op::Decorate,
            &[id, decoration as u32],
            operands,
        );
    }

    /// Declares a type that is distinct from all others.
    pub fn distinct_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        put(&mut self.globals, op, &[id], operands);
        id
    }

    /// Declares a type, or finds it.
    pub fn shared_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = std::iter::once(op as u32)
            .chain(operands.iter().copied())
            .collect();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.distinct_type(op, operands);
        self.interned.insert(key, id);
        id
    }

    #[inline]
    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        self.vector(scalar, 1)
    }

    /// A vector type; with one component, the scalar itself.
    #[inline]
    pub fn vector(&mut self, scalar: Scalar, components: usize) -> Id {
        match self.vectors[scalar as usize][components - 1] {
            0 => self.declare_vector(scalar, components),
            id => id,
        }
    }

    #[cold]
    fn declare_vector(&mut self, scalar: Scalar, components: usize) -> Id {
        let id = match scalar {
            _ if components > 1 => {
                let component = self.scalar(scalar);
                self.distinct_type(Op::TypeVector, &[component, components as u32])
            }
            Scalar::Bool => self.distinct_type(Op::TypeBool, &[]),
            Scalar::Uint => self.distinct_type(Op::TypeInt, &[32, 0]),
            Scalar::Sint => self.distinct_type(Op::TypeInt, &[32, 1]),
            Scalar::Float => self.distinct_type(Op::TypeFloat, &[32]),
            Scalar::Double => {
                self.capability(Capability::Float64);
                self.distinct_type(Op::TypeFloat, &[64])
            }
        };
        self.vectors[scalar as usize][components - 1] = id;
        id
    }

    /// An array type with no layout.
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.shared_type(Op::TypeArray, &[element, length])
    }

    /// The type of a buffer: one array, of any length if none is given, that starts at `offset`.
    pub fn block(
        &mut self,
        kind: Decoration,
        element: Id,
        stride: u32,
        length: Option<u32>,
        offset: u32,
    ) -> Id {
        let array = match length.map(|length| self.uint(length)) {
            Some(length) => self.distinct_type(Op::TypeArray, &[element, length]),
            None => self.distinct_type(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        let block = self.distinct_type(Op::TypeStruct, &[array]);
        self.decorate(block, kind, &[]);
        self.decorate_member(block, Decoration::Offset, &[offset]);
        block
    }

    /// Decorates the one member of a [`Self::block`].
    pub fn decorate_member(&mut self, block: Id, decoration: Decoration, operands: &[u32]) {
        put(
            &mut self.decorations,
            Op::MemberDecorate,
            &[block, 0, decoration as u32],
            operands,
        );
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        let key = (class as u64) << 32 | u64::from(pointee);
        if let Some(&id) = self.pointers.get(&key) {
            return id;
        }
        let id = self.distinct_type(Op::TypePointer, &[class as u32, pointee]);
        self.pointers.insert(key, id);
        id
    }

    /// Declares a constant or variable.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        put(&mut self.globals, op, &[ty, id], operands);
        id
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer(class, ty);
        let operands = [class as u32, initial.unwrap_or(0)];
        let id = self.global(
            Op::Variable,
            pointer,
            &operands[..1 + usize::from(initial.is_some())],
        );
        if self.vulkan >= Vulkan::V1_2
            || matches!(class, StorageClass::Input | StorageClass::Output)
        {
            self.interface.push(id);
        }
        id
    }

    /// A constant of 32 bits.
    #[inline]
    pub fn constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        match self.small_numbers.get(bits as usize) {
            Some(&id) if id != 0 && scalar == Scalar::Uint => id,
            _ => self.find_constant(scalar, bits),
        }
    }

    #[inline(never)]
    fn find_constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        let key = (scalar as u64) << 32 | u64::from(bits);
        if let Some(&id) = self.constants.get(&key) {
            return id;
        }
        let ty = self.scalar(scalar);
        let id = match scalar {
            Scalar::Bool => self.global(
                if bits == 0 {
                    Op::ConstantFalse
                } else {
                    Op::ConstantTrue
                },
                ty,
                &[],
            ),
            _ => self.global(Op::Constant, ty, &[bits]),
        };
        match self.small_numbers.get_mut(bits as usize) {
            Some(known) if scalar == Scalar::Uint => *known = id,
            _ => _ = self.constants.insert(key, id),
        }
        id
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(Scalar::Uint, value)
    }

    pub fn float(&mut self, value: f32) -> Id {
        self.constant(Scalar::Float, value.to_bits())
    }

    pub fn double(&mut self, value: f64) -> Id {
        let ty = self.scalar(Scalar::Double);
        self.global(Op::Constant, ty, &hlslc_common::double::split(value))
    }

    /// A constant of one to four components.
    pub fn constant_vector(&mut self, scalar: Scalar, bits: &[u32]) -> Id {
        let components: SmallVec<[Id; 4]> = bits
            .iter()
            .map(|&bits| self.constant(scalar, bits))
            .collect();
        if let [only] = components[..] {
            return only;
        }
        let ty = self.vector(scalar, bits.len());
        self.global(Op::ConstantComposite, ty, &components)
    }

    /// Adds an instruction with no result.
    #[inline]
    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        put(&mut self.code, op, operands, &[]);
    }

    /// Adds an instruction whose id was given out earlier.
    #[inline]
    pub fn define(&mut self, id: Id, op: Op, ty: Id, operands: &[u32]) {
        put(&mut self.code, op, &[ty, id], operands);
    }

    #[inline]
    pub fn typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.define(id, op, ty, operands);
        id
    }

    /// Adds an instruction with a scalar result.
    pub fn op(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.scalar(scalar);
        self.typed(op, ty, operands)
    }

    /// Adds an operation on an unsigned integer and a constant.
    pub fn with_constant(&mut self, op: Op, left: Id, right: u32) -> Id {
        let right = self.uint(right);
        self.op(op, Scalar::Uint, &[left, right])
    }

    /// Adds a constant to an index that may be absent.
    pub fn offset(&mut self, index: Option<Id>, amount: u32) -> Id {
        match index {
            None => self.uint(amount),
            Some(index) if amount == 0 => index,
            Some(index) => self.with_constant(Op::IAdd, index, amount),
        }
    }

    pub fn glsl_typed(&mut self, op: GlslStd450Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.id();
        put(
            &mut self.code,
            Op::ExtInst,
            &[ty, id, GLSL, op as u32],
            operands,
        );
        id
    }

    pub fn glsl(&mut self, op: GlslStd450Op, scalar: Scalar, operands: &[Id]) -> Id {
        let ty = self.scalar(scalar);
        self.glsl_typed(op, ty, operands)
    }

    pub fn select(&mut self, scalar: Scalar, condition: Id, then: Id, otherwise: Id) -> Id {
        self.op(Op::Select, scalar, &[condition, then, otherwise])
    }

    /// Makes a vector; of one component, that component.
    pub fn construct(&mut self, scalar: Scalar, components: &[Id]) -> Id {
        if let &[only] = components {
            return only;
        }
        let ty = self.vector(scalar, components.len());
        self.typed(Op::CompositeConstruct, ty, components)
    }

    /// One component of what [`Self::vector`] describes.
    pub fn extract(&mut self, scalar: Scalar, vector: Id, components: usize, index: usize) -> Id {
        if components == 1 {
            vector
        } else {
            self.op(Op::CompositeExtract, scalar, &[vector, index as u32])
        }
    }

    /// The same bits as another scalar. True is all ones, and any bit is true.
    #[inline]
    pub fn cast(&mut self, id: Id, from: Scalar, to: Scalar) -> Id {
        if from == to {
            id
        } else {
            self.convert(id, from, to)
        }
    }

    fn convert(&mut self, id: Id, from: Scalar, to: Scalar) -> Id {
        if from == Scalar::Bool {
            let (ones, zero) = (self.constant(to, u32::MAX), self.constant(to, 0));
            self.select(to, id, ones, zero)
        } else if to == Scalar::Bool {
            let operands = [self.cast(id, from, Scalar::Uint), self.uint(0)];
            self.op(Op::INotEqual, to, &operands)
        } else {
            self.op(Op::Bitcast, to, &[id])
        }
    }

    /// A pointer to a part of type `ty`: `path` holds the base, then the indices.
    pub fn access(&mut self, class: StorageClass, ty: Id, path: &[Id]) -> Id {
        if let &[base] = path {
            return base;
        }
        let pointer = self.pointer(class, ty);
        self.typed(Op::AccessChain, pointer, path)
    }

    pub fn load(&mut self, class: StorageClass, ty: Id, path: &[Id]) -> Id {
        let pointer = self.access(class, ty, path);
        self.typed(Op::Load, ty, &[pointer])
    }

    pub fn store(&mut self, class: StorageClass, ty: Id, path: &[Id], value: Id) {
        let pointer = self.access(class, ty, path);
        self.effect(Op::Store, &[pointer, value]);
    }

    pub fn begin_block(&mut self, label: Id) {
        self.effect(Op::Label, &[label]);
        self.label = label;
    }

    /// Starts a function with no parameters and no result, and its first block.
    pub fn begin_function(&mut self, id: Id) {
        let void = self.shared_type(Op::TypeVoid, &[]);
        let signature = self.shared_type(Op::TypeFunction, &[void]);
        self.define(id, Op::Function, void, &[0, signature]);
        let label = self.id();
        self.begin_block(label);
    }

    pub fn call(&mut self, function: Id) {
        let void = self.shared_type(Op::TypeVoid, &[]);
        self.typed(Op::FunctionCall, void, &[function]);
    }

    /// Starts code that runs if `condition` holds. Gives the block that follows it.
    pub fn begin_if(&mut self, condition: Id) -> Id {
        let (then, merge) = (self.id(), self.id());
        self.effect(Op::SelectionMerge, &[merge, 0]);
        self.effect(Op::BranchConditional, &[condition, then, merge]);
        self.begin_block(then);
        merge
    }

    pub fn end_if(&mut self, merge: Id) {
        self.effect(Op::Branch, &[merge]);
        self.begin_block(merge);
    }
}
