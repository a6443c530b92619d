//! `IDxcCompiler3`, which takes a command line, and `IDxcCompiler2`, which makes one.

use std::ptr;

use hlslc::SourceFile;
use hlslc::internal::{Action, Built, Encoding, Invocation, parts};

use super::arguments::{Array, Count, Define, command_line};
use super::blob::Blob;
use super::reference::{IncludeMethods, Lent, LentBlob, Reference};
use super::result::{Kind, Outcome};
use super::text::{self, Buffer, UTF_8, WIDE, WideChar, WideText};
use super::{Class, Object, answer_object, includes, version};
use crate::abi::Methods;
use crate::com::{FAIL, Guid, INVALID_ARGUMENT, OK, ObjectOut, Status, interface};
use crate::ffi::{Out, lines, put};

/// What DXC calls a source that has no name.
const UNNAMED: &str = "hlsl.hlsl";

type Handler = Lent<IncludeMethods>;

fn compile(source: &[u8], words: &[String], handler: &Handler) -> Outcome {
    let mut job = match Invocation::parse_embedded(words, UNNAMED) {
        Ok(job) => job,
        Err(error) => return Outcome::failure(INVALID_ARGUMENT, &format!("error: {error}\n")),
    };
    job.follow_dxc();
    let mut read_file = |path: &str| {
        let blob = includes::ask(handler.get()?, path)?;
        let is_binary = job.attachments().any(|name| name.ends_with(path));
        Some(if is_binary {
            blob.bytes().into()
        } else {
            blob.to_utf8()
        })
    };
    let built = job.run_embedded(source, None, &mut read_file);

    let code_page = if job.encoding == Encoding::Wide {
        WIDE
    } else {
        UTF_8
    };
    let (status, product, diagnostics) = match &built {
        Ok(built) => (OK, &built.edited[..], &built.output.warnings),
        Err(error) => (FAIL, &[][..], &error.diagnostics),
    };
    let (primary, product) = match job.action {
        Action::Preprocess => (Kind::HLSL, Blob::text(product, code_page)),
        _ => (Kind::OBJECT, Blob::binary(product)),
    };
    let mut outcome = Outcome::new(status, primary);
    let mut add = |kind, blob: Blob, name: &Option<String>| {
        outcome.add(kind, blob.into_reference(), name.as_deref());
    };
    let names = &job.outputs;
    add(primary, product, &names.object);
    let messages = Blob::text(&SourceFile::bytes_of(&lines(diagnostics)), code_page);
    add(Kind::ERRORS, messages, &names.errors);
    // These come from the whole container, since an application strips what it keeps apart.
    if let Ok(Built { output, edited }) = &built
        && let Ok(hash) = parts::shader_hash(&output.bytes)
    {
        add(Kind::HASH, Blob::binary(hash), &names.hash);
        let pdb = job.pdb(&output.bytes).ok().flatten();
        let others = [
            (Kind::PDB, pdb, &parts::debug_name(edited)),
            (
                Kind::REFLECTION,
                parts::reflection(&output.bytes).ok(),
                &names.reflection,
            ),
            (
                Kind::ROOT_SIGNATURE,
                parts::root_signature(&output.bytes).ok(),
                &names.root_signature,
            ),
        ];
        for (kind, bytes, name) in others {
            if let Some(bytes) = bytes {
                add(kind, Blob::binary(&bytes), name);
            }
        }
    }
    outcome
}

fn disassemble(binary: &[u8]) -> Outcome {
    match hlslc::internal::list(binary) {
        Ok(text) => {
            let listing = Blob::text(&SourceFile::bytes_of(&text), UTF_8);
            Outcome::new(OK, Kind::LISTING).with(Kind::LISTING, listing)
        }
        Err(error) => Outcome::failure(FAIL, &lines(&error.diagnostics)),
    }
}

/// The interfaces of a compiler, whichever of them is asked.
fn sibling(interface: Guid) -> Option<Reference> {
    (Compiler.offer(interface))
        .or_else(|| OlderCompiler.offer(interface))
        .or_else(|| version::offer(interface))
}

pub struct Compiler;

impl Class for Compiler {
    const METHODS: Methods = interface![Object<Self>, Self::compile, Self::disassemble];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x228b4687_5a6a_4730_900c_9702b2203f54)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        sibling(interface)
    }
}

impl Compiler {
    fn compile(
        _: &Object<Self>,
        source: Option<&Buffer>,
        words: Array<WideText>,
        count: Count,
        handler: Handler,
        interface: Option<&Guid>,
        out: ObjectOut<'_>,
    ) -> Status {
        answer_object(out, || {
            let source = source.ok_or(INVALID_ARGUMENT)?.to_utf8();
            let outcome = compile(&source, &words.words(count), &handler);
            outcome.into_object().query(interface)
        })
    }

    fn disassemble(
        _: &Object<Self>,
        binary: Option<&Buffer>,
        interface: Option<&Guid>,
        out: ObjectOut<'_>,
    ) -> Status {
        answer_object(out, || {
            let outcome = disassemble(binary.ok_or(INVALID_ARGUMENT)?.bytes());
            outcome.into_object().query(interface)
        })
    }
}

struct OlderCompiler;

impl Class for OlderCompiler {
    const METHODS: Methods = interface![
        Object<Self>,
        Self::compile,
        Self::preprocess,
        Self::disassemble,
        Self::compile_with_debug,
    ];

    fn implements(&self, interface: Guid) -> bool {
        const COMPILER: Guid = Guid::new(0x8c210bf3_011f_4422_8d70_6f9acb8db617);
        const COMPILER_2: Guid = Guid::new(0xa005a9d9_b8bb_4594_b5c9_0e633bec4d37);
        [COMPILER, COMPILER_2].contains(&interface)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        sibling(interface)
    }
}

impl OlderCompiler {
    fn compile(
        this: &Object<Self>,
        source: LentBlob,
        name: WideText,
        entry: WideText,
        profile: WideText,
        words: Array<WideText>,
        count: Count,
        defines: Array<Define>,
        define_count: Count,
        handler: Handler,
        out: ObjectOut<'_>,
    ) -> Status {
        #[rustfmt::skip]
        return Self::compile_with_debug(
            this, source, name, entry, profile, words, count, defines, define_count, handler, out, None, None,
        );
    }

    fn preprocess(
        _: &Object<Self>,
        source: LentBlob,
        name: WideText,
        words: Array<WideText>,
        count: Count,
        defines: Array<Define>,
        define_count: Count,
        handler: Handler,
        out: ObjectOut<'_>,
    ) -> Status {
        answer_object(out, || {
            let source = source.required()?.to_utf8();
            let mut words = words.words(count);
            words.extend(["-P", "-Fi", "preprocessed.hlsl"].map(String::from));
            let words = command_line(
                name,
                WideText::NULL,
                WideText::NULL,
                words,
                defines.words(define_count),
            );
            Ok(compile(&source, &words, &handler).into_object())
        })
    }

    fn disassemble(_: &Object<Self>, binary: LentBlob, out: ObjectOut<'_>) -> Status {
        answer_object(out, || {
            let outcome = disassemble(binary.required()?.bytes());
            outcome.blob(Kind::LISTING).ok_or(outcome.status)
        })
    }

    /// Without `-Zi` or `-Zs` the last two results are null.
    fn compile_with_debug(
        _: &Object<Self>,
        source: LentBlob,
        name: WideText,
        entry: WideText,
        profile: WideText,
        words: Array<WideText>,
        count: Count,
        defines: Array<Define>,
        define_count: Count,
        handler: Handler,
        out: ObjectOut<'_>,
        mut debug_name: Out<'_, *mut WideChar>,
        mut debug_data: ObjectOut<'_>,
    ) -> Status {
        put(debug_name.as_deref_mut(), ptr::null_mut());
        put(debug_data.as_deref_mut(), ptr::null_mut());
        answer_object(out, || {
            let source = source.required()?.to_utf8();
            let words = command_line(
                name,
                entry,
                profile,
                words.words(count),
                defines.words(define_count),
            );
            let outcome = compile(&source, &words, &handler);
            if let Some((out, pdb)) = debug_data.zip(outcome.blob(Kind::PDB)) {
                out.write(pdb.into_raw());
            }
            if let Some((out, name)) = debug_name.zip(outcome.name(Kind::PDB)) {
                out.write(text::task_string(text::wide(name).as_slice()));
            }
            Ok(outcome.into_object())
        })
    }
}
