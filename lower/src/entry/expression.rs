//! The program that computes one expression of an effect.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Element, Port};
use hlslc_hir::{ExprId, Scalar};
use hlslc_vsir::{self as vsir, Op, Value};

use super::signature;
use crate::lanes::scalar_of;
use crate::{Lowerer, Result};

impl Lowerer<'_> {
    /// Lowers a program whose outputs are the components of an effect's expression. True is 1.
    pub(crate) fn expression_program(&mut self, expression: ExprId) -> Result {
        self.is_in_effect = true;
        self.declare_uniforms(Vec::new())?;
        let target = self.program.functions.alloc(vsir::Function::default());
        self.initialise_globals()?;
        let (lanes, scalar) = (
            self.value(expression)?,
            scalar_of(self.module[expression].ty),
        );
        let lanes = if scalar == Scalar::Double {
            self.convert_all(&lanes, scalar, Scalar::Float)
        } else {
            lanes
        };
        for (index, lanes) in (0..).zip(lanes.chunks(4)) {
            let component_type = match scalar {
                Scalar::Double => ComponentType::Float,
                _ => signature::component_type(scalar),
            };
            let (port, register) = (Port::Output, Some(index));
            let element = Element {
                port,
                index,
                register,
                component_type,
                lanes: lanes.len() as u8,
                ..Element::default()
            };
            let mut args = [Value::NONE; 4];
            for (arg, &lane) in args.iter_mut().zip(lanes) {
                let choice = [lane, self.b.int(1), self.b.int(0)];
                *arg = if self.b.function().ty(lane) == vsir::Type::Bool {
                    self.b.alu(Alu::Select, &choice)
                } else {
                    lane
                };
            }
            self.b
                .effect(Op::Output(self.program.elements.alloc(element)), &args);
        }
        self.program.functions[target] = self.finish_function(&"expression".into(), Vec::new());
        self.program.entry = Some(target);
        Ok(())
    }
}
