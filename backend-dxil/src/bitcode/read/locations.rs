//! Decodes the debug data in a function: the locations of instructions, and the operands of calls
//! that are metadata.

use super::{Decoder, Result};
use crate::bitcode::codes::{function, metadata};
use crate::bitcode::stream::Scope;
use crate::llvm::debug::{self, DebugKind, DebugNode, Field};
use crate::llvm::{Body, ConstantKind, Metadata, MetadataId, Value};

pub(super) struct DebugState {
    /// The pieces of metadata that the module had before any function added its own.
    count: usize,
    /// For each piece of the function's own: the number of its value.
    locals: Vec<u64>,
    latest: Option<MetadataId>,
}

impl DebugState {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            locals: Vec::new(),
            latest: None,
        }
    }
}

impl Decoder<'_> {
    pub(super) fn local_metadata(
        &mut self,
        state: &mut DebugState,
        mut scope: Scope,
    ) -> Result<()> {
        while let Some(code) = self.input.next_record(&mut scope)? {
            if code != metadata::VALUE {
                return self.fail("a function has metadata that is no value");
            }
            let [_, number] = self.fields()?;
            state.locals.push(number);
        }
        Ok(())
    }

    /// Gives the latest instruction its location.
    pub(super) fn location(
        &mut self,
        code: u64,
        state: &mut DebugState,
        body: &mut Body,
    ) -> Result<()> {
        if code == function::LOCATION {
            let [line, column, scope, call] = self.fields()?;
            if scope == 0 || scope.max(call) > state.count as u64 {
                return self.fail("a location has no scope");
            }
            let node = |number: u64| {
                Field::Node(number.checked_sub(1).map(|it| MetadataId::new(it as usize)))
            };
            let location = DebugNode {
                kind: DebugKind::Location,
                is_distinct: false,
                fields: vec![
                    Field::Number(line),
                    Field::Number(column),
                    node(scope),
                    node(call),
                ],
            };
            state.latest = Some(self.module.intern_metadata(Metadata::Debug(location)));
        }
        let (kind, _) = self
            .module
            .attachment_kinds
            .insert_full(debug::LOCATION.into());
        if let Some((_, inst)) = body.insts.iter_mut().next_back()
            && inst.attachments.is_empty()
        {
            inst.attachments
                .extend(state.latest.map(|it| (kind as u32, it)));
        }
        Ok(())
    }

    /// Replaces the numbers of the function's own metadata by what they stand for.
    pub(super) fn resolve_metadata(&mut self, state: &DebugState, body: &mut Body) -> Result<()> {
        let parameters = &body.parameters;
        for operand in body
            .insts
            .iter_mut()
            .flat_map(|(_, inst)| &mut inst.operands)
        {
            let Value::Metadata(id) = *operand else {
                continue;
            };
            let Some(position) = id.index().checked_sub(state.count) else {
                continue;
            };
            let number = self.look_up(&state.locals, position as u64, "metadata")?;
            let value = match self.look_up(&self.values, number, "value")? {
                Value::Inst(id) => {
                    *operand = Value::Described(id);
                    continue;
                }
                // A module's metadata cannot name a parameter, so the variable is shown without it.
                Value::Argument(position) => self
                    .module
                    .constant(parameters[position as usize], ConstantKind::Undef),
                value => value,
            };
            *operand = Value::Metadata(self.module.intern_metadata(Metadata::Value(value)));
        }
        Ok(())
    }
}
