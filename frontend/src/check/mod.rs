//! Semantic analysis. The parser calls it for each construct as soon as that is read, and it adds
//! typed nodes to the module. There is no untyped syntax tree.
//!
//! An expression with an error is reported once and becomes [`INVALID`], and a type becomes
//! [`TypeId::ERROR`](hlslc_hir::TypeId::ERROR). Every operation takes those without a further
//! message.
//!
//! # Parts
//! Each part owns its state, and changes no other part's.
//!
//! | Part | Owns |
//! |---|---|
//! | [`Builder`] | The module, and the function or initialiser that nodes are made for |
//! | [`types::TypeTable`], in the builder | What is known about each struct |
//! | [`constants::Constants`], in the builder | The exact value and the bits of each constant |
//! | [`report::Reporter`], in the builder | The diagnostics, and whether a limit has been passed |
//! | [`Scopes`] | What each name refers to |
//! | [`Overloads`] | Which functions share a name |
//! | [`Receivers`] | The objects on which methods are called |
//! | [`Globals`] | The order of uniforms, and what can be checked only at the end |
//!
//! The rules of the language have no state of their own, and are given the parts that they need.
//! Those in [`expr`], [`builtin`] and [`statement`] get only the builder, so they cannot depend on
//! names. Those for calls and declarations get a view of several parts from the [`Checker`].

pub mod addresses;
pub mod advice;
mod builder;
mod builtin;
mod calls;
mod constants;
pub mod declare;
pub mod effect;
pub mod expr;
pub mod flow;
mod heaps;
pub mod names;
mod options;
mod overloads;
pub mod predefined;
mod receivers;
mod report;
mod scopes;
pub mod statement;
pub mod types;
mod vulkan;

use hlslc_common::{Diagnostics, Reported};
use hlslc_hir::{ExprId, Module};
use smallvec::SmallVec;

pub use self::builder::{Builder, INVALID};
pub use self::builtin::{RawAccess, raw_access};
use self::calls::Calls;
pub use self::constants::Number;
use self::declare::{Functions, Globals, Structs, Variables};
pub use self::options::{CheckOptions, Model};
pub use self::overloads::Overload;
use self::overloads::Overloads;
use self::receivers::Receivers;
pub use self::report::Budget;
pub use self::scopes::{ArgumentsId, Binding, Context, Scopes, TemplateId};
use crate::symbols::Symbols;

/// The arguments of a call or a constructor.
pub type Arguments = SmallVec<[ExprId; 8]>;

/// All parts of the checker, for one source.
pub struct Checker<'a> {
    pub builder: Builder<'a>,
    pub scopes: Scopes<'a>,
    pub overloads: Overloads<'a>,
    receivers: Receivers,
    globals: Globals,
}

impl<'a> Checker<'a> {
    /// `tokens` is the length of the source, which predicts the sizes of the tables.
    pub fn new(
        symbols: &'a Symbols,
        tokens: usize,
        options: CheckOptions,
        diagnostics: &'a mut Diagnostics,
        budget: &'a Budget,
    ) -> Self {
        Self {
            builder: Builder::new(tokens, options, diagnostics, budget),
            scopes: Scopes::new(symbols, tokens, options.dialect, budget),
            overloads: Overloads::new(tokens, budget),
            receivers: Receivers::default(),
            globals: Globals::default(),
        }
    }

    #[inline]
    pub fn variables(&mut self) -> Variables<'_, 'a> {
        Variables {
            builder: &mut self.builder,
            scopes: &mut self.scopes,
            globals: &mut self.globals,
        }
    }

    #[inline]
    pub fn structs(&mut self) -> Structs<'_, 'a> {
        Structs {
            builder: &mut self.builder,
            scopes: &mut self.scopes,
        }
    }

    #[inline]
    pub fn functions(&mut self) -> Functions<'_, 'a> {
        Functions {
            builder: &mut self.builder,
            scopes: &mut self.scopes,
            overloads: &mut self.overloads,
        }
    }

    #[inline]
    pub fn calls(&mut self) -> Calls<'_, 'a> {
        Calls {
            builder: &mut self.builder,
            scopes: &self.scopes,
            overloads: &self.overloads,
            receivers: &mut self.receivers,
        }
    }

    /// Applies the rules that need the whole source, and gives the module if it has no errors.
    pub fn finish(self) -> Result<Module, Reported> {
        let mut builder = self.builder;
        builder.report.check()?;
        vulkan::check_attributes(&mut builder);
        self.receivers.propagate_writes(&mut builder);
        calls::demote_unassigned_uav_parameters(&mut builder);
        self.globals.finish(&mut builder);
        builder.finish()
    }
}
