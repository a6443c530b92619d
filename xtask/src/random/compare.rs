//! Compares hlslc with FXC on one shader: the verdict, the interface and the values.
//!
//! A difference is hlslc's fault unless FXC or DXC shows otherwise, in one of the ways that
//! [`Cause`] lists.

use hlslc_reduce::{Node, Wording};

use super::build::{Build, O3, OD, STRICT};
use super::finding::{Cause, Finding};
use super::fxc::{Answer, Fxc};
use super::interface::{self, Section};
use super::judge::compare_binaries;

/// FXC's errors for code that is too large for the profile, or for a loop that it would have to
/// unroll and cannot.
const LIMITS: [u16; 7] = [3511, 3531, 4505, 4507, 5589, 5608, 5609];
/// How FXC's errors end when the profile can index an array by a value that varies, and FXC cannot.
const INDEXING_LIMITS: [&str; 3] = [
    "cannot be indexed dynamically.",
    "not natively addressable",
    "containing doubles must be a literal expression",
];
/// FXC's errors for code that it has no instructions for, that it takes for an endless loop, or in
/// which it cannot rule out a negative `uint` or a second shared variable. These depend on what its
/// optimiser did before, so another switch or wording may avoid them.
const OPTIMISER_ERRORS: [u16; 5] = [3512, 3548, 4029, 4532, 4587];
/// The same holds of its claims about control flow: a path returns no value, an `if` has two
/// attributes, a derivative diverges, or a path leaves a system value unwritten. No profile makes
/// these true or false, so DXC may be asked as well.
const FLOW_ERRORS: [u16; 4] = [3507, 3524, 4014, 4580];
/// FXC's errors for its own code, when Direct3D's validator refuses it.
const INVALID_CODE: [u16; 2] = [5004, 8000];

/// The compilers that one thread runs.
pub struct Compilers {
    pub fxc: Fxc,
    pub dxc: Option<Fxc>,
}

pub fn compare(compilers: &mut Compilers, tree: &Node, build: &Build) -> anyhow::Result<Finding> {
    let Compilers { fxc, dxc } = compilers;
    let text = &tree.indented();
    let answer = fxc.compile(text, build)?;
    let ours = match (build.compile(text), &answer) {
        (Ok(ours), _) => ours,
        (Err(Finding::Refused(code, why)), Answer::Binary(_)) => {
            return Ok(Finding::OnlyWeRefuse(code, why));
        }
        (Err(Finding::Refused(..)), Answer::Refusal(_, why)) => {
            return Ok(Finding::BothRefuse(why.clone()));
        }
        (Err(Finding::Refused(_, why)), Answer::Crash) => {
            return Ok(Finding::InFxc(Cause::Breaks, why));
        }
        (Err(finding), _) => return Ok(finding),
    };
    let mut comparison = Comparison {
        fxc,
        dxc: dxc.as_mut(),
        tree,
        build,
        ours: &ours,
    };
    match answer {
        Answer::Binary(theirs) => comparison.both_accept(&theirs),
        Answer::Refusal(code, why) => comparison.only_we_accept(code, why),
        Answer::Crash => Ok(Finding::InFxc(
            Cause::Breaks,
            "it crashes or hangs".to_owned(),
        )),
    }
}

/// A shader that hlslc has compiled, and FXC to compile it in further ways.
struct Comparison<'a> {
    fxc: &'a mut Fxc,
    dxc: Option<&'a mut Fxc>,
    tree: &'a Node,
    build: &'a Build,
    ours: &'a [u8],
}

impl Comparison<'_> {
    fn both_accept(&mut self, theirs: &[u8]) -> anyhow::Result<Finding> {
        if let (Some(name), None) = (
            interface::misplaced_struct(theirs),
            interface::misplaced_struct(self.ours),
        ) {
            return Ok(Finding::InFxc(
                Cause::Breaks,
                format!("its reflection misplaces the members of '{name}'"),
            ));
        }
        let values = compare_binaries(theirs, self.ours);
        // If FXC's code is wrong, it may also use other resources, so the interface is not
        // compared. `Crashed` covers a container from FXC that has no code in it.
        if let Finding::Different(how) | Finding::Crashed(how) = &values
            && let Some(cause) = self.find_agreeing_build()?
        {
            return Ok(Finding::InFxc(cause, how.clone()));
        }
        if let Some(finding) = interface::compare(theirs, self.ours) {
            let cause = self.explain_interface(theirs, &finding, &values)?;
            return Ok(cause.map_or(finding.clone(), |it| {
                Finding::InFxc(it, finding.detail().to_owned())
            }));
        }
        if let Finding::Different(how) = &values
            && self.dxc_agrees()?
        {
            return Ok(Finding::InFxc(Cause::Dxc, how.clone()));
        }
        // The validator cannot read Direct3D 9's bytecode, which therefore has no violations.
        let violations = hlslc::internal::dxbc::validate(theirs).unwrap_or_default();
        if values == Finding::Same
            && let Some(violation) = violations.first()
        {
            return Ok(Finding::InFxc(Cause::Invalid, violation.to_string()));
        }
        Ok(values)
    }

    /// `finding` is a difference of interface, and `values` how the results compare.
    fn explain_interface(
        &mut self,
        theirs: &[u8],
        finding: &Finding,
        values: &Finding,
    ) -> anyhow::Result<Option<Cause>> {
        Ok(match (finding, values) {
            (Finding::OtherInterface(Section::ConstantTable, _), Finding::Same)
                if interface::differs_only_in_unknown_types(theirs, self.ours) =>
            {
                Some(Cause::Breaks)
            }
            (Finding::OtherInterface(Section::Features, _), Finding::Same)
                if interface::only_loses_order(&self.tree.indented(), theirs, self.ours) =>
            {
                Some(Cause::Breaks)
            }
            (Finding::OtherInterface(section, _), _) => {
                let text = self.tree.indented();
                let Answer::Binary(plain) = self.fxc.compile(&text, &self.build.optimised(OD))?
                else {
                    return Ok(None);
                };
                // Without optimisation FXC binds more, so in itself its agreement shows nothing. But
                // no switch should change what the same buffers hold, or what the code writes.
                let changes_buffers =
                    *section == Section::Buffers && interface::compare(&plain, self.ours).is_none();
                let changes_values =
                    || matches!(compare_binaries(&plain, theirs), Finding::Different(_));
                let agrees = compare_binaries(&plain, self.ours) == Finding::Same;
                (agrees && (changes_buffers || changes_values())).then_some(Cause::Switch(OD.name))
            }
            _ => None,
        })
    }

    /// Whether DXC's code for model 6.0, in the version of the language that is nearest to FXC's,
    /// computes what ours does.
    fn dxc_agrees(&mut self) -> anyhow::Result<bool> {
        let Some(dxc) = &mut self.dxc else {
            return Ok(false);
        };
        let build = Build {
            profile: format!("{}_6_0", self.build.target().kind.prefix()),
            ..self.build.optimised(O3)
        };
        let options = build.command_line() + " -HV 2016";
        Ok(match dxc.compile_with(&self.tree.indented(), &options)? {
            Answer::Binary(theirs) => compare_binaries(&theirs, self.ours) == Finding::Same,
            _ => false,
        })
    }

    fn only_we_accept(&mut self, code: u16, why: String) -> anyhow::Result<Finding> {
        let breaks_down = INVALID_CODE.contains(&code)
            || why.contains("internal error")
            || !why.contains("error");
        if breaks_down {
            return Ok(Finding::InFxc(Cause::Breaks, why));
        }
        if LIMITS.contains(&code) || self.is_indexing_limit(&why) {
            return Ok(Finding::InFxc(Cause::Limit, why));
        }
        // A later model allows more, so it proves nothing that FXC accepts the shader there.
        if (OPTIMISER_ERRORS.contains(&code) || FLOW_ERRORS.contains(&code))
            && let Some(cause) = self.find_agreeing_build()?
            && cause != Cause::Model
        {
            return Ok(Finding::InFxc(cause, why));
        }
        if FLOW_ERRORS.contains(&code) && self.dxc_agrees()? {
            return Ok(Finding::InFxc(Cause::Dxc, why));
        }
        Ok(Finding::OnlyFxcRefuses(code, why))
    }

    fn is_indexing_limit(&self, error: &str) -> bool {
        // Model 5.1 takes any index among resources. FXC says this of some subscripts within a
        // UAV's element.
        let is_among_resources =
            self.build.target().at_least(5, 1) && error.contains("sampler array index");
        is_among_resources || INDEXING_LIMITS.iter().any(|ending| error.ends_with(ending))
    }

    /// Looks for another way to run FXC that should not change the result, and that gives hlslc's.
    fn find_agreeing_build(&mut self) -> anyhow::Result<Option<Cause>> {
        let text = self.tree.indented();
        let [plain, plainest] = [Wording::Plain, Wording::Plainest]
            .map(|wording| self.tree.restated(wording).indented());
        let mut attempts = Vec::new();
        for switch in [OD, O3, STRICT] {
            attempts.push((
                Cause::Switch(switch.name),
                &text,
                self.build.optimised(switch),
            ));
        }
        for (restated, before) in [(&plain, &text), (&plainest, &plain)] {
            if restated != before {
                attempts.push((Cause::Restated, restated, self.build.clone()));
                attempts.push((Cause::Restated, restated, self.build.optimised(OD)));
            }
        }
        let target = self.build.target();
        if target.is_d3d9() || target.is_level9() {
            let modern = Build {
                profile: format!("{}_5_0", target.kind.prefix()),
                ..self.build.optimised(OD)
            };
            attempts.push((Cause::Model, &plain, modern));
        }
        for (cause, text, build) in attempts {
            if let Answer::Binary(theirs) = self.fxc.compile(text, &build)?
                && compare_binaries(&theirs, self.ours) == Finding::Same
            {
                return Ok(Some(cause));
            }
        }
        Ok(None)
    }
}
