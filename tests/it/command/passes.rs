//! Each file in `passes/` names passes and says what they should do to it. The result is checked by
//! the verifier and the interpreter, and its code is kept as a snapshot; `INSTA_UPDATE=always`
//! renews those.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `// passes: LIST` | What runs. The file's name starts with that of the pass that it tests |
//! | `// shows: declarations` | The snapshot holds those too |
//! | `// error: X1234` | The passes must refuse the file with that code |

mod optimiser;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{Project, assert_has};

/// The text of each test, by its name.
fn tests() -> BTreeMap<String, String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/command/passes");
    let mut tests = BTreeMap::new();
    for entry in fs::read_dir(&folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "vsir") {
            let name = path.file_stem().unwrap().to_str().unwrap();
            tests.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    assert!(!tests.is_empty(), "{} has no tests", folder.display());
    tests
}

fn comment<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(start))
}

/// Printed VSIR without the comment that lists the passes that have run.
fn program_in(output: &str) -> &str {
    match output.strip_prefix("// ran:") {
        Some(rest) => rest.split_once('\n').unwrap().1,
        None => output,
    }
}

#[test]
fn passes_give_their_snapshots() {
    for (name, text) in tests() {
        let project = Project::new(&[("a.vsir", &text)]);
        if let Some(code) = comment(&text, "// error: ") {
            assert_has(&project.fail("opt a.vsir"), &format!("error {code}"));
            continue;
        }
        let run = project.succeed("opt --check-passes a.vsir");
        assert_eq!(run.stderr, "", "{name}");
        let unchanged = project.succeed("opt --passes= a.vsir").stdout;
        assert!(
            program_in(&run.stdout) != program_in(&unchanged),
            "{name} shows no change"
        );

        let shown = match comment(&text, "// shows: declarations") {
            Some(_) => &run.stdout,
            None => &run.stdout[run.stdout.find("function @").unwrap()..],
        };
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("passes");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, shown));
    }
}

/// The first is tested from HLSL only. The others work on index checks or on debug data, which are
/// not part of VSIR's text.
const WITHOUT_A_TEST: [&str; 4] = [
    "dispatch-interfaces",
    "find-bad-indices",
    "keep-variables",
    "settle-index-checks",
];

#[test]
fn every_built_in_pass_has_a_test_but_the_known_few() {
    let tests = tests();
    let is_tested = |pass: &str| {
        tests.iter().any(|(name, text)| {
            let list = comment(text, "// passes:").unwrap_or_default();
            let mut names = list.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
            name.starts_with(pass) && names.any(|listed| listed == pass)
        })
    };
    let names = hlslc_passes::manager::passes().map(|pass| pass.name);
    let mut untested: Vec<&str> = names.filter(|name| !is_tested(name)).collect();
    untested.sort_unstable();
    assert_eq!(untested, WITHOUT_A_TEST);
}
