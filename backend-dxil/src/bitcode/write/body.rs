//! Encodes the code of a function.

use super::{Encoder, Fields, alignment_number, attributes_number, type_number};
use crate::bitcode::codes::{self, block, function, metadata};
use crate::bitcode::fold_sign;
use crate::llvm::debug::{self, Field};
use crate::llvm::{BlockId, Body, Instruction, Metadata, MetadataId, Operation, Type, Value};

fn block_number(block: BlockId) -> u64 {
    block.index() as u64
}

impl Encoder<'_> {
    pub(super) fn body(&mut self, body: &Body) {
        let first = self.global_count() + body.parameters.len() as u64;
        self.inst_numbers = vec![0; body.insts.len()];
        let mut next = first;
        for (id, inst) in body.placed() {
            self.inst_numbers[id.index()] = next;
            next += u64::from(self.module[inst.ty] != Type::Void);
        }

        let whole = self.out.begin(block::FUNCTION);
        self.out
            .record(function::BLOCK_COUNT, &[body.blocks.len() as u64]);
        self.local_metadata(body);
        let kinds = &self.module.attachment_kinds;
        let location_kind = kinds.get_index_of(debug::LOCATION).map(|it| it as u32);
        let is_location = |(kind, _): &&(u32, _)| Some(*kind) == location_kind;
        for (id, inst) in body.placed() {
            self.next = self.inst_numbers[id.index()];
            let mut fields = Fields::new();
            let code = self.instruction(body, inst, &mut fields);
            self.out.record(code, &fields);
            if let Some(&(_, node)) = inst.attachments.iter().find(is_location) {
                self.location(node);
            }
        }
        let mut attachments = None;
        for (position, (_, inst)) in (0..).zip(body.placed()) {
            let others = inst.attachments.iter().filter(|it| !is_location(it));
            let pairs = others.flat_map(|&(kind, node)| [kind.into(), node.index() as u64]);
            let fields: Fields = [position].into_iter().chain(pairs).collect();
            if fields.len() > 1 {
                attachments.get_or_insert_with(|| self.out.begin(block::ATTACHMENTS));
                self.out.record(metadata::ATTACHMENT, &fields);
            }
        }
        if let Some(attachments) = attachments {
            self.out.end(attachments);
        }
        self.out.end(whole);
    }

    /// Lists the results that the function has as metadata.
    fn local_metadata(&mut self, body: &Body) {
        let operands = body.placed().flat_map(|(_, inst)| &inst.operands);
        let described = operands.filter_map(|operand| match *operand {
            Value::Described(id) => Some(id),
            _ => None,
        });
        self.described = described.collect();
        if self.described.is_empty() {
            return;
        }
        let all = self.out.begin(block::METADATA);
        for &id in &self.described {
            let fields = [
                type_number(body.insts[id].ty),
                self.inst_numbers[id.index()],
            ];
            self.out.record(metadata::VALUE, &fields);
        }
        self.out.end(all);
    }

    /// An instruction's location is no attachment in bitcode. Its fields follow the instruction.
    fn location(&mut self, node: MetadataId) {
        if let Metadata::Debug(node) = &self.module.metadata[node] {
            let numbers = node.fields.iter().map(|field| match *field {
                Field::Number(number) => number,
                Field::Node(id) => id.map_or(0, |id| id.index() as u64 + 1),
            });
            self.out
                .record(function::LOCATION, &numbers.collect::<Fields>());
        }
    }

    /// How far back a value lies. One that lies ahead wraps round at 32 bits.
    fn relative(&self, value: Value) -> u64 {
        (self.next.wrapping_sub(self.number(value)) as u32).into()
    }

    /// Fills in the fields of an instruction's record, and gives its code.
    fn instruction(&self, body: &Body, inst: &Instruction, fields: &mut Fields) -> u64 {
        let operands = &inst.operands[..];
        let type_of = |value| self.module.type_of(value, body);
        let typed = |fields: &mut Fields, values: &[Value]| {
            for &value in values {
                fields.push(self.relative(value));
                if self.number(value) >= self.next {
                    fields.push(type_number(type_of(value)));
                }
            }
        };
        // Most records start with one operand and its type, and go on with one without.
        let pair = |fields: &mut Fields, first: usize| {
            typed(fields, &operands[first..=first]);
            fields.push(self.relative(operands[first + 1]));
        };
        let is_volatile = 0;
        match &inst.operation {
            &Operation::Binary { op, flags } => {
                pair(fields, 0);
                fields.push(op as u64);
                fields.extend((flags != 0).then_some(flags.into()));
                function::BINARY
            }
            &Operation::Compare { predicate, flags } => {
                pair(fields, 0);
                fields.push(predicate as u64);
                fields.extend((flags != 0).then_some(flags.into()));
                function::COMPARE
            }
            &Operation::Cast(op) => {
                typed(fields, operands);
                fields.extend([type_number(inst.ty), op as u64]);
                function::CAST
            }
            Operation::Select => {
                pair(fields, 1);
                typed(fields, &operands[..1]);
                function::SELECT
            }
            &Operation::ExtractValue(index) => {
                typed(fields, operands);
                fields.push(index.into());
                function::EXTRACT_VALUE
            }
            &Operation::InsertValue(index) => {
                typed(fields, operands);
                fields.push(index.into());
                function::INSERT_VALUE
            }
            Operation::ExtractElement => {
                typed(fields, operands);
                function::EXTRACT_ELEMENT
            }
            Operation::InsertElement | Operation::ShuffleVector => {
                pair(fields, 0);
                typed(fields, &operands[2..]);
                match inst.operation {
                    Operation::InsertElement => function::INSERT_ELEMENT,
                    _ => function::SHUFFLE_VECTOR,
                }
            }
            &Operation::ElementPointer { is_in_bounds } => {
                fields.extend([is_in_bounds.into(), self.pointee(type_of(operands[0]))]);
                typed(fields, operands);
                function::ELEMENT_POINTER
            }
            &Operation::Alloca { alignment } => {
                fields.extend([
                    self.pointee(inst.ty),
                    type_number(type_of(operands[0])),
                    self.number(operands[0]),
                ]);
                fields.push(alignment_number(alignment) | codes::ALLOCA_HAS_TYPE);
                function::ALLOCA
            }
            &Operation::Load { alignment } => {
                typed(fields, operands);
                fields.extend([
                    type_number(inst.ty),
                    alignment_number(alignment),
                    is_volatile,
                ]);
                function::LOAD
            }
            &Operation::Store { alignment } => {
                typed(fields, operands);
                fields.extend([alignment_number(alignment), is_volatile]);
                function::STORE
            }
            &Operation::Atomic(op) => {
                pair(fields, 0);
                fields.extend([
                    op as u64,
                    is_volatile,
                    codes::SEQUENTIALLY_CONSISTENT,
                    codes::CROSS_THREAD,
                ]);
                function::ATOMIC
            }
            Operation::CompareExchange => {
                let is_weak = 0;
                typed(fields, &operands[..1]);
                pair(fields, 1);
                fields.extend([
                    is_volatile,
                    codes::SEQUENTIALLY_CONSISTENT,
                    codes::CROSS_THREAD,
                ]);
                fields.extend([codes::SEQUENTIALLY_CONSISTENT, is_weak]);
                function::COMPARE_EXCHANGE
            }
            &Operation::Call(attributes) => {
                let callee = self.pointee(type_of(operands[0]));
                fields.extend([attributes_number(attributes), codes::CALL_HAS_TYPE, callee]);
                fields.extend(operands.iter().map(|&it| self.relative(it)));
                function::CALL
            }
            Operation::Phi(sources) => {
                fields.push(type_number(inst.ty));
                for (&value, &source) in operands.iter().zip(sources) {
                    let distance = self.next.wrapping_sub(self.number(value)).cast_signed();
                    fields.extend([fold_sign(distance), block_number(source)]);
                }
                function::PHI
            }
            &Operation::Jump(target) => {
                fields.push(block_number(target));
                function::BRANCH
            }
            Operation::Branch(targets) => {
                fields.extend(targets.map(block_number));
                fields.push(self.relative(operands[0]));
                function::BRANCH
            }
            Operation::Switch(targets) => {
                fields.extend([
                    type_number(type_of(operands[0])),
                    self.relative(operands[0]),
                    block_number(targets[0]),
                ]);
                for (&label, &target) in operands.iter().zip(targets).skip(1) {
                    fields.extend([self.number(label), block_number(target)]);
                }
                function::SWITCH
            }
            Operation::Return => {
                typed(fields, operands);
                function::RETURN
            }
            Operation::Unreachable => function::UNREACHABLE,
        }
    }
}
