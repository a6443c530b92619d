//! The types of the source's variables. They have the names and the layout that DXC gives them, by
//! which debuggers know vectors and matrices.

use hlslc_common::data_type::{DataScalar, DataType};
use hlslc_common::reflection::TypeClass;

use crate::interface::{Node, Nodes};
use crate::llvm::debug::{DebugKind, dwarf};

/// The size of a value in bits.
pub(super) fn bits_of(ty: &DataType) -> u32 {
    ty.packed_size().saturating_mul(u8::BITS)
}

fn alignment_of(ty: &DataType) -> u32 {
    ty.packed_alignment() * u8::BITS
}

/// The type of one element of all the arrays that `ty` may be.
fn element_of(ty: &DataType) -> DataType {
    DataType {
        dimensions: Vec::new(),
        ..ty.clone()
    }
}

/// Each field of a struct, with its offset in bits.
fn fields_of(ty: &DataType) -> impl Iterator<Item = (&str, &DataType, u32)> {
    ty.fields.iter().scan(0, |end: &mut u32, field| {
        let offset = end.next_multiple_of(alignment_of(&field.ty));
        *end = offset + bits_of(&field.ty);
        Some((field.name.as_str(), &field.ty, offset))
    })
}

/// The offset and the size of each component, in bits.
pub(super) fn pieces_of(ty: &DataType) -> Vec<[u32; 2]> {
    let shifted = |offset: u32| move |[start, size]: [u32; 2]| [offset + start, size];
    let element: Vec<_> = if ty.is_struct() {
        let fields = fields_of(ty);
        fields
            .flat_map(|(_, ty, offset)| pieces_of(ty).into_iter().map(shifted(offset)))
            .collect()
    } else {
        let size = ty.scalar.width().bits();
        let lanes = 0..u32::from(ty.rows * ty.columns);
        lanes.map(|lane| [lane * size, size]).collect()
    };
    let stride = bits_of(&element_of(ty));
    (0..ty.elements())
        .flat_map(|index| element.iter().copied().map(shifted(index * stride)))
        .collect()
}

impl Nodes<'_> {
    fn scalar_type(&mut self, scalar: DataScalar) -> Node {
        let encoding = match scalar {
            DataScalar::Bool => dwarf::BOOLEAN,
            _ if scalar.is_float() => dwarf::FLOAT,
            _ if scalar.is_signed() => dwarf::SIGNED,
            _ => dwarf::UNSIGNED,
        };
        let bits = scalar.width().bits();
        let fields = [
            ("tag", dwarf::BASE_TYPE.into()),
            ("name", self.string(<&str>::from(scalar)).into()),
            ("size", bits.into()),
            ("align", bits.into()),
            ("encoding", encoding.into()),
        ];
        self.debug(DebugKind::BasicType, &fields)
    }

    fn member(&mut self, name: &str, ty: &DataType, offset: u32) -> Node {
        let fields = [
            ("tag", dwarf::MEMBER.into()),
            ("name", self.string(name).into()),
            ("baseType", self.debug_type(ty).into()),
            ("size", bits_of(ty).into()),
            ("align", alignment_of(ty).into()),
            ("offset", offset.into()),
        ];
        self.debug(DebugKind::DerivedType, &fields)
    }

    /// `more` are the fields that only this kind of composite has.
    fn composite(
        &mut self,
        tag: u32,
        ty: &DataType,
        elements: Vec<Node>,
        more: &[(&str, Node)],
    ) -> Node {
        let mut fields = vec![
            ("tag", tag.into()),
            ("size", bits_of(ty).into()),
            ("align", alignment_of(ty).into()),
            ("elements", self.node(elements).into()),
        ];
        fields.extend(more.iter().map(|&(name, node)| (name, node.into())));
        self.debug(DebugKind::CompositeType, &fields)
    }

    /// A vector or a matrix: an instance of a template, behind the name that HLSL has for it.
    fn shaped_type(&mut self, ty: &DataType) -> Node {
        let DataType { rows, columns, .. } = *ty;
        let scalar = <&str>::from(ty.scalar);
        let (name, instance, counts, members): (_, _, &[_], Vec<_>) = if ty.is_matrix() {
            let members =
                (1..=rows).flat_map(|row| (1..=columns).map(move |it| format!("_{row}{it}")));
            (
                format!("{scalar}{rows}x{columns}"),
                format!("matrix<{scalar}, {rows}, {columns}>"),
                &[("row_count", rows), ("col_count", columns)],
                members.collect(),
            )
        } else {
            (
                format!("{scalar}{columns}"),
                format!("vector<{scalar}, {columns}>"),
                &[("element_count", columns)],
                "xyzw"
                    .chars()
                    .take(columns.into())
                    .map(String::from)
                    .collect(),
            )
        };
        let component = DataType {
            scalar: ty.scalar,
            rows: 1,
            columns: 1,
            ..DataType::default()
        };
        let members = (members.iter().zip(pieces_of(ty)))
            .map(|(name, [offset, _])| self.member(name, &component, offset))
            .collect();

        let fields = [
            ("name", self.string("element").into()),
            ("type", self.scalar_type(ty.scalar).into()),
        ];
        let mut parameters = vec![self.debug(DebugKind::TemplateTypeParameter, &fields)];
        for &(name, count) in counts {
            let fields = [
                ("tag", dwarf::TEMPLATE_VALUE.into()),
                ("name", self.string(name).into()),
                ("type", self.scalar_type(DataScalar::Int).into()),
                ("value", self.word(count.into()).into()),
            ];
            parameters.push(self.debug(DebugKind::TemplateValueParameter, &fields));
        }
        let more = [
            ("name", self.string(instance)),
            ("templateParams", self.node(parameters)),
        ];
        let fields = [
            ("tag", dwarf::TYPEDEF.into()),
            ("name", self.string(name).into()),
            (
                "baseType",
                self.composite(dwarf::CLASS, ty, members, &more).into(),
            ),
        ];
        self.debug(DebugKind::DerivedType, &fields)
    }

    pub(super) fn debug_type(&mut self, ty: &DataType) -> Node {
        if !ty.dimensions.is_empty() {
            let more = [("baseType", self.debug_type(&element_of(ty)))];
            let ranges = (ty.dimensions.iter())
                .map(|&count| self.debug(DebugKind::Subrange, &[("count", count.into())]))
                .collect();
            return self.composite(dwarf::ARRAY, ty, ranges, &more);
        }
        match ty.class {
            TypeClass::Struct => {
                let members = fields_of(ty)
                    .map(|(name, ty, offset)| self.member(name, ty, offset))
                    .collect();
                let more = [("name", self.string(ty.name.clone()))];
                self.composite(dwarf::STRUCT, ty, members, &more)
            }
            TypeClass::Scalar => self.scalar_type(ty.scalar),
            _ => self.shaped_type(ty),
        }
    }
}
