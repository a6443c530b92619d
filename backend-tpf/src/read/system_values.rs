//! The inputs and outputs that have a register file of their own, such as thread ids and depth.

use hlslc_common::signature::{ComponentType, Domain, Element, Port, SystemValue};
use hlslc_common::{Name, ShaderKind};
use hlslc_vsir::{ElementId, Op, Type, Value};

use super::operands::Lanes;
use super::{Reader, Result};
use crate::token::{File, codes};

fn semantic_of(value: SystemValue) -> &'static str {
    match value {
        SystemValue::DispatchThreadId => "SV_DispatchThreadID",
        SystemValue::GroupId => "SV_GroupID",
        SystemValue::GroupThreadId => "SV_GroupThreadID",
        SystemValue::GroupIndex => "SV_GroupIndex",
        SystemValue::DomainLocation => "SV_DomainLocation",
        SystemValue::OutputControlPointId => "SV_OutputControlPointID",
        SystemValue::GeometryInstanceId => "SV_GSInstanceID",
        SystemValue::PrimitiveId => "SV_PrimitiveID",
        SystemValue::Coverage => "SV_Coverage",
        SystemValue::InnerCoverage => "SV_InnerCoverage",
        _ => "PhaseInstanceID",
    }
}

/// Whether shaders of `kind` have a file that holds one system value.
fn has_file(kind: ShaderKind, file: File) -> bool {
    match file {
        File::ThreadId | File::GroupId | File::GroupThreadId | File::GroupIndex => {
            kind == ShaderKind::Compute
        }
        File::OutputControlPointId | File::ForkInstanceId | File::JoinInstanceId => {
            kind == ShaderKind::Hull
        }
        File::DomainPoint => kind == ShaderKind::Domain,
        File::GeometryInstanceId => kind == ShaderKind::Geometry,
        File::PrimitiveId => matches!(
            kind,
            ShaderKind::Geometry | ShaderKind::Hull | ShaderKind::Domain
        ),
        _ => kind == ShaderKind::Pixel,
    }
}

fn type_of(element: &Element) -> Type {
    if element.component_type == ComponentType::Float {
        Type::Float
    } else {
        Type::Int
    }
}

impl Reader<'_> {
    /// The components in `mask` of such an input. Those that it lacks are zero.
    pub(super) fn system_input(&mut self, file: File, mask: u8) -> Result<Lanes> {
        let id = self.special(file, Port::Input)?;
        let element = &self.interface.program.elements[id];
        let count = usize::from(element.lanes);
        let lanes = self
            .out
            .emit(Op::Input(id), type_of(element), count, &[Value::NONE]);
        Ok(self.per_component(mask, |this, at| match count {
            1 => lanes[0],
            _ if at < count => lanes[at],
            _ => this.out.int(0),
        }))
    }

    pub(super) fn system_output(&mut self, file: File, value: Value) -> Result {
        let id = self.special(file, Port::Output)?;
        if value.is_some() {
            let value = self
                .out
                .recast(value, type_of(&self.interface.program.elements[id]));
            self.out.effect(
                Op::Output(id),
                &[value, Value::NONE, Value::NONE, Value::NONE],
            );
        }
        Ok(())
    }

    /// The element of a file that holds one system value. Inputs that no signature lists are made
    /// on first use.
    fn special(&mut self, file: File, port: Port) -> Result<ElementId> {
        let program = &mut self.interface.program;
        let is_valid = has_file(program.profile.kind, file)
            && file.is_special_output() == (port == Port::Output);
        let row = codes::SPECIAL_FILES
            .iter()
            .find(|row| row.0 == file && is_valid);
        let Some(&(_, system_value, mut lanes)) = row else {
            return Err(self.damage(format!("the {} register cannot be used here", file.name())));
        };
        let is_of_file = |element: &Element| {
            (element.port, element.system_value, element.register) == (port, system_value, None)
        };
        if let Some((id, _)) = program
            .elements
            .iter()
            .find(|(_, element)| is_of_file(element))
        {
            return Ok(id);
        } else if port == Port::Output {
            return Err(self.damage(format!("{} is not in the output signature", file.name())));
        }
        let is_location = system_value == SystemValue::DomainLocation;
        if is_location && program.attributes.domain != Domain::Triangle {
            lanes = 2;
        }
        Ok(program.elements.alloc(Element {
            semantic: Name::new_static(semantic_of(system_value)),
            system_value,
            component_type: if is_location {
                ComponentType::Float
            } else {
                ComponentType::Uint
            },
            lanes,
            used: (1 << lanes) - 1,
            ..Element::default()
        }))
    }
}
