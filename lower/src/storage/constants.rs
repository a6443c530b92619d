//! Reads places in uniforms: numbers from rows of constants, and objects as handles.

use hlslc_common::Diag;
use hlslc_common::arithmetic::{Alu, Width};
use hlslc_hir::{Numeric, Scalar, VariableId};
use hlslc_vsir::{self as vsir, Op, Value};

use crate::emit::Emitter;
use crate::layout::{self, Packing, ROW, WORD};
use crate::place::Place;
use crate::types::word_type;
use crate::uniforms::Uniforms;
use crate::{Lanes, Result};

/// Appends the lanes of a place in the uniform `id`. The place is numeric or an object.
pub(super) fn load(
    code: &mut Emitter<'_>,
    uniforms: &mut Uniforms<'_>,
    id: VariableId,
    place: &Place,
    out: &mut Lanes,
) -> Result {
    if let Some(numeric) = place.ty.numeric() {
        return load_numbers(code, uniforms, id, place, numeric, out);
    }
    out.push(match uniforms.object_at(id, place)? {
        Some(object) => {
            let index = code.resource_index(object.ty, object.indices);
            let op = Op::Resource(object.resource);
            code.emit_indexed(op, vsir::Type::Handle, 1, &[index])[0]
        }
        None => code.undef(vsir::Type::Handle),
    });
    Ok(())
}

fn load_numbers(
    code: &mut Emitter<'_>,
    uniforms: &mut Uniforms<'_>,
    id: VariableId,
    place: &Place,
    numeric: Numeric,
    out: &mut Lanes,
) -> Result {
    let cx = code.cx;
    let scalar = numeric.scalar;
    if scalar == Scalar::Double {
        let has_them = cx.rules.has_double_uniforms();
        code.require(
            has_them,
            Diag::DoublesNotInProfile,
            "uniforms of type double",
        )?;
    }
    let start = uniforms.constants_of(id, code.span)?;
    let packing = layout::packing_of(cx.module, id, cx.rules);

    // In an array of `ConstantBuffer<T>`, the steps before the first field choose the buffer.
    let buffer_steps = match cx.module[id].buffer {
        Some(buffer) if cx.module[buffer].templated => {
            place.path.iter().take_while(|it| !it.is_field()).count()
        }
        _ => 0,
    };
    let buffer = code.resource_index(place.root_ty, &place.path[..buffer_steps]);
    let address = code.offset_of(place, buffer_steps, packing, ROW);
    let address = address.plus(start.offset);

    let ty = match packing {
        Packing::Legacy => vsir::Type::Float,
        _ if scalar.width() == Width::W16 => vsir::Type::Int,
        _ => word_type(scalar),
    };
    let strides = packing.strides(numeric);
    let mut loaded_row = None;
    let mut loaded = [Value::NONE; 4];
    for component in place.components(numeric.components() as usize) {
        let offset = address.plus(strides.offset_of(component as u32)).fixed;
        let row = offset / ROW;
        if loaded_row != Some(row) {
            let resource = start.resource;
            let args = [address.computed, buffer];
            loaded = code.emit_indexed(Op::Uniform { resource, row }, ty, 4, &args);
            loaded_row = Some(row);
        }
        let words = &loaded[(offset % ROW / WORD) as usize..];
        out.push(match packing {
            Packing::Legacy => code.decode_float(words[0], scalar),
            _ if scalar.width() == Width::W16 => {
                let half = if offset.is_multiple_of(WORD) {
                    Alu::LowHalf
                } else {
                    Alu::HighHalf
                };
                let bits = code.alu_as(half, vsir::Type::Int16, &words[..1]);
                code.decode_words(&[bits], scalar)
            }
            _ => code.decode_words(words, scalar),
        });
    }
    Ok(())
}
