//! Reduces the temporary registers, of which selection gives each instruction a new one.

use smallvec::SmallVec;

use crate::expression::{File, Instruction, Lane, Op};

fn temps_read(instruction: &Instruction) -> impl Iterator<Item = usize> + '_ {
    let lanes = instruction.sources.iter().flat_map(|it| it.lanes());
    lanes.filter_map(Lane::temp)
}

/// Copy coalescing: where only one copy to an output reads a temporary register, and it reads all
/// of it, the register's writers write the output instead.
pub(super) fn write_results_directly(instructions: &mut Vec<Instruction>, temps: usize) {
    let mut reads = vec![0u32; temps];
    let mut lanes_written = vec![0; temps];
    for instruction in instructions.iter() {
        for temp in temps_read(instruction) {
            reads[temp] += 1;
        }
        if let Some(temp) = instruction.target.lane.temp() {
            lanes_written[temp] += instruction.width;
        }
    }
    let mut outputs = vec![None; temps];
    instructions.retain(|copy| {
        if copy.op == Op::Mov
            && copy.target.lane.file != File::Temp
            && let Some(temp) = copy.sources[0].lane.temp()
            && reads[temp] == 1
            && lanes_written[temp] == copy.width
        {
            outputs[temp] = Some(copy.target);
            return false;
        }
        true
    });
    for Instruction { target, .. } in instructions {
        if let Some(temp) = target.lane.temp()
            && let Some(output) = outputs[temp]
        {
            *target = output.advanced(target.lane.component());
        }
    }
}

/// Register allocation by a linear scan: each temporary register takes the number of one whose live
/// range has ended, or else a new number.
pub(super) fn reuse(instructions: &mut [Instruction], temps: usize) {
    let mut last_use = vec![0; temps];
    for (position, instruction) in instructions.iter().enumerate() {
        for temp in temps_read(instruction).chain(instruction.target.lane.temp()) {
            last_use[temp] = position;
        }
    }
    let mut numbers = Numbers {
        by_temp: vec![None; temps],
        free: Vec::new(),
        next: 0,
    };
    for (position, instruction) in instructions.iter_mut().enumerate() {
        let ending: SmallVec<[_; 4]> = temps_read(instruction)
            .filter(|&temp| last_use[temp] == position)
            .collect();
        for operand in instruction
            .sources
            .iter_mut()
            .chain([&mut instruction.target])
        {
            if let Some(index) = &mut operand.index {
                numbers.renumber(index);
            }
            numbers.renumber(&mut operand.lane);
        }
        // They are freed only now, so that an instruction never writes over its own sources.
        for temp in ending {
            numbers.free.extend(numbers.by_temp[temp].take());
        }
    }
}

struct Numbers {
    /// The new number of each register that is live.
    by_temp: Vec<Option<u32>>,
    free: Vec<u32>,
    /// The lowest number that has never been given.
    next: u32,
}

impl Numbers {
    fn renumber(&mut self, lane: &mut Lane) {
        let Some(temp) = lane.temp() else {
            return;
        };
        let number = self.by_temp[temp].unwrap_or_else(|| self.take());
        self.by_temp[temp] = Some(number);
        lane.offset = number * 4 + lane.component();
    }

    fn take(&mut self) -> u32 {
        if let Some(number) = self.free.pop() {
            return number;
        }
        self.next += 1;
        self.next - 1
    }
}
