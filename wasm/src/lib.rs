//! The WebAssembly module behind `package/hlslc.js`.
//!
//! A call has a [`Request`] in JSON and a source or a binary, and gets a [`Reply`]. Only `host`
//! knows how those cross to JavaScript, so the rest is tested on any machine. The names in the JSON
//! are those of `package/hlslc.d.ts`.

#[cfg(target_family = "wasm")]
mod host;
mod passes;

use hlslc::internal::{Invocation, report, split_quoted};
use hlslc::{Diagnostic, Error, Severity};
use serde::Deserialize;
use serde_json::{Value, json};

/// What diagnostics call a source that has no name.
const UNNAMED: &str = "source.hlsl";

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Request {
    Compile {
        /// What to call the source, unless the command line names it.
        name: Option<String>,
        /// A command line, without the program.
        words: Vec<String>,
        /// More of it, as it would be typed.
        line: String,
        /// Whether to keep the IR after each pass.
        passes: bool,
    },
    Disassemble,
    Reflect,
    Version,
}

pub struct Reply {
    /// An object. It has the key `refusal` if the request makes no sense.
    pub json: Value,
    /// What a compile has made.
    pub bytes: Option<Vec<u8>>,
}

impl From<Value> for Reply {
    fn from(json: Value) -> Self {
        Self { json, bytes: None }
    }
}

/// `read_file` gives the file at a path, if there is one.
pub fn answer(
    request: &[u8],
    input: &[u8],
    read_file: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
) -> Reply {
    let outcome = |result: Result<Value, Error>| match result {
        Ok(value) => json!({ "value": value }).into(),
        Err(error) => json!({ "diagnostics": describe_all(&error.diagnostics) }).into(),
    };
    match serde_json::from_slice(request) {
        Ok(Request::Compile {
            name,
            mut words,
            line,
            passes,
        }) => {
            words.extend(split_quoted(&line));
            let recording = passes.then(passes::Recording::default);
            let name = name.as_deref().unwrap_or(UNNAMED);
            compile(name, &words, input, recording.as_ref(), read_file)
        }
        Ok(Request::Disassemble) => outcome(hlslc::internal::list(input).map(Value::from)),
        Ok(Request::Reflect) => outcome(hlslc::reflect(input).map(|shader| report::json(&shader))),
        Ok(Request::Version) => outcome(Ok(env!("CARGO_PKG_VERSION").into())),
        Err(error) => refusal(error),
    }
}

fn refusal(reason: impl ToString) -> Reply {
    json!({ "refusal": reason.to_string() }).into()
}

fn compile(
    name: &str,
    words: &[String],
    source: &[u8],
    recording: Option<&passes::Recording>,
    read_file: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
) -> Reply {
    let job = match Invocation::parse_embedded(words, name) {
        Ok(job) => job,
        Err(error) => return refusal(error),
    };
    if let Some(name) = job.outputs.all().next() {
        return refusal(format!("the package writes no files, and so not {name}"));
    }
    let workbench = recording.map(passes::Recording::workbench);
    let (bytes, diagnostics) = match job.run_embedded(source, workbench, read_file) {
        Ok(built) => (Some(built.edited), built.output.warnings),
        Err(error) => (None, error.diagnostics),
    };
    let json = json!({
        "diagnostics": describe_all(&diagnostics),
        "passes": recording.map(passes::Recording::take).unwrap_or_default(),
    });
    Reply { json, bytes }
}

fn describe_all(diagnostics: &[Diagnostic]) -> Value {
    diagnostics.iter().map(describe).collect()
}

fn describe(diagnostic: &Diagnostic) -> Value {
    let severity = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "message",
    };
    json!({
        "severity": severity,
        "code": diagnostic.code,
        "file": diagnostic.file,
        "line": diagnostic.line,
        "column": diagnostic.column,
        "message": diagnostic.message,
        "text": diagnostic.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHADER: &str = "#include \"tint.h\"\nfloat4 main() : SV_Target { return tint * 2; }";

    fn ask(request: Value, input: &[u8]) -> Reply {
        let mut read_file = |path: &str| (path == "lib/tint.h").then(|| b"float4 tint;".into());
        answer(request.to_string().as_bytes(), input, &mut read_file)
    }

    fn compile(line: &str) -> Reply {
        let request =
            json!({ "action": "compile", "words": ["-Tps_5_0"], "line": line, "passes": true });
        ask(request, SHADER.as_bytes())
    }

    #[test]
    fn a_shader_is_compiled_listed_and_reflected() {
        let bytes = compile("-I lib").bytes.unwrap();
        let listing = ask(json!({ "action": "disassemble" }), &bytes).json;
        assert!(listing["value"].as_str().unwrap().contains("cb0[0].xyzw"));
        let shader = ask(json!({ "action": "reflect" }), &bytes).json;
        assert_eq!(
            shader["value"]["buffers"][0]["variables"][0]["name"],
            "tint"
        );
    }

    #[test]
    fn only_a_pass_that_changes_the_program_has_its_text() {
        let reply = compile("-I lib").json;
        let passes = reply["passes"].as_array().unwrap();
        assert_eq!(passes[0]["name"], "lowering");
        let mut texts: Vec<_> = passes.iter().filter_map(|it| it["ir"].as_str()).collect();
        let count = texts.len();
        texts.dedup();
        assert!(texts.len() == count && 1 < count && count < passes.len());
    }

    #[test]
    fn a_failure_has_its_place_and_no_bytes() {
        let reply = compile("a.hlsl");
        let error = &reply.json["diagnostics"][0];
        assert_eq!(error["severity"], "error");
        assert_eq!(
            (&error["file"], &error["line"]),
            (&"a.hlsl".into(), &1.into())
        );
        assert_eq!(reply.bytes, None);
    }

    #[test]
    fn options_that_cannot_be_obeyed_are_refused() {
        assert_eq!(compile("-Zq").json["refusal"], "unknown option '-Zq'");
        for line in ["-Fo a.dxbc", "--emit hir", "-dumpbin"] {
            assert!(compile(line).json["refusal"].is_string(), "{line}");
        }
    }
}
