//! Makes legal VSIR of the selected nodes, in the form that [`hlslc_vsir::ps1`] describes.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Port;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::Pipe;
use hlslc_vsir::{
    Block, Function, Inst, InstFlags, InstId, Op, Terminator, TextureOp, TextureOperands, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Addressing, Node, Opcode, Operand, Origin, Results, Selector};
use crate::d3d9::operands::literal;

/// The lanes of an operand of a colour or texture instruction.
const COLOURS: usize = 3;

pub(super) fn emit(selector: &Selector<'_>, results: Results) -> Function {
    let name = selector.function.name.clone();
    let mut emitter = Emitter {
        selector,
        function: Function::with_capacity(name, 4 * selector.nodes.len()),
        insts: Vec::new(),
        registers: Vec::new(),
        leaves: FxHashMap::default(),
        span: Span::default(),
    };
    for (id, node) in selector.nodes.iter().enumerate() {
        emitter.span = node.span;
        if id > 0 && selector.second_phase == Some(id) {
            emitter.append(Op::Legacy(LegacyOp::Phase), 0, &[]);
        }
        let register = emitter.node(node);
        emitter.registers.push(register);
    }
    let mut elements = selector.program.elements.iter();
    if let Some((output, _)) = elements.find(|(_, element)| element.port == Port::Output) {
        let [red, green, blue, _] = emitter.registers[results.colour];
        let [.., alpha] = emitter.registers[results.alpha];
        emitter.append(Op::Output(output), 0, &[red, green, blue, alpha]);
    }
    let mut function = emitter.function;
    function.blocks.alloc(Block {
        insts: emitter.insts,
        terminator: Terminator::Return(Values::new()),
        ..Block::default()
    });
    function
}

struct Emitter<'a> {
    selector: &'a Selector<'a>,
    function: Function,
    insts: Vec<InstId>,
    /// By node: the value that it leaves in each component of its register.
    registers: Vec<[Value; 4]>,
    leaves: FxHashMap<Op, InstId>,
    span: Span,
}

impl Emitter<'_> {
    fn append(&mut self, op: Op, lanes: usize, args: &[Value]) -> InstId {
        let id = self
            .function
            .add(Inst::new(op, Type::Float, lanes, self.span), args);
        self.insts.push(id);
        id
    }

    /// An input or a uniform, with its absent indices.
    fn leaf(&mut self, op: Op, indices: &[Value]) -> [Value; 4] {
        let inst = Inst::new(op, Type::Float, 4, Span::default());
        let id = self
            .leaves
            .entry(op)
            .or_insert_with(|| self.function.add(inst, indices));
        id.lanes()
    }

    /// Several inputs may have one semantic. The widest then stands for all.
    fn input(&mut self, semantic: &str, index: u32) -> [Value; 4] {
        let inputs = self
            .selector
            .program
            .elements
            .iter()
            .filter(|(_, element)| {
                element.port == Port::Input
                    && element.used != 0
                    && element.index == index
                    && element.semantic.eq_ignore_ascii_case(semantic)
            });
        match inputs.max_by_key(|(_, element)| element.lanes) {
            Some((element, _)) => self.leaf(Op::Input(element), &[Value::NONE]),
            None => self.leaf(Op::Undef, &[]),
        }
    }

    /// The values in the components of the register that `operand` reads.
    fn register(&mut self, operand: Operand) -> [Value; 4] {
        match operand.origin {
            Origin::Node(id) => self.registers[id],
            Origin::Uniform { resource, row } => {
                self.leaf(Op::Uniform { resource, row }, &[Value::NONE; 2])
            }
            Origin::Colour(number) => self.input("color", number),
            Origin::Coordinates(set) => self.input("texcoord", set),
            Origin::Literal([number, ..]) if operand.component.is_some() => {
                [literal(&mut self.function, number); 4]
            }
            Origin::Literal(numbers) => {
                let [red, green, blue] = numbers.map(|number| literal(&mut self.function, number));
                [red, green, blue, Value::NONE]
            }
        }
    }

    /// The first `count` lanes of `operand`, after its modifier. The others are absent.
    fn lanes(&mut self, operand: Operand, count: usize) -> [Value; COLOURS] {
        let register = self.register(operand);
        let mut lanes = [Value::NONE; COLOURS];
        for (position, lane) in lanes[..count].iter_mut().enumerate() {
            *lane = register[operand.component.map_or(position, usize::from)];
        }
        if let Some(remap) = operand.modifier.remap {
            let remapped = self.append(Op::Legacy(remap), count, &lanes);
            lanes[..count].copy_from_slice(&remapped.lanes()[..count]);
        }
        if operand.modifier.is_negated {
            for lane in &mut lanes[..count] {
                *lane = lane.negated();
            }
        }
        lanes
    }

    /// Returns what the node leaves in its register.
    fn node(&mut self, node: &Node) -> [Value; 4] {
        let op = match node.opcode {
            Opcode::Mov => Op::Alu(Alu::Mov),
            Opcode::Add => Op::Alu(Alu::FAdd),
            Opcode::Sub => Op::Legacy(LegacyOp::Subtract),
            Opcode::Mul => Op::Alu(Alu::FMul),
            Opcode::Mad => Op::Alu(Alu::FMad),
            Opcode::Lrp => Op::Alu(Alu::Lrp),
            Opcode::Dp3 => Op::Dot,
            Opcode::Cmp => Op::Alu(Alu::Cmp),
            Opcode::Cnd => Op::Alu(Alu::Cnd),
            Opcode::Coordinates => Op::Legacy(LegacyOp::Coordinates),
            Opcode::Kill => {
                let [x, y, z] = self.lanes(node.operands[0], COLOURS);
                self.append(Op::Legacy(LegacyOp::Kill), 0, &[x, y, z, Value::NONE]);
                return [Value::NONE; 4];
            }
            Opcode::Sample(addressing) => return self.sample(node, addressing),
            // The read that it belongs to stands for it.
            Opcode::Pad(_) => return [Value::NONE; 4],
        };
        let count = if node.pipe == Pipe::Alpha { 1 } else { COLOURS };
        // Only a lanewise operation leaves out the lanes that it lacks.
        let operand_length = if op.is_lanewise() { count } else { COLOURS };
        let mut args = SmallVec::<[Value; 3 * COLOURS]>::new();
        for &operand in &node.operands {
            args.extend_from_slice(&self.lanes(operand, count)[..operand_length]);
        }
        let id = self.append(op, count, &args);
        let flags = &mut self.function[id].flags;
        *flags = InstFlags::of_shift(node.shift);
        flags.set(InstFlags::SATURATE, node.saturates);
        match node.pipe {
            Pipe::Alpha => [Value::NONE, Value::NONE, Value::NONE, id.lane(0)],
            _ => [id.lane(0), id.lane(1), id.lane(2), Value::NONE],
        }
    }

    fn sample(&mut self, node: &Node, addressing: Addressing) -> [Value; 4] {
        let Some(read) = node.read else {
            return self.leaf(Op::Undef, &[]);
        };
        let count = self.selector.addressed(read).len();
        let source = node.operands[0];
        let register @ [red, green, blue, alpha] = self.register(source);
        let mut op = TextureOp::Sample;
        let mut operands = TextureOperands {
            sampler: self.sampler(read),
            ..TextureOperands::default()
        };
        let coordinates = match addressing {
            Addressing::Direct => register,
            Addressing::Projected => {
                op = TextureOp::SampleProjected;
                operands.level = alpha;
                register
            }
            Addressing::AlphaRed => [alpha, red, Value::NONE, Value::NONE],
            Addressing::GreenBlue => [green, blue, Value::NONE, Value::NONE],
            Addressing::Matrix(rows) => self.texel_matrix(source, rows, node.stage.unwrap_or(0)),
        };
        operands.coordinates[..count].copy_from_slice(&coordinates[..count]);
        self.append(Op::Texture(op), op.lanes(), &operands.to_args())
            .lanes()
    }

    /// A copy of the handle of the source's texture read `read`.
    fn sampler(&mut self, read: InstId) -> Value {
        let source = self.selector.function;
        let handle = TextureOperands::from_args(source.args(read)).sampler.inst();
        let index = match source.constant(source.args(handle)[0]) {
            Some(position) => self.function.add_constant(Type::Int, position),
            None => Value::NONE,
        };
        self.function.add(source[handle], &[index]).lane(0)
    }

    fn texel_matrix(&mut self, texel: Operand, rows: usize, last_set: u32) -> [Value; 4] {
        let mut args = [[Value::NONE; COLOURS]; 4];
        args[0] = self.lanes(texel, COLOURS);
        for (row, set) in args[1..]
            .iter_mut()
            .zip(last_set + 1 - rows as u32..=last_set)
        {
            *row = self.lanes(Operand::colour(Origin::Coordinates(set)), COLOURS);
        }
        self.append(Op::Legacy(LegacyOp::TexelMatrix), rows, args.as_flattened())
            .lanes()
    }
}
