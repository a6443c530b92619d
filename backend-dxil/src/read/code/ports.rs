//! Inputs and outputs.
//!
//! DXIL moves one component at a time, and may compute the row of an array. VSIR has an element for
//! each row, so a computed row becomes a choice among all of them.

use hlslc_common::Name;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{self as vsir, ElementId, Hint, InterpolateAt, Op, Type};
use smallvec::smallvec;

use super::calls::Call;
use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::interface::{INPUTS, OUTPUTS, PATCH, Stage};
use crate::operations::Opcode;
use crate::read::{Fault, Result};

/// What a call reaches of a signature.
struct Place {
    /// The element of each row that it may reach.
    rows: std::ops::Range<usize>,
    /// Which of those; zero if there is only one.
    row: vsir::Value,
    column: usize,
    /// What the element's lanes are moved as.
    ty: Type,
    sign: Sign,
}

impl Reader<'_, '_> {
    /// Reads the first three operands: the id of an element, a row and a column.
    fn place(&mut self, signature: usize, call: Call<'_>) -> Result<Place> {
        const UNDECLARED: Fault = Fault::Invalid("an input or an output is not declared");
        let id = self.literal(call.args[0])?;
        let &(first, count) = self.unit.ports[signature]
            .get(id as usize)
            .ok_or(UNDECLARED)?;
        let mut row = self.word(call.args[1])?;
        let mut rows = first.index()..first.index() + count;
        if let Some(fixed) = self.b.function().constant(row) {
            let only = rows.nth(fixed as usize).ok_or(UNDECLARED)?;
            rows = only..only + 1;
            row = self.b.int(0);
        }
        let column = self.literal(call.args[2])? as usize;
        let element = &self.unit.program.elements[first];
        if column >= element.lanes.into() {
            return Err(UNDECLARED);
        }
        let (ty, sign) = match element.component_type {
            ComponentType::Sint => (Type::Int, Sign::Signed),
            ComponentType::Sint16 | ComponentType::Uint16 => (Type::Int16, Sign::Unsigned),
            ComponentType::Float16 => (Type::Half, Sign::Signed),
            ComponentType::Float => (Type::Float, Sign::Signed),
            _ => (Type::Int, Sign::Unsigned),
        };
        Ok(Place {
            rows,
            row,
            column,
            ty,
            sign,
        })
    }

    pub(super) fn load_element(&mut self, call: Call<'_>) -> Result<Lanes> {
        let (signature, at) = match call.opcode {
            Opcode::LoadOutputControlPoint => (OUTPUTS, None),
            Opcode::LoadPatchConstant => (PATCH, None),
            Opcode::EvalSnapped => (INPUTS, Some(InterpolateAt::Snapped)),
            Opcode::EvalSampleIndex => (INPUTS, Some(InterpolateAt::Sample)),
            Opcode::EvalCentroid => (INPUTS, Some(InterpolateAt::Centroid)),
            Opcode::AttributeAtVertex => (INPUTS, Some(InterpolateAt::Vertex)),
            _ => (INPUTS, None),
        };
        let place = self.place(signature, call)?;
        let has_vertices = matches!(
            self.unit.entry.stage,
            Stage::Geometry | Stage::Hull | Stage::Domain
        );
        let rest = match at {
            None if !has_vertices => Lanes::new(),
            _ => self.scalars(&call.args[3..])?[..].into(),
        };
        let values: Lanes = place
            .rows
            .map(ElementId::new)
            .map(|id| {
                let op = at.map_or(Op::Input(id), |at| Op::Interpolate(id, at));
                let lanes = self.unit.program.elements[id].lanes.into();
                self.emit(op, place.ty, lanes, &rest)[place.column]
            })
            .collect();
        let value = self.choose(&values, place.row)?;
        Ok(smallvec![self.resize(value, call.ty()?, place.sign)?])
    }

    pub(super) fn store_element(&mut self, call: Call<'_>) -> Result<Lanes> {
        let signature = match call.opcode {
            Opcode::StorePatchConstant | Opcode::StorePrimitiveOutput => PATCH,
            _ => OUTPUTS,
        };
        let place = self.place(signature, call)?;
        let value = self.scalar(call.args[3])?;
        let value = self.resize(value, place.ty, place.sign)?;
        // A mesh shader also says which vertex or primitive it writes.
        let mut args: Lanes = self.scalars(&call.args[4..])?[..].into();
        let op = if args.is_empty() {
            Op::Output
        } else {
            Op::MeshOutput
        };
        args.extend(std::iter::repeat_n(vsir::Value::NONE, place.column).chain([value]));
        for (position, id) in (0..).zip(place.rows.map(ElementId::new)) {
            let is_it = self.with_constant(Alu::IEq, place.row, position)?;
            self.b.begin_if(is_it, Hint::None);
            self.effect(op(id), &args);
            self.b.end_if();
        }
        Ok(Lanes::new())
    }

    /// Reads a system value that has an operation of its own. `None` for any other operation.
    pub(super) fn system_value(&mut self, call: Call<'_>) -> Result<Option<Lanes>> {
        let (system_value, semantic, lanes) = match call.opcode {
            Opcode::SampleIndex => (SystemValue::SampleIndex, "SV_SampleIndex", 1),
            Opcode::Coverage => (SystemValue::Coverage, "SV_Coverage", 1),
            Opcode::InnerCoverage => (SystemValue::InnerCoverage, "SV_InnerCoverage", 1),
            Opcode::ThreadId => (SystemValue::DispatchThreadId, "SV_DispatchThreadID", 3),
            Opcode::GroupId => (SystemValue::GroupId, "SV_GroupID", 3),
            Opcode::ThreadIdInGroup => (SystemValue::GroupThreadId, "SV_GroupThreadID", 3),
            Opcode::FlattenedThreadIdInGroup => (SystemValue::GroupIndex, "SV_GroupIndex", 1),
            Opcode::GSInstanceID => (SystemValue::GeometryInstanceId, "SV_GSInstanceID", 1),
            Opcode::DomainLocation => (SystemValue::DomainLocation, "SV_DomainLocation", 3),
            Opcode::OutputControlPointID => (
                SystemValue::OutputControlPointId,
                "SV_OutputControlPointID",
                1,
            ),
            Opcode::PrimitiveID => (SystemValue::PrimitiveId, "SV_PrimitiveID", 1),
            Opcode::ViewID => (SystemValue::ViewId, "SV_ViewID", 1),
            Opcode::StartVertexLocation => (
                SystemValue::StartVertexLocation,
                "SV_StartVertexLocation",
                1,
            ),
            Opcode::StartInstanceLocation => (
                SystemValue::StartInstanceLocation,
                "SV_StartInstanceLocation",
                1,
            ),
            _ => return Ok(None),
        };
        let (component_type, ty) = match system_value {
            SystemValue::DomainLocation => (ComponentType::Float, Type::Float),
            _ => (ComponentType::Uint, Type::Int),
        };
        let interpolation = match self.unit.entry.stage {
            Stage::Pixel => Interpolation::Constant,
            _ => Interpolation::None,
        };
        let elements = &mut self.unit.program.elements;
        let is_it = |it: &Element| {
            (it.port, it.system_value, it.lanes) == (Port::Input, system_value, lanes)
        };
        let known = elements.iter().find(|(_, it)| is_it(it)).map(|(id, _)| id);
        let id = known.unwrap_or_else(|| {
            elements.alloc(Element {
                semantic: Name::new_static(semantic),
                system_value,
                component_type,
                interpolation,
                lanes,
                ..Element::default()
            })
        });
        let lane = call.args.first().map_or(Ok(0), |&it| self.literal(it))?;
        let values = self.emit(Op::Input(id), ty, lanes.into(), &[]);
        let value = *values.get(lane as usize).ok_or(WRONG_TYPE)?;
        Ok(Some(smallvec![self.resize(
            value,
            call.ty()?,
            Sign::Unsigned
        )?]))
    }
}
