//! Follows what each component of a temporary register may hold, to find reads of nothing and
//! clashes of precision.
//!
//! This is a forward data flow analysis over structured control flow. A component's state is the
//! set of precisions that some path has left in it, and paths meet by union. A read is refused only
//! if *no* path gives it its precision, so code is never blamed for a path that cannot run. The
//! walk repeats until the states at the heads of loops stop growing; they only grow, so it ends.

use hlslc_common::signature::Precision;
use rustc_hash::FxHashMap;

use super::instructions::slots;
use super::{Checked, Findings, Rule, Scope};
use crate::token::{File, Instruction, Opcode, Operand};

/// One bit for each precision, and [`DISPLACED`].
type Held = u8;

/// The component held a value when another precision was written beside it.
const DISPLACED: Held = 1 << 7;
const ANYTHING: Held = !DISPLACED;

fn bit(precision: Precision) -> Held {
    1 << (precision as u8 & 7)
}

/// By register and component; `None` where no path leads.
type State = Option<Vec<[Held; 4]>>;

/// Returns whether `into` grew.
fn merge(into: &mut State, from: &State) -> bool {
    let Some(from) = from else { return false };
    let Some(into) = into else {
        *into = Some(from.clone());
        return true;
    };
    let mut grew = false;
    for (into, from) in into.as_flattened_mut().iter_mut().zip(from.as_flattened()) {
        grew |= from & !*into != 0;
        *into |= from;
    }
    grew
}

struct Construct {
    /// The position of its first instruction.
    head: usize,
    opcode: Opcode,
    /// What reaches the end by running no arm. There is no such path once the `else` or the default
    /// has been seen.
    skipping: State,
    /// Of a switch: what each case starts with.
    entry: State,
    /// What has left through the end of an arm, or through a break.
    leaving: State,
}

struct Walk<'a> {
    scope: Scope<'a>,
    state: State,
    open: Vec<Construct>,
    /// By the position of a loop: what its back edges bring.
    repeating: FxHashMap<usize, State>,
    grew: bool,
}

/// `routine` has well formed control flow, and its registers are declared.
pub(super) fn check(scope: Scope<'_>, routine: &[Instruction], findings: &mut Findings) {
    // A subroutine shares its caller's registers.
    let initial = if routine[0].opcode == Opcode::Label {
        ANYTHING
    } else {
        0
    };
    let mut walk = Walk {
        scope,
        state: None,
        open: Vec::new(),
        repeating: FxHashMap::default(),
        grew: true,
    };
    let mut found = Findings::default();
    while std::mem::take(&mut walk.grew) {
        found.0.clear();
        walk.state = Some(vec![[initial; 4]; scope.locals.temps as usize]);
        for (position, instruction) in routine
            .iter()
            .enumerate()
            .filter(|(_, instruction)| instruction.runs())
        {
            found.note(instruction, walk.read_operands(instruction));
            walk.write_results(instruction);
            walk.follow(position, instruction.opcode);
        }
    }
    findings.0.append(&mut found.0);
}

impl Walk<'_> {
    fn read_operands(&self, instruction: &Instruction) -> Checked {
        for (slot, operand) in slots(instruction).into_iter().zip(&instruction.operands) {
            let components = if slot.is_result() {
                0
            } else {
                self.scope.components(instruction, slot, operand)
            };
            match self.read(operand, components) {
                // FXC converts a register in place, one component at a time.
                Err(Rule::MixedPrecision { .. }) if instruction.opcode == Opcode::Mov => {}
                checked => checked?,
            }
        }
        Ok(())
    }

    fn read(&self, operand: &Operand, components: u8) -> Checked {
        for (_, index) in &operand.relative {
            self.read(index, index.selection.mask())?;
        }
        let Some(state) = self.state.as_ref().filter(|_| operand.file == File::Temp) else {
            return Ok(());
        };
        let register = operand.values[0];
        for (position, component) in "xyzw"
            .chars()
            .enumerate()
            .filter(|(position, _)| components >> position & 1 != 0)
        {
            match state[register as usize][position] {
                held if held & bit(operand.precision) != 0 => {}
                0 => {
                    return Err(Rule::Unwritten {
                        register,
                        component,
                    });
                }
                held if held & DISPLACED != 0 => return Err(Rule::MixedPrecision { register }),
                _ => {
                    return Err(Rule::ReadPrecision {
                        register,
                        component,
                    });
                }
            }
        }
        Ok(())
    }

    fn write_results(&mut self, instruction: &Instruction) {
        let Some(state) = &mut self.state else { return };
        if matches!(
            instruction.opcode,
            Opcode::Call | Opcode::Callc | Opcode::Fcall
        ) {
            state.fill([ANYTHING; 4]);
        }
        let results = &instruction.operands[..instruction.opcode.info().destinations.into()];
        for result in results.iter().filter(|result| result.file == File::Temp) {
            let written = bit(result.precision);
            // FXC borrows components for another precision, and converts them back in place.
            let is_in_place = |source: &Operand| {
                source.file == File::Temp && source.values[0] == result.values[0]
            };
            let restores =
                instruction.opcode == Opcode::Mov && is_in_place(&instruction.operands[1]);
            for (position, held) in state[result.values[0] as usize].iter_mut().enumerate() {
                if result.selection.mask() >> position & 1 != 0 {
                    *held = written;
                } else if restores && *held & DISPLACED != 0 {
                    *held |= written;
                } else if *held & !written != 0 {
                    *held = *held & written | DISPLACED;
                }
            }
        }
    }

    /// Moves the state along the control flow of an instruction.
    fn follow(&mut self, position: usize, opcode: Opcode) {
        use Opcode::*;
        match opcode {
            If | Loop | Switch => {
                let mut construct = Construct {
                    head: position,
                    opcode,
                    skipping: None,
                    entry: None,
                    leaving: None,
                };
                if opcode == Loop {
                    merge(&mut self.state, self.repeating.entry(position).or_default());
                } else {
                    construct.skipping.clone_from(&self.state);
                }
                if opcode == Switch {
                    construct.entry = self.state.take();
                }
                self.open.push(construct);
            }
            Else | Case | Default => {
                let Some(construct) = self.open.last_mut() else {
                    return;
                };
                if opcode == Else {
                    construct.leaving =
                        std::mem::replace(&mut self.state, construct.skipping.take());
                } else {
                    merge(&mut self.state, &construct.entry);
                    if opcode == Default {
                        construct.skipping = None;
                    }
                }
            }
            Break | Breakc => {
                if let Some(left) = self
                    .open
                    .iter_mut()
                    .rfind(|construct| construct.opcode != If)
                {
                    merge(&mut left.leaving, &self.state);
                }
            }
            Continue | Continuec | EndLoop => {
                if let Some(repeated) = self.open.iter().rfind(|construct| construct.opcode == Loop)
                {
                    self.grew |= merge(
                        self.repeating.entry(repeated.head).or_default(),
                        &self.state,
                    );
                }
            }
            _ => {}
        }
        if matches!(opcode, Break | Continue | Ret | EndLoop) {
            self.state = None;
        }
        if matches!(opcode, EndIf | EndLoop | EndSwitch)
            && let Some(ended) = self.open.pop()
        {
            merge(&mut self.state, &ended.skipping);
            merge(&mut self.state, &ended.leaving);
        }
    }
}
