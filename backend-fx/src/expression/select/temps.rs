//! Tidies the temporary registers, of which selection gives each instruction a new one.

use smallvec::SmallVec;

use crate::expression::{File, Instruction, Op};

fn temps_read(instruction: &Instruction) -> impl Iterator<Item = usize> + '_ {
    let lanes = instruction
        .sources
        .iter()
        .flat_map(|source| source.index.into_iter().chain([source.lane]));
    lanes
        .filter(|lane| lane.file == File::Temp)
        .map(|lane| lane.offset as usize / 4)
}

/// Removes each copy to an output that is all that reads a temporary register, by writing to the output at once.
pub(super) fn write_results_directly(instructions: &mut Vec<Instruction>, temps: usize) {
    let mut reads = vec![0u32; temps];
    instructions
        .iter()
        .flat_map(temps_read)
        .for_each(|temp| reads[temp] += 1);
    let mut widths = vec![0; temps];
    for instruction in instructions
        .iter()
        .filter(|one| one.target.lane.file == File::Temp)
    {
        widths[instruction.target.lane.offset as usize / 4] += instruction.width;
    }
    let mut outputs = vec![None; temps];
    instructions.retain(|copy| {
        let (source, temp) = (
            copy.sources[0].lane,
            copy.sources[0].lane.offset as usize / 4,
        );
        let is_result =
            copy.op == Op::Mov && copy.target.lane.file != File::Temp && source.file == File::Temp;
        let removed = is_result && reads[temp] == 1 && widths[temp] == copy.width;
        if removed {
            outputs[temp] = Some(copy.target);
        }
        !removed
    });
    for Instruction { target, .. } in instructions
        .iter_mut()
        .filter(|one| one.target.lane.file == File::Temp)
    {
        if let Some(output) = outputs[target.lane.offset as usize / 4] {
            *target = output.advanced(target.lane.offset % 4);
        }
    }
}

/// Renumbers the temporary registers, giving each the number of one that is no longer read.
pub(super) fn reuse(instructions: &mut [Instruction], temps: usize) {
    let mut last_use = vec![0; temps];
    for (position, instruction) in instructions.iter().enumerate() {
        let target = instruction.target.lane;
        let written = (target.file == File::Temp).then_some(target.offset as usize / 4);
        temps_read(instruction)
            .chain(written)
            .for_each(|temp| last_use[temp] = position);
    }
    let (mut numbers, mut free, mut count) = (vec![None; temps], Vec::new(), 0);
    for (position, instruction) in instructions.iter_mut().enumerate() {
        let ending: SmallVec<[_; 4]> = temps_read(instruction)
            .filter(|&temp| last_use[temp] == position)
            .collect();
        let operands = instruction
            .sources
            .iter_mut()
            .chain([&mut instruction.target]);
        for lane in operands.flat_map(|operand| operand.index.iter_mut().chain([&mut operand.lane]))
        {
            if lane.file == File::Temp {
                let number = *numbers[lane.offset as usize / 4].get_or_insert_with(|| {
                    free.pop().unwrap_or_else(|| {
                        count += 1;
                        count - 1
                    })
                });
                lane.offset = number * 4 + lane.offset % 4;
            }
        }
        free.extend(ending.into_iter().filter_map(|temp| numbers[temp].take()));
    }
}
