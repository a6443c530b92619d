//! The functions that a library exports, for a SPIR-V linker. Vulkan does not take such a module.
//!
//! As in DXC each parameter is a pointer, and the result is a value.

use hlslc_common::data_type::FieldAccess;
use hlslc_vsir::{FunctionId, RecordRole};
use spirv::{FunctionControl, Op, StorageClass};

use super::records::{Booleans, Declared, Variables};
use crate::encoder::Id;
use crate::writer::Writer;

/// The variable that holds a function's result until it returns.
#[derive(Clone, Copy)]
pub(super) struct ResultVariable {
    variable: Id,
    ty: Id,
}

impl Writer<'_> {
    pub(super) fn write_export(&mut self, entry: FunctionId) {
        let class = StorageClass::Function;
        let function = &self.program.functions[entry];
        let mut records = self.program.records.iter();
        let Some((record, parameters)) = records.find(|(_, it)| it.role == RecordRole::Parameters)
        else {
            return self.refuse("an exported function needs a record of its parameters");
        };
        if !self.options.exports_functions {
            self.span = parameters.span;
            return self.refuse(format!(
                "Vulkan has no exported functions such as '{}'; -fspv-target-env=universal1.5 has",
                function.name
            ));
        }
        let booleans = Booleans::Plain;
        let mut signature = vec![self.out.shared_type(Op::TypeVoid, &[])];
        let mut variables = Vec::new();
        let mut passed = Vec::new();
        for field in &parameters.ty.fields {
            let ty = self.data_type(&field.ty, booleans);
            let variable = self.out.id();
            variables.push(variable);
            if field.access.contains(FieldAccess::RESULT) {
                signature[0] = ty;
                self.stage_variables.result = Some(ResultVariable { variable, ty });
            } else {
                self.out.name(variable, &field.name);
                signature.push(self.out.pointer(class, ty));
                passed.push(variable);
            }
        }
        let id = self.out.main();
        self.out.function = id;
        self.out.export(id, &function.name);
        let ty = self.out.shared_type(Op::TypeFunction, &signature);
        self.out.define(
            id,
            Op::Function,
            signature[0],
            &[FunctionControl::NONE.bits(), ty],
        );
        for (variable, &pointer) in passed.into_iter().zip(&signature[1..]) {
            self.out
                .define(variable, Op::FunctionParameter, pointer, &[]);
        }
        let label = self.out.id();
        self.out.begin_block(label);
        if let Some(ResultVariable { variable, ty }) = self.stage_variables.result {
            let pointer = self.out.pointer(class, ty);
            self.out
                .define(variable, Op::Variable, pointer, &[class as u32]);
        }
        let declared = Declared {
            variables: Variables::Fields(variables),
            class,
            booleans,
            location: 0,
        };
        self.records.own.insert(record, declared);
        self.body(function);
    }

    /// Returns from the function that is being written.
    pub fn leave(&mut self) {
        let Some(ResultVariable { variable, ty }) = self.stage_variables.result else {
            return self.out.effect(Op::Return, &[]);
        };
        let value = self.out.typed(Op::Load, ty, &[variable]);
        self.out.effect(Op::ReturnValue, &[value]);
    }
}
