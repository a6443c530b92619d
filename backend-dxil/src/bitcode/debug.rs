//! The records of debug metadata, in both directions.

use crate::llvm::MetadataId;
use crate::llvm::debug::{DebugKind, DebugNode, Field, Format};

/// The fields of a node's record.
pub(super) fn encode(node: &DebugNode) -> impl Iterator<Item = u64> {
    let fields = node.described().map(|(_, format, field)| match field {
        Field::Number(number) if node.kind == DebugKind::Enumerator && format == Format::Signed => {
            number << 1 ^ (number.cast_signed() >> (u64::BITS - 1)).cast_unsigned()
        }
        Field::Number(number) => number,
        Field::Node(id) => id.map_or(0, |id| {
            id.index() as u64 + u64::from(format != Format::Scope)
        }),
    });
    [node.is_distinct.into()].into_iter().chain(fields)
}

/// The node in a record, unless that is of another kind or too short. `id` gives the id that a number
/// stands for.
pub(super) fn decode(
    code: u64,
    fields: &[u64],
    mut id: impl FnMut(u64) -> MetadataId,
) -> Option<DebugNode> {
    let kind = DebugKind::from_repr(code.try_into().ok()?)?;
    let (&is_distinct, numbers) = fields.split_first()?;
    let fields = match kind {
        DebugKind::Expression => numbers.iter().copied().map(Field::Number).collect(),
        _ => {
            let numbers = numbers.get(..kind.fields().len())?.iter();
            let fields = numbers
                .zip(kind.fields())
                .map(|(&number, (_, format))| match format {
                    Format::Node => Field::Node(number.checked_sub(1).map(&mut id)),
                    Format::Scope => Field::Node(Some(id(number))),
                    // Its sign is in the lowest bit.
                    Format::Signed if kind == DebugKind::Enumerator => {
                        Field::Number(number >> 1 ^ (number & 1).wrapping_neg())
                    }
                    _ => Field::Number(number),
                });
            fields.collect()
        }
    };
    Some(DebugNode {
        kind,
        is_distinct: is_distinct != 0,
        fields,
    })
}
