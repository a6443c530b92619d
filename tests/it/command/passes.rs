//! Each file in `passes/` names passes and says what they should do to it. The result is checked by
//! the verifier and the interpreter, and its code is kept as a snapshot; `INSTA_UPDATE=always` renews
//! those. Two comments change that: after `// shows: declarations` the snapshot holds those too, and
//! after `// error: X1234` the passes must refuse the file with that code.

mod optimiser;
mod pipelines;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::Project;

#[test]
fn passes_give_their_snapshots() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/command/passes");
    let files = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let inputs: BTreeSet<_> = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "vsir"))
        .collect();
    assert!(!inputs.is_empty(), "{} has no tests", folder.display());
    for path in inputs {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let project = Project::new(&[("a.vsir", &text)]);
        if let Some(code) = text
            .lines()
            .find_map(|line| line.strip_prefix("// error: "))
        {
            let errors = project.fail("opt a.vsir");
            assert!(
                errors.contains(&format!("error {code}")),
                "{name}: {errors}"
            );
            continue;
        }
        let run = project.succeed("opt --check-passes a.vsir");
        assert_eq!(run.stderr, "", "{name}");
        assert_ne!(
            run.stdout,
            project.succeed("opt --passes= a.vsir").stdout,
            "{name} shows no change"
        );
        let mut code = &run.stdout[..];
        if !text.contains("// shows: declarations") {
            code = &code[code.find("function @").unwrap()..];
        }
        insta::with_settings!({ snapshot_path => "passes", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, code);
        });
    }
}
