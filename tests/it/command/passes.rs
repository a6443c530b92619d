//! Each file in `passes/` names passes and says what they should do to it. The result is checked by the verifier and
//! the interpreter, and kept as a snapshot; `INSTA_UPDATE=always` renews those.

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
        let project = Project::new(&[("a.vsir", &fs::read_to_string(&path).unwrap())]);
        let run = project.succeed("opt --check-passes a.vsir");
        assert_eq!(run.stderr, "", "{name}");
        assert_ne!(
            run.stdout,
            project.succeed("opt --passes= a.vsir").stdout,
            "{name} shows no change"
        );
        let code = &run.stdout[run.stdout.find("function @").unwrap()..];
        insta::with_settings!({ snapshot_path => "passes", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, code);
        });
    }
}
