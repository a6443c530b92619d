//! What `--remarks` says of packing.

use hlslc_vsir::{Inst, InstId};

use super::Packer;
use crate::Log;
use crate::machine::COMPONENTS;

/// Why two packs are not merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("they are one instruction already")]
    AlreadyPacked,
    #[error("the machine has no vector form")]
    NoVectorForm,
    #[error("they differ in precision, saturation or `precise`")]
    DifferentFlags,
    #[error("together they have more than four lanes")]
    TooManyLanes,
    #[error("they are in different blocks")]
    DifferentBlocks,
    #[error("their results are meant for registers that have no room for both")]
    ResultsDoNotFit,
    #[error("their results go to different places, so one would need a copy")]
    DifferentDestinations,
    #[error("their operands are in different registers, so one would need a copy")]
    ScatteredOperands,
    #[error("before shader model 5 a shift has one count for all lanes")]
    DifferentShiftCounts,
    #[error("they are too far apart")]
    TooFarApart,
    #[error("one depends on the other")]
    Dependent,
}

/// Two lanes of one operation of the source that did not merge when they were tried.
pub(super) struct Missed {
    earlier: InstId,
    later: InstId,
    obstacle: Obstacle,
}

pub(super) fn packed(log: Log<'_>, vector: &Inst) {
    let lanes = vector.lanes();
    let name = vector.op.name();
    log.remark(vector.span, format_args!("packed {lanes} lanes of {name}"));
    log.count("vectors-made", 1);
    log.count("lanes-packed", lanes);
}

impl Packer<'_> {
    pub(super) fn note_missed(&mut self, earlier: InstId, later: InstId, obstacle: Obstacle) {
        if self.log.wants_remarks() {
            self.missed.push(Missed {
                earlier,
                later,
                obstacle,
            });
        }
    }

    /// Reports the lanes that are still apart at the end.
    pub(super) fn remark_on_missed(&self) {
        for missed in &self.missed {
            let leaders = [missed.earlier, missed.later].map(|id| self.packs.leader(id));
            let is_full = |&leader: &InstId| self.packs.members(leader).len() == COMPONENTS;
            // The steps of one intrinsic, and the rows of a matrix, were never one vector.
            let mut operands = self.function.args(missed.later).iter();
            let is_next_step = operands.any(|arg| self.packs.leader(arg.inst()) == leaders[0]);
            if leaders[0] == leaders[1] || is_next_step || leaders.iter().any(is_full) {
                continue;
            }
            let inst = &self.function[missed.later];
            let name = inst.op.name();
            let reason = missed.obstacle;
            let message = format_args!("did not pack two lanes of {name}: {reason}");
            self.log.remark(inst.span, message);
        }
    }
}
