//! The exports, called as C would call them.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use super::blob::{self, Blob};
use super::compile::*;
use super::parts::*;
use super::reflect::{D3DReflect, DIRECT3D_11, DIRECT3D_12, Shader};
use super::*;
use crate::ffi::{Macro, items};

const SHADER: &str = "cbuffer Frame : register(b2) { float4 tint = 2; float unread; }
    Texture2D image : register(t3); SamplerState clamped;
    float4 main(float2 uv : TEXCOORD1) : SV_Target { return image.Sample(clamped, uv) * tint; }";

/// The bytes of a blob, which is released.
fn take(blob: MaybeUninit<*mut Blob>) -> Option<Vec<u8>> {
    let blob = unsafe { blob.assume_init() };
    let bytes = unsafe {
        blob.as_ref()
            .map(|blob| items(blob::data(blob), blob::size(blob)).to_vec())
    }?;
    assert_eq!(unsafe { release(blob) }, 0);
    Some(bytes)
}

fn blob_from(call: impl FnOnce(Out<'_, *mut Blob>) -> Status) -> Result<Vec<u8>, Status> {
    let mut blob = MaybeUninit::uninit();
    let status = call(Some(&mut blob));
    take(blob).ok_or(status)
}

fn compile(
    source: &str,
    profile: &CStr,
    include: *mut Include,
) -> (Result<Vec<u8>, Status>, String) {
    let defines = [
        Macro {
            name: c"ONE".as_ptr(),
            value: c"1".as_ptr(),
        },
        Macro {
            name: null(),
            value: null(),
        },
    ];
    let (mut messages, name, entry) = (MaybeUninit::uninit(), c"a.hlsl".as_ptr(), c"main".as_ptr());
    let code = blob_from(|code| unsafe {
        let (size, profile) = (source.len(), profile.as_ptr());
        D3DCompile(
            source.as_ptr(),
            size,
            name,
            defines.as_ptr(),
            include,
            entry,
            profile,
            0,
            0,
            code,
            Some(&mut messages),
        )
    });
    (
        code,
        String::from_utf8(take(messages).unwrap_or_default()).unwrap(),
    )
}

#[test]
fn errors_come_as_terminated_text() {
    let (code, messages) = compile(
        "float4 main() : SV_Target { return ONE + missing; }",
        c"ps_5_0",
        null_mut(),
    );
    assert_eq!(code, Err(FAIL));
    assert!(
        messages.starts_with("a.hlsl(1,")
            && messages.contains("error X3004")
            && messages.ends_with("\n\0"),
        "{messages}"
    );
    assert!(compile(SHADER, c"ps_9_9", null_mut()).1.contains("X3506"));
}

#[test]
fn an_include_handler_is_told_the_parent_and_closes_each_file() {
    #[repr(C)]
    struct Handler(Include, Vec<String>);
    const OUTER: &str = "#include <inner.h>\n";
    const INNER: &str = "#pragma once\nstatic const float value = 3;\n";
    unsafe extern "efiapi" fn open(
        this: *mut Include,
        kind: u32,
        name: *const c_char,
        parent: *const u8,
        data: &mut *const u8,
        size: &mut u32,
    ) -> Status {
        let (name, parent) = unsafe { (CStr::from_ptr(name).to_str().unwrap(), items(parent, 8)) };
        unsafe { &mut *this.cast::<Handler>() }
            .1
            .push(format!("{kind} {name} {}", str::from_utf8(parent).unwrap()));
        let text = if name == "outer.h" { OUTER } else { INNER };
        (*data, *size) = (text.as_ptr(), text.len() as u32);
        OK
    }
    unsafe extern "efiapi" fn close(this: *mut Include, _: *const u8) -> Status {
        unsafe { &mut *this.cast::<Handler>() }
            .1
            .push("close".to_owned());
        OK
    }
    let methods = IncludeMethods { open, close };
    let mut handler = Handler(Include { methods: &methods }, Vec::new());
    let source = "#include \"outer.h\"\n#include \"x/../inner.h\"\nfloat4 main() : SV_Target { return value; }";
    let (code, messages) = compile(source, c"ps_4_0", (&raw mut handler).cast());
    assert!(code.is_ok(), "{messages}");
    assert_eq!(
        handler.1,
        [
            "0 outer.h ",
            "1 inner.h #include",
            "0 x/../inner.h ",
            "close",
            "close",
            "close"
        ]
    );
}

#[test]
fn text_blobs_count_their_final_nul() {
    let code = compile(SHADER, c"ps_5_0", null_mut()).0.unwrap();
    let listing =
        blob_from(|out| unsafe { D3DDisassemble(code.as_ptr(), code.len(), 0, null(), out) })
            .unwrap();
    assert!(
        CStr::from_bytes_with_nul(&listing)
            .unwrap()
            .to_str()
            .unwrap()
            .contains("ps_5_0")
    );
    let source = "#define A 7\nA";
    let text = blob_from(|out| unsafe {
        D3DPreprocess(
            source.as_ptr(),
            source.len(),
            null(),
            null(),
            null_mut(),
            out,
            None,
        )
    });
    assert!(
        CStr::from_bytes_with_nul(&text.unwrap())
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end()
            .ends_with('7')
    );
}

#[test]
fn macros_and_messages_keep_bytes_that_are_not_utf8() {
    let defines = [
        Macro {
            name: c"NAME".as_ptr(),
            value: c"\"caf\xe9\"".as_ptr(),
        },
        Macro {
            name: null(),
            value: null(),
        },
    ];
    let source = b"#pragma message(\"\x82\xa0\")\nstring label = NAME;";
    let mut messages = MaybeUninit::uninit();
    let effect = blob_from(|code| unsafe {
        let (size, defines, profile) = (source.len(), defines.as_ptr(), c"fx_5_0".as_ptr());
        D3DCompile(
            source.as_ptr(),
            size,
            null(),
            defines,
            null_mut(),
            null(),
            profile,
            0,
            0,
            code,
            Some(&mut messages),
        )
    });
    assert!(
        effect
            .unwrap()
            .windows(5)
            .any(|window| window == b"caf\xe9\0")
    );
    assert_eq!(take(messages).unwrap(), b"\x82\xa0\n\0");
}

#[test]
fn parts_are_set_read_and_stripped() {
    const PRIVATE: u32 = 10;
    let code = compile(SHADER, c"ps_5_0", null_mut()).0.unwrap();
    let part = |code: &[u8], part| {
        blob_from(|out| unsafe { D3DGetBlobPart(code.as_ptr(), code.len(), part, 0, out) })
    };
    assert_eq!(part(&code, PRIVATE), Err(FAIL));
    assert!(
        part(&code, 0)
            .unwrap()
            .windows(8)
            .any(|window| window == b"TEXCOORD")
    );
    let marked = blob_from(|out| unsafe {
        D3DSetBlobPart(
            code.as_ptr(),
            code.len(),
            PRIVATE,
            0,
            b"mine".as_ptr(),
            4,
            out,
        )
    });
    let marked = marked.unwrap();
    assert_eq!(part(&marked, PRIVATE).unwrap(), b"mine");
    assert_eq!(
        blob_from(|out| unsafe { D3DStripShader(marked.as_ptr(), marked.len(), 8, out) }).unwrap(),
        code
    );
    assert_eq!(part(&code[..40], 0), Err(INVALID_CALL));
}

#[test]
fn reflection_gives_used_flags_and_bindings() {
    let code = compile(SHADER, c"ps_5_0", null_mut()).0.unwrap();
    for (interface, space) in [(DIRECT3D_11, u32::MAX), (DIRECT3D_12, 0)] {
        let mut object = MaybeUninit::uninit();
        assert_eq!(
            unsafe {
                D3DReflect(
                    code.as_ptr(),
                    code.len(),
                    Some(&interface),
                    Some(&mut object),
                )
            },
            OK
        );
        let object = unsafe { object.assume_init() }.cast::<Shader>();
        let shader = unsafe { &*object };
        let variable = |name: &CStr| {
            let (variable, mut out) = (
                unsafe { (shader.methods.variable_named)(shader, name.as_ptr()) },
                MaybeUninit::uninit(),
            );
            ((variable.methods.describe)(variable, Some(&mut out)) == OK)
                .then(|| unsafe { out.assume_init() })
        };
        assert_eq!(
            variable(c"tint").map(|one| (one.flags, one.size)),
            Some((2, 16))
        );
        assert_eq!(
            variable(c"unread").map(|one| (one.flags, one.offset)),
            Some((0, 16))
        );
        assert!(variable(c"absent").is_none());

        let mut binding = [u64::MAX; 6];
        assert_eq!(
            unsafe {
                (shader.methods.binding_named)(
                    shader,
                    c"image".as_ptr(),
                    binding.as_mut_ptr().cast(),
                )
            },
            OK
        );
        let binding = unsafe { &*binding.as_ptr().cast::<reflect::BindingDescription>() };
        assert_eq!(
            (binding.register, binding.dimension, binding.space),
            (3, 4, space)
        );
        assert_eq!(unsafe { release(object) }, 0);
    }
}
