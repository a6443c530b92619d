//! What goes to the preprocessor: a source, its macros and its include handler.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::io;
use std::ptr;
use std::sync::Arc;

use hlslc::{FileIncludes, IncludeKind, Includes, NoIncludes, Output, Source, SourceFile};

use super::{Failure, INVALID_CALL, OK, Status};
use crate::abi::callback;
use crate::ffi::{self, Define, Macro, Memory, Text, UNNAMED, items, items_until};
use crate::includes::{CallerIncludes, Handler};

/// A `const D3D_SHADER_MACRO *`: null, or a list that ends with a null name.
#[repr(transparent)]
pub struct Macros(*const Macro);

impl Macros {
    fn read(&self) -> Vec<Define<'_>> {
        // SAFETY: Only C makes this type, and the header asks for such a list.
        let macros = unsafe { items_until(self.0, |define| define.name.as_c_str().is_none()) };
        macros.iter().filter_map(Macro::read).collect()
    }
}

/// An `ID3DInclude *`: null, `D3D_COMPILE_STANDARD_FILE_INCLUDE`, or an object.
#[repr(transparent)]
pub struct Include(*mut IncludeObject);

/// The address of `D3D_COMPILE_STANDARD_FILE_INCLUDE`.
const STANDARD_INCLUDE: usize = 1;

#[repr(C)]
struct IncludeObject {
    methods: &'static IncludeMethods,
}

#[repr(C)]
struct IncludeMethods {
    open: callback!(
        fn(
            this: *mut IncludeObject,
            is_system: u32,
            name: *const c_char,
            parent: *const u8,
            data: &mut *const u8,
            size: &mut u32,
        ) -> Status
    ),
    close: callback!(fn(this: *mut IncludeObject, data: *const u8) -> Status),
}

/// An [`Include`] that is known to be an object.
struct ObjectHandler(*mut IncludeObject);

impl Handler for ObjectHandler {
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory> {
        let is_system = u32::from(kind == IncludeKind::System);
        let mut data = ptr::null();
        let mut size = 0;
        // SAFETY: The object lasts through the export's call. If `Open` succeeds, it gives `size`
        // bytes that last until `Close`, and `close` consumes the `Memory`.
        unsafe {
            let open = (*self.0).methods.open;
            let status = open(
                self.0,
                is_system,
                name.as_ptr(),
                parent,
                &mut data,
                &mut size,
            );
            (status >= OK).then(|| Memory::new(data, size as usize))
        }
    }

    fn close(&mut self, memory: Memory) {
        // SAFETY: The object lasts through the export's call, and `Open` gave this pointer.
        unsafe { ((*self.0).methods.close)(self.0, memory.data()) };
    }
}

/// The standard handler looks beside the main file and then in the current folder. Unlike the
/// command, it does not look beside the file that holds the directive.
struct StandardIncludes<'a> {
    files: FileIncludes,
    main_file: &'a str,
}

impl Includes for StandardIncludes<'_> {
    fn open(&mut self, name: &str, kind: IncludeKind, _: &str) -> io::Result<Arc<SourceFile>> {
        self.files.open(name, kind, self.main_file)
    }
}

/// The language of a source, which decides what the preprocessor must not see.
#[derive(Clone, Copy)]
pub(super) enum Language {
    Hlsl,
    Assembly,
}

impl Language {
    /// A source ends at its first NUL. In assembly, `;` starts a comment.
    fn visible_text(self, text: &str) -> Cow<'_, str> {
        let text = text.split('\0').next().unwrap_or_default();
        match self {
            Self::Hlsl => text.into(),
            Self::Assembly => without_semicolon_comments(text).into(),
        }
    }
}

/// Turns each `;` that starts a comment into `//`.
fn without_semicolon_comments(mut text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    while let Some(start) = text.find([';', '/', '"']) {
        let (code, rest) = text.split_at(start);
        result.push_str(code);
        let through = |end: &str, from: usize| {
            let found = rest[from..].find(end);
            found.map_or(rest.len(), |found| from + found + end.len())
        };
        let length = match rest.as_bytes() {
            [b';', ..] => {
                result.push_str("//");
                through("\n", 1)
            }
            [b'/', b'/', ..] => through("\n", 2),
            [b'/', b'*', ..] => through("*/", 2),
            [b'"', ..] => through("\"", 1),
            _ => 1,
        };
        result.push_str(&rest[..length]);
        text = &rest[length..];
    }
    result + text
}

/// Gives of each included file what its language lets the preprocessor see.
struct VisibleIncludes<'a> {
    inner: &'a mut dyn Includes,
    language: Language,
}

impl VisibleIncludes<'_> {
    fn visible(&self, file: Arc<SourceFile>) -> Arc<SourceFile> {
        let text = self.language.visible_text(file.text());
        if text == file.text() {
            return file;
        }
        Arc::new(SourceFile::new(file.name(), &SourceFile::bytes_of(&text)))
    }
}

impl Includes for VisibleIncludes<'_> {
    fn open(&mut self, name: &str, kind: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        let file = self.inner.open(name, kind, parent)?;
        Ok(self.visible(file))
    }

    fn open_nested(
        &mut self,
        name: &str,
        kind: IncludeKind,
        parent: &str,
        depth: usize,
    ) -> io::Result<Arc<SourceFile>> {
        let file = self.inner.open_nested(name, kind, parent, depth)?;
        Ok(self.visible(file))
    }
}

/// The arguments that every function of the preprocessor takes.
pub(super) struct Input<'a> {
    /// `None` if the pointer is null although the size is not 0.
    bytes: Option<&'a [u8]>,
    name: Cow<'a, str>,
    pub defines: Vec<Define<'a>>,
    include: Include,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8], name: Cow<'a, str>, macros: &'a Macros, include: Include) -> Self {
        Self {
            bytes: Some(bytes),
            name,
            defines: macros.read(),
            include,
        }
    }

    /// # Safety
    /// `source` is null, or leads to `size` bytes that last for `'a`.
    pub unsafe fn from_memory(
        source: *const u8,
        size: usize,
        name: &'a Text,
        macros: &'a Macros,
        include: Include,
    ) -> Self {
        // SAFETY: This is the function's contract.
        let bytes = unsafe { items(source, size) };
        Self {
            bytes: (bytes.len() == size).then_some(bytes),
            ..Self::new(
                bytes,
                name.read().unwrap_or(UNNAMED.into()),
                macros,
                include,
            )
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calls `work` with the source and its includes, and then closes what is still open.
    pub fn read(
        &self,
        language: Language,
        work: impl FnOnce(Source<'_>, &mut dyn Includes) -> Result<Output, hlslc::Error>,
    ) -> Result<Output, Failure> {
        let mut bytes = self.bytes.ok_or(INVALID_CALL)?;
        // A NUL is a character, not a byte, so the text is decoded first. Most sources need neither.
        let visible;
        if matches!(language, Language::Assembly) || bytes.contains(&0) {
            let file = SourceFile::new(&self.name, bytes);
            visible = SourceFile::bytes_of(&language.visible_text(file.text())).into_owned();
            bytes = &visible;
        }
        let inner: &mut dyn Includes = match self.include.0.addr() {
            0 => &mut NoIncludes,
            STANDARD_INCLUDE => &mut StandardIncludes {
                files: FileIncludes::new(),
                main_file: &self.name,
            },
            _ => &mut CallerIncludes::new(ObjectHandler(self.include.0)),
        };
        let mut includes = VisibleIncludes { inner, language };
        Ok(work(Source::new(&self.name, bytes), &mut includes)?)
    }

    pub fn preprocess(&self, language: Language) -> Result<Output, Failure> {
        self.read(language, |source, includes| {
            ffi::preprocess(source, &self.defines, includes)
        })
    }
}
