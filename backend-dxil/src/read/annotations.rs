//! The names of resources, and the variables in buffers, from `dx.typeAnnotations`.
//!
//! LLVM's types give the shape of a struct, and an annotation adds to each field what they lack: its
//! name, its offset, its sign and the majority of a matrix.

use std::cell::Cell;

use hlslc_common::Flags;
use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, Constant, Member, Resource, TypeClass, TypeInfo};
use hlslc_vsir::Program;
use rustc_hash::FxHashMap;

use super::bindings::resource_of_binding;
use crate::interface::{Binding, Component, Interface, ResourceKind};
use crate::llvm::{Body, MetadataId, Module, Type, TypeId};

/// The most members of all variables together. Structs that hold each other twice over can describe
/// any number.
const MOST_MEMBERS: usize = 1 << 16;
const DEEPEST_STRUCT: usize = 64;
const ROW_BYTES: u32 = 16;

// The tags in a field's annotation.
const MATRIX: u64 = 2;
const OFFSET: u64 = 3;
const NAME: u64 = 6;
const COMPONENT: u64 = 7;
const IS_USED: u64 = 9;
/// The third number of a matrix's annotation, if it is stored by rows.
const BY_ROWS: u32 = 1;

type Node = Option<MetadataId>;

/// Gives the resources of `program` their names and variables. `interface` is that of `module`.
pub fn add(module: &Module, interface: &Interface, program: &mut Program) {
    let annotations = Annotations::new(module, program.flags);
    let key = |resource: &Resource| (resource.class, resource.range_id);
    let ids: FxHashMap<_, _> = program
        .resources
        .iter()
        .map(|(id, it)| (key(it), id))
        .collect();
    for (range_id, binding) in interface.listed_bindings() {
        if let Some(&id) = ids.get(&(resource_of_binding(binding).class, range_id)) {
            let resource = &mut program.resources[id];
            resource.name = binding.name.clone();
            resource.constants = annotations.variables(binding).unwrap_or_default();
        }
    }
}

pub struct Annotations<'a> {
    module: &'a Module,
    /// For each struct: its size, and then the annotation of each field.
    structs: FxHashMap<TypeId, &'a [Node]>,
    has_16_bit_types: bool,
    members_left: Cell<usize>,
}

/// How a buffer places the elements of arrays and the vectors of matrices.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// Each starts a row of sixteen bytes.
    Rows,
    Tight,
}

impl Packing {
    /// The bytes of `count` things of `size` bytes, the last of which is not padded.
    fn repeat(self, size: u32, count: u32) -> u32 {
        let stride = match self {
            Self::Rows => size.div_ceil(ROW_BYTES).saturating_mul(ROW_BYTES),
            Self::Tight => size,
        };
        stride
            .saturating_mul(count.saturating_sub(1))
            .saturating_add(size)
    }
}

struct Field {
    member: Member,
    size: u32,
    is_used: bool,
}

impl<'a> Annotations<'a> {
    pub fn new(module: &'a Module, flags: Flags) -> Self {
        let mut structs = FxHashMap::default();
        for &list in module.named("dx.typeAnnotations").iter().take(2) {
            // A list starts with 0 for structs or 1 for functions. Then values and nodes alternate.
            let pairs = module.node(Some(list)).get(1..).unwrap_or_default();
            for &[value, annotation] in pairs.as_chunks().0 {
                if let Some(value) = module.metadata_value(value) {
                    structs.insert(
                        module.type_of(value, &Body::default()),
                        module.node(annotation),
                    );
                }
            }
        }
        Self {
            module,
            structs,
            has_16_bit_types: flags.contains(Flags::NATIVE_16_BIT_TYPES),
            members_left: Cell::new(MOST_MEMBERS),
        }
    }

    fn number(&self, node: Node) -> Option<u64> {
        self.module.number(self.module.metadata_value(node)?)
    }

    pub fn variables(&self, binding: &Binding) -> Option<Vec<Constant>> {
        let packing = match binding.ty.kind {
            ResourceKind::ConstantBuffer | ResourceKind::TextureBuffer => Packing::Rows,
            ResourceKind::StructuredBuffer => Packing::Tight,
            _ => return None,
        };
        let mut ty = self.module.type_of(binding.symbol, &Body::default());
        while let Type::Pointer { to: inner, .. } | Type::Array { element: inner, .. } =
            self.module[ty]
        {
            ty = inner;
        }
        let fields = self.fields(ty, packing, 0)?;
        // A buffer is bound because it is used, but DXC does not always mark which fields are.
        let is_marked = packing == Packing::Rows && fields.iter().any(|it| it.is_used);
        let to_constant = |field: Field| Constant {
            name: match packing {
                Packing::Rows => field.member.name,
                Packing::Tight => Name::new_static("$Element"),
            },
            offset: field.member.offset,
            size: field.size,
            ty: field.member.ty,
            used: field.is_used || !is_marked,
            ..Constant::default()
        };
        Some(fields.into_iter().map(to_constant).collect())
    }

    fn fields(&self, ty: TypeId, packing: Packing, depth: usize) -> Option<Vec<Field>> {
        let Type::Struct { fields, .. } = &self.module[ty] else {
            return None;
        };
        let annotations = self
            .structs
            .get(&ty)?
            .get(1..)
            .filter(|_| depth < DEEPEST_STRUCT)?;
        let mut found = Vec::new();
        let mut end = 0u32;
        for (&ty, &annotation) in fields.iter().zip(annotations) {
            self.members_left
                .set(self.members_left.get().checked_sub(1)?);
            let mut field = self.field(ty, self.module.node(annotation), packing, depth)?;
            if packing == Packing::Tight {
                // The annotation has the offset that the field would have in a constant buffer.
                field.member.offset = end.checked_next_multiple_of(alignment(&field.member.ty))?;
                end = field.member.offset.checked_add(field.size)?;
            }
            found.push(field);
        }
        Some(found)
    }

    fn field(
        &self,
        mut ty: TypeId,
        annotation: &[Node],
        packing: Packing,
        depth: usize,
    ) -> Option<Field> {
        const MOST_TAGS: usize = 16;
        let find = |tag| {
            let mut pairs = annotation.as_chunks().0.iter().take(MOST_TAGS);
            pairs
                .find(|[key, _]| self.number(*key) == Some(tag))
                .and_then(|[_, value]| *value)
        };
        let word = |node| self.number(node).map_or(0, |it| it as u32);
        let mut lengths = Vec::new();
        while let Type::Array { length, element } = self.module[ty] {
            lengths.push(length as u32);
            ty = element;
        }
        let base = self.base_type(Component::from_repr(word(find(COMPONENT)) as u8)?);
        let mut info = TypeInfo {
            base,
            rows: 1,
            columns: 1,
            ..TypeInfo::default()
        };
        let mut size = base.bytes();
        match (self.module.node(find(MATRIX)), &self.module[ty]) {
            (&[rows, columns, order], element) => {
                // It is a struct of its own, or else an array of vectors.
                if !matches!(element, Type::Struct { .. }) {
                    lengths.pop();
                }
                let [rows, columns] = [rows, columns].map(|it| word(it).clamp(1, 4));
                let (class, vectors, lanes) = match word(order) {
                    BY_ROWS => (TypeClass::RowMajor, rows, columns),
                    _ => (TypeClass::ColumnMajor, columns, rows),
                };
                info.class = class;
                info.rows = rows as u16;
                info.columns = columns as u16;
                info.name = format!("{}{rows}x{columns}", name_of(base)).into();
                size = packing.repeat(size * lanes, vectors);
            }
            (_, Type::Struct { name, .. }) => {
                let fields = self.fields(ty, packing, depth + 1).unwrap_or_default();
                size = fields
                    .last()
                    .map_or(0, |last| last.member.offset.saturating_add(last.size));
                let name = name.as_deref().unwrap_or_default();
                let name = name
                    .trim_start_matches("hostlayout.")
                    .trim_start_matches("struct.");
                info.name = name.into();
                info.class = TypeClass::Struct;
                info.members = fields.into_iter().map(|field| field.member).collect();
                info.columns = info
                    .members
                    .iter()
                    .map(|it| components(&it.ty))
                    .fold(0, u16::saturating_add);
                if packing == Packing::Tight {
                    size = size.checked_next_multiple_of(alignment(&info))?;
                }
            }
            (_, &Type::Vector { length, .. }) => {
                info.class = TypeClass::Vector;
                info.columns = length.min(4) as u16;
                info.name = format!("{}{}", name_of(base), info.columns).into();
                size *= u32::from(info.columns);
            }
            _ => info.name = name_of(base).into(),
        }
        if !lengths.is_empty() {
            info.elements = lengths.into_iter().fold(1, u32::saturating_mul);
            size = packing.repeat(size, info.elements);
        }
        Some(Field {
            member: Member {
                name: self
                    .module
                    .metadata_string(find(NAME))
                    .cloned()
                    .unwrap_or_default(),
                offset: word(find(OFFSET)),
                ty: info,
            },
            size,
            is_used: word(find(IS_USED)) != 0,
        })
    }

    fn base_type(&self, component: Component) -> BaseType {
        use Component::*;
        match (component, self.has_16_bit_types) {
            (None, _) => BaseType::VOID,
            (I1, _) => BaseType::BOOL,
            (I16, true) => BaseType::INT16,
            (I16, false) => BaseType::MIN16_INT,
            (U16, true) => BaseType::UINT16,
            (U16, false) => BaseType::MIN16_UINT,
            (F16 | SnormF16 | UnormF16, true) => BaseType::FLOAT16,
            (F16 | SnormF16 | UnormF16, false) => BaseType::MIN16_FLOAT,
            (I32, _) => BaseType::INT,
            (U32 | PackedS8x32 | PackedU8x32, _) => BaseType::UINT,
            (F32 | SnormF32 | UnormF32, _) => BaseType::FLOAT,
            (I64, _) => BaseType::INT64,
            (U64, _) => BaseType::UINT64,
            (F64 | SnormF64 | UnormF64, _) => BaseType::DOUBLE,
        }
    }
}

fn name_of(base: BaseType) -> &'static str {
    match base {
        BaseType::BOOL => "bool",
        BaseType::INT => "int",
        BaseType::UINT => "uint",
        BaseType::DOUBLE => "double",
        BaseType::INT16 => "int16_t",
        BaseType::UINT16 => "uint16_t",
        BaseType::FLOAT16 => "float16_t",
        BaseType::INT64 => "int64_t",
        BaseType::UINT64 => "uint64_t",
        BaseType::MIN16_INT => "min16int",
        BaseType::MIN16_UINT => "min16uint",
        BaseType::MIN16_FLOAT => "min16float",
        _ => "float",
    }
}

fn components(ty: &TypeInfo) -> u16 {
    let elements = u16::try_from(ty.elements.max(1)).unwrap_or(u16::MAX);
    ty.rows.saturating_mul(ty.columns).saturating_mul(elements)
}

/// In a structured buffer: the size of the widest number in it.
fn alignment(ty: &TypeInfo) -> u32 {
    let of_members = ty.members.iter().map(|member| alignment(&member.ty));
    of_members.max().unwrap_or(ty.base.bytes())
}
