//! The types that the source declares for its resources, and the annotations that tell reflection
//! what LLVM's types cannot: names, offsets, signedness and the shapes of matrices.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, Resource, Shape, TypeClass, TypeInfo};
use rustc_hash::{FxHashMap, FxHashSet};

use super::resources::{component_of, constants_size, type_of};
use crate::interface::{Component, Node, Nodes};
use crate::llvm::{ConstantKind, Module, Type, TypeId};

/// The tags in the annotation of a field.
pub(super) mod tag {
    pub const MATRIX: u32 = 2;
    pub const OFFSET: u32 = 3;
    pub const NAME: u32 = 6;
    pub const COMPONENT: u32 = 7;
    pub const IS_USED: u32 = 9;
    pub const BIT_FIELDS: u32 = 11;
    pub const WIDTH: u32 = 12;
    pub const VECTOR_LENGTH: u32 = 13;
}

const ROW_BYTES: u32 = 16;

/// A member of a struct, or a variable of a buffer.
#[derive(Clone, Copy)]
struct Field<'a> {
    name: &'a str,
    offset: u32,
    ty: &'a TypeInfo,
    is_used: bool,
}

#[derive(Default)]
pub(super) struct DeclaredTypes {
    structs: FxHashMap<TypeInfo, TypeId>,
    names: FxHashSet<Name>,
    /// For the module of reflection: each struct, followed by its annotation.
    annotations: Option<Vec<Node>>,
}

fn scalar(module: &mut Module, base: BaseType) -> TypeId {
    let is_float = matches!(
        component_of(base),
        Component::F16 | Component::F32 | Component::F64
    );
    module.intern_type(match (is_float, base.bytes()) {
        (true, 2) => Type::Half,
        (true, 4) => Type::Float,
        (true, _) => Type::Double,
        (false, bytes) => Type::Int(bytes * u8::BITS),
    })
}

fn vector(module: &mut Module, element: TypeId, length: impl Into<u64>) -> TypeId {
    module.intern_type(Type::Vector {
        length: length.into(),
        element,
    })
}

/// The number of vectors that hold a value, and the length of each.
fn vectors(ty: &TypeInfo) -> (u32, u32) {
    match ty.class {
        TypeClass::ColumnMajor => (ty.columns.into(), ty.rows.into()),
        _ => (ty.rows.into(), ty.columns.into()),
    }
}

/// The bytes of one element of `ty` in a constant buffer, where vectors and elements start rows.
fn element_size(ty: &TypeInfo) -> u32 {
    let repeated = |size: u32, count: u32| {
        size.next_multiple_of(ROW_BYTES)
            .saturating_mul(count.saturating_sub(1))
            .saturating_add(size)
    };
    match ty.members.last() {
        Some(last) => last
            .offset
            .saturating_add(repeated(element_size(&last.ty), last.ty.elements)),
        None if ty.class == TypeClass::Struct => 0,
        None => repeated(vectors(ty).1 * ty.base.bytes(), vectors(ty).0),
    }
}

impl DeclaredTypes {
    pub fn annotated() -> Self {
        Self {
            annotations: Some(Vec::new()),
            ..Self::default()
        }
    }

    /// The node for `dx.typeAnnotations`, if there is any struct.
    pub fn finish(self, module: &mut Module) -> Node {
        const OF_STRUCTS: u32 = 0;
        let mut nodes = Nodes(module);
        let mut operands = self.annotations.filter(|it| !it.is_empty())?;
        operands.insert(0, nodes.word(OF_STRUCTS));
        nodes.node(operands)
    }

    /// A struct with a name that no other has. One source type has two layouts if it is both in a
    /// constant buffer and in a structured one, and reflection drops the prefix that the second gets.
    pub fn named_struct(&mut self, module: &mut Module, name: &str, fields: Vec<TypeId>) -> TypeId {
        let mut unique = Name::new(name);
        let mut attempt = 0;
        while !self.names.insert(unique.clone()) {
            unique = match attempt {
                0 => format!("hostlayout.{name}").into(),
                _ => format!("{name}.{}", self.names.len() + attempt).into(),
            };
            attempt += 1;
        }
        module.struct_type(unique, fields)
    }

    /// The type of a resource's symbol.
    pub fn resource(&mut self, module: &mut Module, resource: &Resource) -> TypeId {
        let described = type_of(resource);
        let kind = <&str>::from(described.kind);
        let mut constants = resource.constants.clone();
        if resource.shape == Shape::Constants && !resource.dimensions.is_empty() {
            // The dimensions are the buffer's. Each buffer holds one struct.
            constants.iter_mut().for_each(|it| it.ty.elements = 0);
        }
        let fields = constants.iter().map(|it| Field {
            name: unqualified(&it.name),
            offset: it.offset,
            ty: &it.ty,
            is_used: it.used,
        });
        let element = match resource.shape {
            Shape::Constants => self.structure(
                module,
                unqualified(&resource.name),
                constants_size(resource),
                &fields.collect::<Vec<_>>(),
            ),
            Shape::Structured => {
                let fields: Vec<_> = fields
                    .map(|it| Field {
                        name: "h",
                        is_used: false,
                        ..it
                    })
                    .collect();
                let element = resource.constants.first().map_or("", |it| &it.ty.name);
                self.structure(
                    module,
                    &format!("class.{kind}<{element}>"),
                    resource.stride,
                    &fields,
                )
            }
            _ => {
                let base = match resource.scalar {
                    BaseType::VOID if described.component == Component::F32 => BaseType::FLOAT,
                    base => base,
                };
                let mut texel = scalar(module, base);
                if described.channels > 1 {
                    texel = vector(module, texel, described.channels);
                }
                // The name says all that the type does, so resources of one type share it.
                module.struct_type(
                    format!("class.{kind}<{}, {}>", base.0, described.channels),
                    vec![texel],
                )
            }
        };
        match resource.count {
            1 if resource.dimensions.is_empty() => element,
            count => module.array_type(element, count),
        }
    }

    fn value(&mut self, module: &mut Module, ty: &TypeInfo) -> TypeId {
        let element = match ty.class {
            TypeClass::Struct => self.declared_struct(module, ty),
            TypeClass::Vector | TypeClass::RowMajor | TypeClass::ColumnMajor => {
                let (count, length) = vectors(ty);
                let scalar = scalar(module, ty.base);
                let vector = vector(module, scalar, length);
                if ty.class == TypeClass::Vector {
                    vector
                } else {
                    module.array_type(vector, count)
                }
            }
            _ => scalar(module, ty.base),
        };
        match ty.elements {
            0 => element,
            count => module.array_type(element, count),
        }
    }

    fn declared_struct(&mut self, module: &mut Module, ty: &TypeInfo) -> TypeId {
        let key = TypeInfo {
            elements: 0,
            ..ty.clone()
        };
        if let Some(&known) = self.structs.get(&key) {
            return known;
        }
        let fields = ty.members.iter().map(|member| Field {
            name: if member.name == "$super" {
                // A base is named after its type, less the arguments of a template.
                unqualified(member.ty.name.split('<').next().unwrap_or_default())
            } else {
                &member.name
            },
            offset: member.offset,
            ty: &member.ty,
            is_used: false,
        });
        let id = self.structure(
            module,
            &format!("struct.{}", ty.name),
            element_size(ty),
            &fields.collect::<Vec<_>>(),
        );
        self.structs.insert(key, id);
        id
    }

    fn structure(
        &mut self,
        module: &mut Module,
        name: &str,
        size: u32,
        fields: &[Field<'_>],
    ) -> TypeId {
        let types = fields
            .iter()
            .map(|field| self.value(module, field.ty))
            .collect();
        let id = self.named_struct(module, name, types);
        if let Some(annotations) = &mut self.annotations {
            let instance = module.constant(id, ConstantKind::Undef);
            let mut nodes = Nodes(module);
            let mut operands = vec![nodes.word(size)];
            operands.extend(fields.iter().map(|field| annotation(&mut nodes, field)));
            annotations.extend([nodes.value(instance), nodes.node(operands)]);
        }
        id
    }
}

/// The value of [`tag::MATRIX`].
pub(super) fn matrix_shape(class: TypeClass, rows: u16, columns: u16) -> [u32; 3] {
    let majority = if class == TypeClass::RowMajor { 1 } else { 2 };
    [rows.into(), columns.into(), majority]
}

fn annotation(nodes: &mut Nodes<'_>, field: &Field<'_>) -> Node {
    let ty = field.ty;
    let mut pairs = vec![(tag::OFFSET, nodes.word(field.offset))];
    // The integer that holds bit fields has no name of its own.
    if ty.bit_fields.is_empty() {
        pairs.push((tag::NAME, nodes.string(field.name)));
    } else {
        let bit_fields = ty.bit_fields.iter().map(|it| {
            let mut operands = vec![nodes.word(tag::NAME), nodes.string(it.name.clone())];
            let words = [
                tag::OFFSET,
                it.offset.into(),
                tag::COMPONENT,
                component_of(it.base) as u32,
                tag::WIDTH,
                it.width.into(),
            ];
            operands.extend(words.map(|word| nodes.word(word)));
            nodes.node(operands)
        });
        let bit_fields: Vec<_> = bit_fields.collect();
        pairs.push((tag::BIT_FIELDS, nodes.node(bit_fields)));
    }

    match ty.class {
        TypeClass::RowMajor | TypeClass::ColumnMajor => pairs.push((
            tag::MATRIX,
            nodes.words(&matrix_shape(ty.class, ty.rows, ty.columns)),
        )),
        TypeClass::Vector => pairs.push((tag::VECTOR_LENGTH, nodes.word(ty.columns.into()))),
        _ => {}
    }
    if ty.class != TypeClass::Struct {
        pairs.push((tag::COMPONENT, nodes.word(component_of(ty.base) as u32)));
    }
    if field.is_used {
        pairs.push((tag::IS_USED, nodes.int(1, true)));
    }
    let operands: Vec<_> = pairs
        .into_iter()
        .flat_map(|(tag, value)| [nodes.word(tag), value])
        .collect();
    nodes.node(operands)
}

/// Reflection names a variable or a buffer without its namespaces, as DXC's does.
pub(super) fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}
