//! Which passes run, and what they are given.

use std::cell::Cell;

use hlslc_common::Span;
use hlslc_vsir::Program;

use super::run;
use crate::manager::{Instance, Manager, Observer};
use crate::{Context, Parameter, ParameterKind, Pass, Remark};

const PASSES: [Pass; 3] = [
    Pass::outside("optional", "").parameters(&[Parameter::new("size", ParameterKind::Integer, "")]),
    Pass::outside("partly", "").partly_required(),
    Pass::outside("needed", "").required(),
];

/// Writes down the passes that run, and their remarks.
#[derive(Default)]
struct Recorder {
    wants_remarks: bool,
    runs: Vec<String>,
    remarks: Vec<String>,
}

impl Observer for Recorder {
    fn before(&mut self, instance: &Instance, _: &Program) {
        self.runs.push(instance.to_string());
    }

    fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    fn remarked(&mut self, instance: &Instance, remark: &Remark, _: &str) {
        self.remarks.push(format!("{instance}: {}", remark.message));
    }
}

impl Recorder {
    /// Runs `text` with `body` as the work of every pass.
    fn record(&mut self, text: &str, bisect: Option<usize>, body: impl Fn(&Context<'_>) -> bool) {
        let outside = |_: &Pass, _: &mut Program, context: &mut Context<'_>| Ok(body(context));
        let mut manager = Manager::default();
        manager.bisect = bisect;
        manager.outside = &outside;
        manager.observer = Some(self);
        assert_eq!(run(&mut manager, text, &PASSES), [""; 0]);
    }
}

/// The passes that run if the first `changes` of them change the program.
fn runs_with_changes(text: &str, changes: usize) -> Vec<String> {
    let so_far = Cell::new(0);
    let mut recorder = Recorder::default();
    recorder.record(text, None, |_| so_far.replace(so_far.get() + 1) < changes);
    recorder.runs
}

#[test]
fn a_repeat_stops_once_every_pass_has_seen_the_last_change() {
    let text = "repeat(optional, needed)";
    assert_eq!(runs_with_changes(text, 0), ["optional", "needed"]);
    assert_eq!(
        runs_with_changes(text, 1),
        ["optional", "needed", "optional"]
    );
}

#[test]
fn a_repeat_stops_at_its_bound() {
    assert_eq!(
        runs_with_changes("repeat<3>(optional), repeat()", usize::MAX),
        ["optional"; 3]
    );
}

#[test]
fn bisection_skips_optional_work_and_keeps_the_rest() {
    let mut recorder = Recorder::default();
    let text = "partly<required>, partly, needed, optional, partly, needed";
    recorder.record(text, Some(1), |_| false);
    assert_eq!(
        recorder.runs.join(", "),
        "partly<required>, partly, needed, partly<required>, needed"
    );
}

#[test]
fn a_pass_gets_its_arguments_and_its_remarks_reach_the_observer() {
    let mut recorder = Recorder {
        wants_remarks: true,
        ..Recorder::default()
    };
    recorder.record("optional<size=4>, partly<required>", None, |context| {
        let size = context.arguments.integer("size");
        let only_required = context.only_required();
        context.remark(Span::default(), format_args!("{size:?} {only_required}"));
        false
    });
    assert_eq!(
        recorder.remarks,
        [
            "optional<size=4>: Some(4) false",
            "partly<required>: None true"
        ]
    );
}

#[test]
fn a_remark_that_nobody_wants_is_not_formatted() {
    Recorder::default().record("optional", None, |context| {
        context.remark(Span::default(), std::fmt::from_fn(|_| panic!("formatted")));
        false
    });
}

#[test]
#[should_panic = "in the pass 'needed': no luck"]
fn a_panic_names_its_pass() {
    Recorder::default().record("needed", None, |_| panic!("no luck"));
}
