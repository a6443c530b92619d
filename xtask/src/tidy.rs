//! The house rules, as tests: which crates and top modules may use which, and the shape of a file.
//!
//! `docs/architecture.md` gives the reasons. An edge that is not listed here is a change of design,
//! to be made there first.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;
use serde_json::Value;

use crate::workspace;

/// Each crate, without its prefix `hlslc-`, and those that it may depend on outside its tests.
const CRATES: &[(&str, &[&str])] = &[
    ("common", &[]),
    ("hir", &["common"]),
    ("frontend", &["common", "hir"]),
    ("vsir", &["common"]),
    ("interpreter", &["common", "vsir"]),
    ("lower", &["common", "hir", "vsir"]),
    ("passes", &["common", "vsir"]),
    ("dxbc", &["common"]),
    ("pdb", &["common"]),
    ("backend-tpf", &["common", "dxbc", "pdb", "vsir"]),
    ("backend-d3dbc", &["common", "dxbc", "vsir"]),
    ("backend-dxil", &["common", "dxbc", "pdb", "vsir"]),
    ("backend-spirv", &["common", "vsir"]),
    (
        "backend-fx",
        &["backend-d3dbc", "common", "dxbc", "hir", "vsir"],
    ),
    ("reduce", &[]),
    ("stats", &[]),
    ("wasm", &["hlslc", "passes", "vsir"]),
    (
        "capi",
        &[
            "backend-d3dbc",
            "backend-dxil",
            "backend-fx",
            "common",
            "dxbc",
            "hlslc",
        ],
    ),
];

/// These stand above all others, and may use any.
const TOP_CRATES: [&str; 2] = ["hlslc", "xtask"];

/// The top modules of `passes`, and those that each may use besides [`PASS_FRAMEWORK`].
const PASS_FOLDERS: &[(&str, &[&str])] = &[
    ("optimise", &[]),
    ("bind", &["optimise"]),
    ("machine", &["optimise"]),
    ("normalise", &["optimise"]),
    ("sm4", &["bind", "machine", "optimise"]),
    ("d3d9", &["bind", "machine", "optimise"]),
    ("preshader", &["d3d9", "optimise"]),
    ("vulkan", &["optimise"]),
    ("dxil", &["optimise"]),
    ("instrument", &["optimise"]),
];

/// What every pass is written against. It uses no folder of passes, but for the description of a
/// target, which asks that target's folder.
const PASS_FRAMEWORK: &[&str] = &[
    "analysis",
    "context",
    "manager",
    "parameter",
    "pass",
    "target",
];

/// The second and third layers of the root package. Every other module is of the first: one compile.
const BATCH_LAYER: &[&str] = &["batch", "digest", "disk", "pack"];
const COMMAND_LAYER: &[&str] = &["bin", "cli"];

const MOST_LINES: usize = 500;

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name == "target" || name.starts_with('.'))
    };
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(is_ours);
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
        .collect();
    assert!(!files.is_empty(), "{} has no code", folder.display());
    files
}

/// The first name of each path in `code` that starts with `crate::`.
fn names_used(code: &str) -> BTreeSet<String> {
    let code = Regex::new(r"//.*").unwrap().replace_all(code, "");
    // Only a `use` has a group of paths.
    let group = Regex::new(r"use crate::\{([^;]*)\};").unwrap();
    let inner_group = Regex::new(r"\{[^{}]*\}").unwrap();
    let single = Regex::new(r"\bcrate::(\w+)").unwrap();
    let mut names: BTreeSet<_> = single
        .captures_iter(&code)
        .map(|it| it[1].to_owned())
        .collect();
    for found in group.captures_iter(&code) {
        for path in inner_group.replace_all(&found[1], "").split(',') {
            names.extend(
                path.split([':', ' ', '\n'])
                    .find(|it| !it.is_empty())
                    .map(str::to_owned),
            );
        }
    }
    names
}

/// For each top module of the crate in `folder`, the other top modules that it uses. A name that
/// the crate's root re-exports counts as the module that it comes from.
fn module_edges(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let folder = workspace::root().join(folder);
    let root = fs::read_to_string(folder.join("lib.rs")).unwrap();
    let mut origins = BTreeMap::new();
    for export in Regex::new(r"(?m)^pub use (\w+)::([^;]*);")
        .unwrap()
        .captures_iter(&root)
    {
        for name in export[2].split(['{', '}', ',']) {
            origins.insert(name.trim().to_owned(), export[1].to_owned());
        }
    }
    let mut edges = BTreeMap::<String, BTreeSet<String>>::new();
    for file in rust_files(&folder) {
        let top = file.strip_prefix(&folder).unwrap().iter().next().unwrap();
        let top = top.to_string_lossy().trim_end_matches(".rs").to_owned();
        let used = names_used(&fs::read_to_string(&file).unwrap()).into_iter();
        let used = used.map(|name| origins.get(&name).cloned().unwrap_or(name));
        edges.entry(top).or_default().extend(used);
    }
    edges.remove("lib");
    let modules: BTreeSet<String> = edges.keys().cloned().collect();
    for (module, used) in &mut edges {
        used.retain(|name| name != module && modules.contains(name));
    }
    edges
}

/// The edges that are not `allowed`, as text.
fn forbidden(
    edges: &BTreeMap<String, BTreeSet<String>>,
    is_allowed: impl Fn(&str, &str) -> bool,
) -> Vec<String> {
    let mut found = Vec::new();
    for (user, used) in edges {
        let wrong = used.iter().filter(|used| !is_allowed(user, used));
        found.extend(wrong.map(|used| format!("{user} uses {used}")));
    }
    found
}

fn lists(table: &[(&str, &[&str])], user: &str, used: &str) -> bool {
    table
        .iter()
        .any(|(name, allowed)| *name == user && allowed.contains(&used))
}

#[test]
fn paths_from_the_crate_root_are_found_in_groups_but_not_in_comments() {
    let code = "use crate::{a::{b, c}, D}; // crate::e\nfn f() { crate::g::h(i, j); }";
    assert_eq!(Vec::from_iter(names_used(code)), ["D", "a", "g"]);
}

#[test]
fn crates_depend_only_on_those_below_them() {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--no-deps"])
        .current_dir(workspace::root())
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short_name = |item: &Value| item["name"].as_str().unwrap().replace("hlslc-", "");
    let mut edges = BTreeMap::new();
    for package in metadata["packages"].as_array().unwrap() {
        let all = package["dependencies"].as_array().unwrap().iter();
        let ours = all.filter(|it| it["path"].is_string() && it["kind"] != "dev");
        edges.insert(short_name(package), ours.map(short_name).collect());
    }
    assert_eq!(edges.len(), CRATES.len() + TOP_CRATES.len(), "{edges:?}");
    let is_allowed =
        |user: &str, used: &str| TOP_CRATES.contains(&user) || lists(CRATES, user, used);
    assert_eq!(forbidden(&edges, is_allowed), [""; 0]);
}

#[test]
fn generic_passes_use_no_folder_of_a_target() {
    let edges = module_edges("passes/src");
    assert_eq!(
        edges.len(),
        PASS_FOLDERS.len() + PASS_FRAMEWORK.len(),
        "{edges:?}"
    );
    let is_allowed = |user: &str, used: &str| {
        PASS_FRAMEWORK.contains(&used)
            || lists(PASS_FOLDERS, user, used)
            || (user, used) == ("target", "d3d9")
    };
    assert_eq!(forbidden(&edges, is_allowed), [""; 0]);
}

#[test]
fn no_layer_of_the_root_package_uses_a_later_one() {
    let edges = module_edges("src");
    assert!(edges["cli"].contains("batch") && edges["batch"].contains("compile"));
    let layer = |module: &str| {
        let later = [BATCH_LAYER, COMMAND_LAYER];
        later.iter().position(|layer| layer.contains(&module))
    };
    assert_eq!(
        forbidden(&edges, |user, used| layer(used) <= layer(user)),
        [""; 0]
    );
}

#[test]
fn each_file_opens_with_its_contract_and_is_short() {
    let mut faults = Vec::new();
    for file in rust_files(workspace::root()) {
        let code = fs::read_to_string(&file).unwrap();
        let name = file.strip_prefix(workspace::root()).unwrap().display();
        if !code.starts_with("//!") {
            faults.push(format!("{name} does not open with a //! comment"));
        }
        if code.lines().count() > MOST_LINES {
            faults.push(format!("{name} has more than {MOST_LINES} lines"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
