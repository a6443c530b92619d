//! Class linkage: each switch on an interface's class becomes an `fcall`, and each of its cases a
//! function body. Bodies share the caller's registers, so the code of a case moves as it is.

use hlslc_dxbc::classes::{ClassInstance, ClassType, Classes, SlotRange};
use hlslc_vsir::linkage::Linkage;
use hlslc_vsir::{BlockId, Op, Value};

use super::Stream;
use super::code::Emitter;
use super::flow::{Line, Site};
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

/// The calls through one interface variable.
#[derive(Clone, Default)]
pub(super) struct Calls {
    /// By call site: the body for its first class. Those for the other classes follow.
    first_bodies: Vec<u32>,
    is_indexed: bool,
}

/// The function bodies of one phase that are still to be written, with their numbers.
pub(super) type Bodies = std::collections::VecDeque<(u32, Vec<Line>)>;

/// One case of a switch.
#[derive(Default)]
struct Case {
    /// `None` stands for the default.
    labels: Vec<Option<u32>>,
    /// Its code, as a function body.
    body: Vec<Line>,
}

/// Splits `lines`, which follow a `switch`, into its cases, and counts them up to the `endswitch`.
/// Gives `None` if control leaves the switch in any way but by a break.
fn cases(lines: &[Line]) -> Option<(Vec<Case>, usize)> {
    let mut cases = Vec::<Case>::new();
    // The loops and switches inside the current case that a break would leave instead.
    let mut open = Vec::new();
    for (position, &line) in lines.iter().enumerate() {
        let opcode = match line {
            Line::Plain(opcode, _) | Line::Test(opcode, ..) => opcode,
            Line::Case(..) => Opcode::Case,
            _ => Opcode::Nop,
        };
        let line = match (opcode, line) {
            (Opcode::EndSwitch, _) if open.is_empty() => return Some((cases, position + 1)),
            (Opcode::Case | Opcode::Default, _) if open.is_empty() => {
                if cases.last().is_none_or(|case| !case.body.is_empty()) {
                    cases.push(Case::default());
                }
                let label = match line {
                    Line::Case(label, _) => Some(label),
                    _ => None,
                };
                cases.last_mut()?.labels.push(label);
                continue;
            }
            (Opcode::Break, Line::Plain(_, site)) if open.is_empty() => {
                Line::Plain(Opcode::Ret, site)
            }
            (Opcode::Breakc, Line::Test(_, condition, block)) if open.is_empty() => {
                Line::Test(Opcode::Retc, condition, block)
            }
            (Opcode::Continue | Opcode::Continuec, _) if !open.contains(&Opcode::Loop) => {
                return None;
            }
            (Opcode::Ret | Opcode::Retc, _) => return None,
            _ => line,
        };
        match opcode {
            Opcode::Loop | Opcode::Switch => open.push(opcode),
            Opcode::EndLoop | Opcode::EndSwitch => {
                open.pop();
            }
            _ => {}
        }
        cases.last_mut()?.body.push(line);
    }
    None
}

impl Emitter<'_> {
    /// Writes an `fcall` if the switch on `selector` is one, and then says how many of the lines
    /// after it that takes.
    pub fn interface_call(
        &mut self,
        selector: Value,
        block: BlockId,
        lines: &[Line],
    ) -> Option<usize> {
        let linkage = self.program.linkage.as_ref()?;
        let Op::Uniform { resource, row } = self.function.op(selector) else {
            return None;
        };
        let position = linkage
            .interface_at(row)
            .filter(|_| resource == linkage.selectors)?;
        let interface = &linkage.interfaces[position];
        let (mut cases, length) = cases(lines)?;
        let ret = Line::Plain(Opcode::Ret, Site::end_of(block));
        for Case { body, .. } in &mut cases {
            if !body.last().is_some_and(|line| line.is(Opcode::Ret)) {
                body.push(ret);
            }
        }

        let calls = &mut self.usage.calls[position];
        let site = calls.first_bodies.len() as u32;
        calls.first_bodies.push(self.usage.function_bodies);
        for &class in &interface.classes {
            let labelled = |label| cases.iter().find(|case| case.labels.contains(&label));
            let case = labelled(Some(class as u32)).or_else(|| labelled(None));
            let body = case.map_or_else(|| vec![ret], |case| case.body.clone());
            self.phase
                .bodies
                .push_back((self.usage.function_bodies, body));
            self.usage.function_bodies += 1;
        }
        let mut pointer = Operand::new(File::Interface, &[interface.slot?], Selection::None);
        self.add_index(
            &mut pointer,
            row - interface.rows.start,
            self.function.args(selector.inst())[0],
        );
        self.usage.calls[position].is_indexed |= !pointer.relative.is_empty();
        self.usage.call_sites += if pointer.relative.is_empty() {
            1
        } else {
            interface.rows.len() as u64
        };
        self.push(
            &Instruction::new(Opcode::Fcall)
                .words(&[site])
                .operand(pointer),
        );
        Some(length)
    }

    /// The `this` register for a row of the linkage's pointers.
    pub fn this(&mut self, linkage: &Linkage, row: u32, index: Value) -> Option<Operand> {
        let position = linkage.interface_at(row)?;
        let interface = &linkage.interfaces[position];
        let mut operand = Operand::new(File::This, &[], Selection::IDENTITY);
        self.add_index(
            &mut operand,
            interface.slot? + row - interface.rows.start,
            index,
        );
        self.usage.calls[position].is_indexed |= !operand.relative.is_empty();
        Some(operand)
    }
}

/// The positions of the interface variables in use, in the order of their slots, each with its
/// first function table.
fn in_use(linkage: &Linkage) -> Vec<(usize, u32)> {
    let mut positions: Vec<_> = (0..linkage.interfaces.len())
        .filter(|&at| linkage.interfaces[at].slot.is_some())
        .collect();
    positions.sort_by_key(|&at| linkage.interfaces[at].slot);
    let mut in_use = Vec::new();
    let mut next_table = 0;
    for at in positions {
        in_use.push((at, next_table));
        next_table += linkage.interfaces[at].classes.len() as u32;
    }
    in_use
}

/// Declares the function bodies, then a function table for each class of each interface, and then
/// the interfaces.
pub(super) fn declare(linkage: &Linkage, calls: &[Calls], bodies: u32, stream: &mut Stream) {
    for body in 0..bodies {
        stream.push(&Instruction::new(Opcode::DclFunctionBody).words(&[body]));
    }
    let in_use = in_use(linkage);
    for &(at, first_table) in &in_use {
        let first_bodies = &calls[at].first_bodies;
        for class in 0..linkage.interfaces[at].classes.len() as u32 {
            let mut table = Instruction::new(Opcode::DclFunctionTable)
                .words(&[first_table + class, first_bodies.len() as u32]);
            table
                .words
                .extend(first_bodies.iter().map(|first| first + class));
            stream.push(&table);
        }
    }
    for (at, first_table) in in_use {
        let interface = &linkage.interfaces[at];
        let calls = &calls[at];
        let slots = interface.rows.len() as u32;
        let tables = interface.classes.len() as u32;
        let mut declaration = Instruction::new(Opcode::DclInterface)
            .controls(if calls.is_indexed {
                codes::DYNAMICALLY_INDEXED
            } else {
                0
            })
            .words(&[
                interface.slot.unwrap_or(0),
                calls.first_bodies.len() as u32,
                slots << 16 | tables,
            ]);
        declaration.words.extend(first_table..first_table + tables);
        stream.push(&declaration);
    }
}

/// What the IFCE chunk says.
pub(super) fn describe(linkage: &Linkage) -> Classes {
    let listed = linkage.listed_classes();
    let id_of = |class: usize| listed.iter().position(|&other| other == class).unwrap_or(0) as u16;
    let types = listed.iter().map(|&class| {
        let [stride, textures, samplers] =
            linkage.classes[class].extents.map(|extent| extent as u16);
        ClassType {
            name: linkage.classes[class].name.clone(),
            stride,
            textures,
            samplers,
        }
    });
    let instances = linkage.instances.iter().map(|instance| {
        let [buffer, first_texture, first_sampler] = instance
            .registers
            .map(|register| register.map(|it| it as u16));
        ClassInstance {
            name: instance.name.clone(),
            type_id: id_of(instance.class),
            count: instance.count as u16,
            constants: buffer.zip(instance.constants.map(|(_, offset)| (offset / 16) as u16)),
            first_texture,
            first_sampler,
        }
    });
    let slots = in_use(linkage).into_iter().map(|(at, first_table)| {
        let interface = &linkage.interfaces[at];
        let tables = interface
            .classes
            .iter()
            .map(|&class| id_of(class))
            .zip(first_table..)
            .collect();
        SlotRange {
            count: interface.rows.len() as u32,
            tables,
        }
    });
    Classes {
        types: types.collect(),
        instances: instances.collect(),
        slots: slots.collect(),
    }
}
