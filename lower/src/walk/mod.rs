//! The recursion over HIR.
//!
//! Expressions, statements and inlined calls nest in one another, so one [`Lowerer`] walks them
//! all. It decides the order of evaluation, and where each variable lives. All else it hands to
//! the parts that it holds, which never call back.
//!
//! The functions that recurse are kept small, and their larger steps are `#[inline(never)]`. That
//! bounds the stack that each level of nesting in the source can take.

mod arguments;
mod builtin;
mod call;
mod dead_stores;
mod dispatch;
mod early_return;
mod entry;
mod expression;
mod function;
mod library;
mod place;
mod scopes;
mod stages;
mod statement;
mod variables;

use hlslc_common::Flags;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::ResourceFlags;
use hlslc_hir::Module;
use hlslc_vsir::{Message, MessageId, Program};

pub(crate) use self::entry::{lower_expression, lower_shader};
use self::function::Frame;
pub(crate) use self::library::lower_library_function;
use self::scopes::Scopes;
use crate::Result;
use crate::context::Context;
use crate::debug::Describer;
use crate::emit::Emitter;
use crate::footprint::Footprints;
use crate::functions::Functions;
use crate::linkage::ClassLinkage;
use crate::storage::{Memory, Storage};
use crate::uniforms::Uniforms;
use crate::varyings::Varyings;

struct Lowerer<'a> {
    cx: &'a Context<'a>,
    module: &'a Module,

    // The walk's own state.
    scopes: Scopes,
    frame: Frame<'a>,
    footprints: Footprints<'a>,

    // The parts, which between them make the program.
    code: Emitter<'a>,
    functions: Functions,
    uniforms: Uniforms<'a>,
    varyings: Varyings<'a>,
    memory: Memory,
    linkage: Option<ClassLinkage>,
    messages: Arena<Message, MessageId>,
    /// Present if debug data is wanted.
    debug: Option<Box<Describer<'a>>>,
}

impl<'a> Lowerer<'a> {
    fn new(cx: &'a Context<'a>, uniforms: Uniforms<'a>, varyings: Varyings<'a>) -> Self {
        let has_debug_data = cx.settings.flags.contains(Flags::DEBUG);
        Self {
            cx,
            module: cx.module,
            scopes: Scopes::new(cx.module),
            frame: Frame::default(),
            footprints: Footprints::new(cx.module),
            code: Emitter::new(cx),
            functions: Functions::default(),
            uniforms,
            varyings,
            memory: Memory::default(),
            linkage: None,
            messages: Arena::new(),
            debug: has_debug_data.then(|| Box::new(Describer::new(cx))),
        }
    }

    #[inline]
    fn storage(&mut self) -> Storage<'_, 'a> {
        Storage {
            code: &mut self.code,
            uniforms: &mut self.uniforms,
            memory: &mut self.memory,
            varyings: &self.varyings,
        }
    }

    /// Lowers the callees that are waiting, and puts the program together. The caller says which of
    /// its functions the pipeline starts.
    fn finish(mut self) -> Result<Program> {
        self.uniforms.declare_preset_constants()?;
        self.lower_callees()?;
        self.functions.check_for_recursion(self.cx)?;
        self.code.check_jump_arguments()?;

        let settings = self.cx.settings;
        let mut program = Program::new(settings.profile, settings.flags);
        self.varyings.finish(&mut program);
        program.functions = self.functions.into_bodies();
        program.resources = self.uniforms.into_resources();
        // An address may point into any buffer.
        let mut resources = program.resources.iter();
        if resources.any(|(_, it)| it.flags.contains(ResourceFlags::ADDRESSED)) {
            program.flags |= Flags::RESOURCES_MAY_ALIAS;
        }
        program.debug = (self.debug).map(|it| Box::new(it.finish(&mut self.memory)));
        program.variables = self.memory.into_variables();
        program.linkage = self.linkage.map(ClassLinkage::into_linkage);
        program.messages = self.messages;
        program.files = self.cx.files();
        Ok(program)
    }
}
