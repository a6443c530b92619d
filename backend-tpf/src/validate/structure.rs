//! The order of a program's parts, the calls between them, and the nesting of control flow (22.7).

use hlslc_common::{Profile, ShaderKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::Globals;
use super::rule::within;
use super::{Checked, Findings, Rule, require};
use crate::limits::DEEPEST_NESTING;
use crate::token::{File, Instruction, Opcode};

/// A program, cut into its parts.
pub(super) struct Layout<'a> {
    /// The main program. A hull shader has its declarations here, and then each phase.
    pub phases: Vec<&'a [Instruction]>,
    /// By the file and number of their labels.
    subroutines: FxHashMap<(File, u32), &'a [Instruction]>,
}

impl<'a> Layout<'a> {
    pub fn new(profile: Profile, instructions: &'a [Instruction], findings: &mut Findings) -> Self {
        let mut layout = Self {
            phases: Vec::new(),
            subroutines: FxHashMap::default(),
        };
        let mut previous = None;
        for part in instructions.chunk_by(|_, next| rank(next.opcode).is_none()) {
            let head = &part[0];
            findings.note(head, check_order(profile, previous, head.opcode));
            previous = Some(head.opcode);
            if head.opcode == Opcode::Label {
                let label = &head.operands[0];
                findings.note(
                    head,
                    require(
                        matches!(label.file, File::Label | File::FunctionBody),
                        Rule::File(0),
                    ),
                );
                let is_new = layout
                    .subroutines
                    .insert((label.file, label.values[0]), part)
                    .is_none();
                findings.note(head, require(is_new, Rule::Redeclared));
            } else {
                layout.phases.push(part);
            }
            let code = part
                .iter()
                .skip_while(|it| !it.runs() && it.opcode != Opcode::Label);
            for late in code.filter(|instruction| instruction.opcode.is_declaration()) {
                findings.note(late, Err(Rule::Order("declarations come before the code")));
            }
        }
        layout
    }

    /// Those of all parts, in no order.
    pub fn instructions(&self) -> impl Iterator<Item = &'a Instruction> {
        self.phases
            .iter()
            .chain(self.subroutines.values())
            .copied()
            .flatten()
    }

    pub fn has_label(&self, file: File, number: u32) -> bool {
        self.subroutines.contains_key(&(file, number))
    }

    /// The subroutines that a phase can reach, each once.
    pub fn called_from(
        &self,
        phase: &'a [Instruction],
        globals: &Globals,
        findings: &mut Findings,
    ) -> Vec<&'a [Instruction]> {
        let mut reached = Vec::new();
        let mut seen = FxHashSet::default();
        let mut work = vec![phase];
        while let Some(routine) = work.pop() {
            for call in routine {
                let labels = callees(call, globals).unwrap_or_else(|rule| {
                    findings.note(call, Err(rule));
                    Vec::new()
                });
                for label in labels.into_iter().filter(|&label| seen.insert(label)) {
                    let callee = self.subroutines.get(&label).copied();
                    findings.note(
                        call,
                        require(callee.is_some(), Rule::Undeclared(label.0.name())),
                    );
                    reached.extend(callee);
                    work.extend(callee);
                }
            }
        }
        reached
    }
}

/// The labels that an instruction may call.
fn callees(call: &Instruction, globals: &Globals) -> Checked<Vec<(File, u32)>> {
    match call.opcode {
        Opcode::Call | Opcode::Callc => {
            let label = &call.operands[call.operands.len() - 1];
            Ok(vec![(label.file, label.values[0])])
        }
        Opcode::Fcall => {
            let name = File::Interface.name();
            let interface = globals
                .interfaces
                .get(&call.operands[0].values[0])
                .ok_or(Rule::Undeclared(name))?;
            let body = |table| {
                globals
                    .function_tables
                    .get(table)?
                    .get(call.words[0] as usize)
            };
            let label = |table| {
                body(table)
                    .map(|&body| (File::FunctionBody, body))
                    .ok_or(Rule::OutOfRange(name))
            };
            interface.tables.iter().map(label).collect()
        }
        _ => Ok(Vec::new()),
    }
}

/// If a part can start with `opcode`, its position in the order of parts.
fn rank(opcode: Opcode) -> Option<usize> {
    use Opcode::*;
    [
        HsDecls,
        HsControlPointPhase,
        HsForkPhase,
        HsJoinPhase,
        Label,
    ]
    .iter()
    .position(|&start| start == opcode)
}

fn check_order(profile: Profile, previous: Option<Opcode>, next: Opcode) -> Checked {
    let Some(previous) = previous else {
        let is_right = if profile.kind == ShaderKind::Hull {
            next == Opcode::HsDecls
        } else {
            next != Opcode::Label
        };
        return require(
            is_right,
            Rule::Order("a shader starts with its declarations"),
        );
    };
    require(
        previous != Opcode::Label || next == Opcode::Label,
        Rule::Order("subroutines follow the last phase (22.3.49)"),
    )?;
    let can_repeat = !matches!(next, Opcode::HsDecls | Opcode::HsControlPointPhase);
    let is_in_order = rank(previous) < rank(next) || (previous == next && can_repeat);
    require(
        is_in_order,
        Rule::Order("control points come first, then fork phases, then join phases"),
    )
}

/// A construct that has not ended.
struct Open {
    opcode: Opcode,
    /// The labels that a switch has had; the default has none.
    cases: FxHashSet<Option<u32>>,
}

/// Checks the control flow of a phase or subroutine. It stops at the first fault, since what
/// follows one makes no sense.
pub(super) fn check_flow(routine: &[Instruction], findings: &mut Findings) {
    let mut open = Vec::new();
    let mut previous: Option<&Instruction> = None;
    for instruction in routine.iter().filter(|instruction| instruction.runs()) {
        let checked = step(
            &mut open,
            previous.map(|previous| previous.opcode),
            instruction,
        );
        if checked.is_err() {
            return findings.note(instruction, checked);
        }
        previous = Some(instruction);
    }
    if let Some(last) = previous {
        findings.note(
            last,
            require(
                open.is_empty() && last.opcode == Opcode::Ret,
                Rule::Flow("code ends with a ret outside all constructs"),
            ),
        );
    }
}

fn step(open: &mut Vec<Open>, previous: Option<Opcode>, instruction: &Instruction) -> Checked {
    use Opcode::*;
    let opcode = instruction.opcode;
    require(
        previous != Some(Switch) || matches!(opcode, Case | Default | EndSwitch),
        Rule::Flow("code stands before the first case"),
    )?;
    let is_inside = |wanted: &[Opcode]| {
        open.iter()
            .any(|construct| wanted.contains(&construct.opcode))
    };
    match opcode {
        If | Loop | Switch => {
            open.push(Open {
                opcode,
                cases: FxHashSet::default(),
            });
            within(
                "the depth of control flow",
                open.len() as u64,
                0..=DEEPEST_NESTING as u64,
            )
        }
        Break | Breakc => require(
            is_inside(&[Loop, Switch]),
            Rule::Flow("a break is outside any loop or switch"),
        ),
        Continue | Continuec => require(
            is_inside(&[Loop]),
            Rule::Flow("a continue is outside any loop"),
        ),
        Else => {
            let construct = open.last_mut().filter(|construct| construct.opcode == If);
            construct.ok_or(Rule::Flow("an else has no if"))?.opcode = Else;
            Ok(())
        }
        Case | Default => {
            let switch = open
                .last_mut()
                .filter(|it| it.opcode == Switch)
                .ok_or(Rule::Flow("a case has no switch"))?;
            let label = instruction.operands.first().map(|label| label.values[0]);
            require(
                switch.cases.insert(label),
                Rule::Flow("a switch has a case twice"),
            )?;
            let is_closed = matches!(
                previous,
                Some(Switch | Case | Default | Break | Continue | Ret)
            );
            require(
                is_closed,
                Rule::Flow("a case that has code runs on into the next"),
            )
        }
        EndIf | EndLoop | EndSwitch => {
            let closes = |it: Open| {
                matches!(
                    (it.opcode, opcode),
                    (If | Else, EndIf) | (Loop, EndLoop) | (Switch, EndSwitch)
                )
            };
            require(
                open.pop().is_some_and(closes),
                Rule::Flow("an end matches no start"),
            )
        }
        _ => Ok(()),
    }
}
