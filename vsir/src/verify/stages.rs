//! The rules for records, for the outputs of mesh shaders, and for rays.

use hlslc_common::ShaderKind;
use hlslc_common::data_type::DataStep;
use hlslc_common::signature::Port;

use super::{Checked, Subject, Violation, require};
use crate::{Inst, Op, Program, Record, RecordId, Type, Value};

pub(super) fn check_declarations(program: &Program) -> Checked {
    for (_, record) in program.records.iter() {
        let ty = &record.ty;
        require!(
            ty.is_struct() && ty.dimensions.is_empty() && ty.is_well_formed(),
            Violation::MalformedType(record.name.clone())
        );
    }
    for declaration in &program.declarations {
        require!(
            !declaration.ty.is_struct() && declaration.ty.is_well_formed(),
            Violation::MalformedType(declaration.semantic.clone())
        );
    }
    for (_, element) in program.elements.iter() {
        if let Some(index) = element.declaration {
            let declaration = program.declarations.get(index as usize);
            require!(
                declaration.is_some_and(|it| element.row < it.rows()),
                Violation::Undeclared("declaration")
            );
        }
    }
    Ok(())
}

impl Subject<'_> {
    /// The rules of these operations that no row can state.
    pub(super) fn stage_operation(self, inst: &Inst, args: &[Value]) -> Checked {
        let is_mesh = self.program.profile.kind == ShaderKind::Mesh;
        let (value, is_there) = match inst.op {
            Op::RayValue(value) => (value, value.is_in_pipeline()),
            Op::Candidate(value) => (value, value.is_of_candidate()),
            Op::Committed(value) => (value, value.is_committed()),
            Op::Mesh(_) => {
                require!(is_mesh, Violation::NotMesh);
                return Ok(());
            }
            Op::MeshOutput(id) => {
                let element = &self.program.elements[id];
                require!(is_mesh, Violation::NotMesh);
                require!(element.port != Port::Input, Violation::InputWritten);
                let mut beyond = args[1..].iter().skip(element.lanes.into());
                require!(
                    beyond.all(|arg| arg.is_none()),
                    Violation::FewerLanes("element")
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        require!(
            is_there && (inst.ty, inst.lanes()) == value.lanes(),
            Violation::NoSuchRayValue
        );
        Ok(())
    }

    pub(super) fn record(self, id: RecordId, inst: &Inst, args: &[Value]) -> Checked {
        let record = (self.program.records.get(id)).ok_or(Violation::Undeclared("record"))?;
        let component = match inst.op {
            Op::Invoke(invocation, _) => {
                require!(invocation.takes(record.role), Violation::WrongRecordRole);
                return Ok(());
            }
            Op::LoadRecord { component, .. } => component,
            Op::StoreRecord { component, .. } | Op::AtomicRecord { component, .. } => {
                require!(record.role.is_writable(), Violation::WrongRecordRole);
                component
            }
            _ => return Ok(()),
        };
        let path = (record.ty.locate(component)).ok_or(Violation::FewerLanes("record"))?;
        let is_array = |step: &&DataStep| matches!(step, DataStep::Element { .. });
        let (indices, values) = args.split_at(Record::MOST_INDICES);
        let arrays = path.steps.iter().filter(is_array).count();
        require!(
            indices.iter().skip(arrays).all(|index| index.is_none()),
            Violation::TooManyIndices
        );
        let expected = Type::from(path.leaf.scalar);
        let present = values.iter().filter(|value| value.is_some());
        let mut types = present.map(|&value| self.function.ty(value));
        require!(
            types.all(|ty| ty == expected) && (inst.lanes() == 0 || inst.ty == expected),
            Violation::ComponentType(expected)
        );
        Ok(())
    }
}
