//! Pipeline text, the rules on order, completion and edits.

use hlslc_common::OptimisationLevel;
use hlslc_vsir::Stage;

use crate::manager::{Edit, LEVELS, Pipeline, PipelineError, passes, pipelines};
use crate::{Parameter, ParameterKind, Pass};

const PASSES: [Pass; 9] = [
    Pass::outside("first", ""),
    Pass::outside("second", "").after(&["first"]),
    Pass::outside("mine", "").parameters(&[
        Parameter::new("eager", ParameterKind::Switch, ""),
        Parameter::new("size", ParameterKind::Integer, ""),
        Parameter::new("into", ParameterKind::Text, ""),
    ]),
    Pass::outside("set", "")
        .parameters(&[Parameter::new("NAME", ParameterKind::Numbers, "").any_name()]),
    Pass::outside("prepare", "")
        .required()
        .implied_before("partly"),
    Pass::outside("partly", "").partly_required(),
    Pass::outside("select", "").stages(Stage::Generic, Stage::Legal),
    Pass::outside("tidy", "").stages(Stage::Legal, Stage::Legal),
    Pass::outside("allocate", "").stages(Stage::Legal, Stage::Allocated),
];

const DEFAULT: &str = "first, prepare, partly, second, select, tidy, allocate";

fn try_parse(text: &str) -> Result<Pipeline, PipelineError> {
    Pipeline::parse(text, OptimisationLevel::O1, &PASSES)
}

fn parse(text: &str) -> Pipeline {
    try_parse(text).unwrap()
}

fn completed(list: &str) -> String {
    match parse(list).completed(&parse(DEFAULT), Stage::Generic) {
        Ok(whole) => whole.to_string(),
        Err(error) => error.to_string(),
    }
}

fn edited(text: &str, edit: Result<Edit, PipelineError>) -> String {
    let mut pipeline = parse(text);
    assert!(edit.unwrap().apply(&mut pipeline));
    pipeline.to_string()
}

#[test]
fn a_pipeline_prints_as_text_that_parses_back() {
    let loose = "first # a comment\n repeat ( second,repeat<2>(mine < size = 4,eager into=log >) ),
        set<light.on=true, tint[1]=( 1,-0.5, 0x10 )>";
    let tidy = "first, repeat<8>(second, repeat<2>(mine<size=4, eager, into=log>)), \
        set<light.on=1, tint[1]=(1, -0.5, 16)>";
    assert_eq!(parse(loose).to_string(), tidy);
    assert_eq!(parse(tidy).to_string(), tidy);
}

#[test]
fn bad_text_is_refused_with_the_reason() {
    let too_deep = "repeat(".repeat(9999);
    let too_many: String = (0..300).map(|number| format!("a{number}=0,")).collect();
    for (text, reason) in [
        ("third", "no pass or pipeline is called 'third'"),
        ("repeat", "needs a list"),
        ("repeat(first", "a '(' is not closed"),
        ("first)", "')' is out of place"),
        ("first;second", "';' is out of place"),
        ("repeat<0>(first)", "<1> to <1000>"),
        (&too_deep, "nesting limit"),
        ("first<required>", "'first' has no parameter 'required'"),
        ("mine<lazy>", "(there is eager, size, into)"),
        ("mine<eager=1>", "'eager' of 'mine' takes no value"),
        ("mine<size>", "takes an unsigned integer"),
        ("mine<size=-1>", "takes an unsigned integer"),
        ("mine<eager, eager>", "twice"),
        ("mine<eager", "the '<' of 'mine' is not closed"),
        ("set<a=(1, b)>", "takes a number"),
        (&format!("set<{too_many}>"), "256 arguments at most"),
        ("generic<required>", "takes no arguments"),
    ] {
        let error = try_parse(text).unwrap_err().to_string();
        assert!(error.contains(reason), "{text}: {error}");
    }
}

#[test]
fn impossible_orders_are_refused() {
    let fault = |text| parse(text).check(Stage::Generic).unwrap_err().to_string();
    assert_eq!(
        fault("second, first"),
        "the pass 'second' must come after 'first'"
    );
    assert_eq!(
        fault("select, first"),
        "the pass 'first' takes generic VSIR, but where it stands the program is legal"
    );
    assert!(fault("repeat(select)").contains("takes generic VSIR"));
    assert_eq!(parse(DEFAULT).check(Stage::Generic), Ok(Stage::Allocated));
}

#[test]
fn the_rest_of_the_default_follows_a_list() {
    assert_eq!(completed("mine"), format!("mine, {DEFAULT}"));
    assert_eq!(
        completed("prepare, partly, mine"),
        "prepare, partly, mine, second, select, tidy, allocate"
    );
    assert_eq!(
        completed("prepare, partly, second, mine"),
        "prepare, partly, second, mine, select, tidy, allocate"
    );
    assert_eq!(
        completed("prepare, partly, select"),
        "prepare, partly, select, tidy, allocate"
    );
}

#[test]
fn a_list_with_all_required_passes_runs_as_it_is() {
    let list = "prepare, partly<required>, select, allocate";
    assert_eq!(completed(list), list);
}

#[test]
fn a_list_gets_the_passes_that_it_implies() {
    assert_eq!(
        completed("partly, select, allocate"),
        "prepare, partly, select, allocate"
    );
}

#[test]
fn a_list_cannot_leave_a_stage_before_its_required_passes_have_run() {
    assert_eq!(
        completed("prepare, select"),
        "this target needs these passes, in this order: prepare, partly, select, allocate; \
         'partly' is missing or out of place"
    );
}

#[test]
fn a_program_of_a_later_stage_gets_only_the_passes_from_there_on() {
    let rest = |stage| {
        let whole = Pipeline::default().completed(&parse(DEFAULT), stage);
        whole.unwrap().to_string()
    };
    assert_eq!(rest(Stage::Legal), "tidy, allocate");
    assert_eq!(rest(Stage::Allocated), "");
}

#[test]
fn a_companion_gets_added_passes_after_the_nearest_pass_that_both_pipelines_have() {
    let companion = parse("adapt-level9, inline, repeat<2>(simplify, dce), diagnose, fuse, pack");
    let main = parse(
        "first, inline, simplify, mine<size=1>, dce, diagnose, bind-resources, mine, fuse, lift, \
         tidy, allocate-registers",
    );
    assert_eq!(
        companion.with_additions_of(&main).to_string(),
        "first, adapt-level9, inline, repeat<2>(simplify, dce), mine<size=1>, diagnose, mine, \
         fuse, tidy, pack"
    );
}

#[test]
fn an_insertion_goes_beside_every_mention_of_a_pass_or_pipeline() {
    let before_first = Edit::insert_before("first", parse("mine"), &PASSES);
    assert_eq!(
        edited("first, repeat<2>(first, second)", before_first),
        "mine, first, repeat<2>(mine, first, second)"
    );
    let after_fold = Edit::insert_after("fold", parse("mine"), &PASSES);
    assert_eq!(
        edited("simplify, first", after_fold),
        "simplify, mine, first"
    );
}

#[test]
fn disabling_leaves_what_is_required() {
    let disable = |name| Edit::disable(name, &PASSES);
    assert_eq!(edited("first, partly", disable("first")), "partly");
    assert_eq!(
        edited("first, partly", disable("partly")),
        "first, partly<required>"
    );
    assert_eq!(
        disable("select").unwrap_err(),
        PipelineError::CannotDisable("select")
    );
}

#[test]
fn built_in_names_are_distinct() {
    let mut names: Vec<&str> = passes().map(|pass| pass.name).collect();
    names.extend(pipelines().map(|(name, _)| name));
    names.sort_unstable();
    assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn built_in_passes_refer_only_to_passes_that_exist() {
    for pass in passes() {
        for name in pass.after.iter().chain(&pass.implied_before) {
            assert!(passes().any(|other| other.name == *name), "{name}");
        }
    }
}

#[test]
fn built_in_pipelines_are_in_order_at_every_level() {
    for (name, text) in pipelines() {
        for level in LEVELS {
            let pipeline = Pipeline::parse(text, level, &[]).unwrap();
            let first_stage = pipeline.passes().first().map(|pass| pass.takes);
            let checked = pipeline.check(first_stage.unwrap_or_default());
            assert_eq!(checked.err(), None, "{name}");
        }
    }
}
