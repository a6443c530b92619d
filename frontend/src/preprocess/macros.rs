//! The table of macros.

use std::ops::Range;

use hlslc_common::Span;
use rustc_hash::FxHashMap;

use crate::limits;
use crate::symbols::Symbol;
use crate::token::Token;

/// The table grows by this many entries more than it has to, since new symbols follow.
const SPARE_ENTRIES: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MacroKind {
    #[default]
    Undefined,
    /// `#define NAME body`
    Object,
    /// `#define NAME(parameters) body`
    Function,
    /// `__LINE__`
    Line,
    /// `__FILE__`
    File,
    /// `__BASE_FILE__`
    BaseFile,
    /// `__COUNTER__`
    Counter,
    /// `__INCLUDE_LEVEL__`
    IncludeLevel,
    /// `_Pragma`
    Pragma,
    /// `__has_include`
    HasInclude,
    /// `__has_feature` and its kin.
    HasFeature,
}

#[derive(Clone, Copy, Default)]
pub struct Macro {
    pub kind: MacroKind,
    /// Its body is among the pending tokens.
    pub is_expanding: bool,
    /// FXC never expands a macro whose body names it.
    pub names_itself: bool,
    /// Its body has `#` or `##`.
    pub has_operators: bool,
    /// Its last parameter takes all further arguments.
    pub is_variadic: bool,
    pub parameters: u32,
    /// Its position in [`Macros::places`].
    place: u32,
    body_start: u32,
    body_end: u32,
}

impl Macro {
    /// The positions of the body's tokens, for [`Macros::body_tokens`].
    #[inline]
    pub fn body(self) -> Range<usize> {
        self.body_start as usize..self.body_end as usize
    }
}

pub struct Macros {
    /// By symbol. It is only as long as the last macro needs.
    definitions: Vec<Macro>,
    /// The bodies of all definitions, those that have been replaced included.
    bodies: Vec<Token>,
    /// Where each definition stands. The first is nowhere.
    places: Vec<Span>,
    /// What `#pragma push_macro` has set aside, by name.
    saved: FxHashMap<Symbol, Vec<Macro>>,
}

impl Macros {
    pub fn new() -> Self {
        Self {
            definitions: Vec::new(),
            bodies: Vec::with_capacity(256),
            places: vec![Span::default()],
            saved: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn get(&self, name: Symbol) -> Macro {
        self.definitions
            .get(name.index())
            .copied()
            .unwrap_or_default()
    }

    /// Whether `token` is the name of a macro.
    #[inline]
    pub fn is_named_by(&self, token: Token) -> bool {
        let is_macro = |entry: &Macro| entry.kind != MacroKind::Undefined;
        token.kind.is_word()
            && self
                .definitions
                .get(token.symbol.index())
                .is_some_and(is_macro)
    }

    /// Whether `name` is a macro, and not a built-in one such as `__LINE__`.
    pub fn has_body(&self, name: Symbol) -> bool {
        matches!(self.get(name).kind, MacroKind::Object | MacroKind::Function)
    }

    /// The tokens of all bodies.
    #[inline]
    pub fn body_tokens(&self) -> &[Token] {
        &self.bodies
    }

    /// A definition with an empty body, to which [`Self::append`] adds.
    pub fn begin(&self, kind: MacroKind, parameters: usize) -> Macro {
        Macro {
            kind,
            parameters: parameters as u32,
            body_start: self.bodies.len() as u32,
            body_end: self.bodies.len() as u32,
            ..Macro::default()
        }
    }

    /// Notes where `definition` stands.
    pub fn place(&mut self, definition: &mut Macro, span: Span) {
        definition.place = self.places.len() as u32;
        self.places.push(span);
    }

    /// Nowhere if an option or the compiler defines it.
    #[inline]
    pub fn place_of(&self, definition: Macro) -> Span {
        self.places[definition.place as usize]
    }

    /// Adds a token to the definition that was begun last. Past the limit, which the caller checks
    /// afterwards, it is dropped.
    #[inline]
    pub fn append(&mut self, definition: &mut Macro, token: Token) {
        if self.bodies.len() <= limits::DEFINED_TOKENS.max {
            self.bodies.push(token);
            definition.body_end += 1;
        }
    }

    /// Whether `name` is defined already, with other parameters or another body than `new`.
    pub fn conflicts(&self, name: Symbol, new: Macro) -> bool {
        let old = self.get(name);
        let spellings = |definition: Macro| {
            let body = self.bodies[definition.body()].iter();
            body.map(|token| (token.kind, token.symbol))
        };
        self.has_body(name)
            && (old.parameters != new.parameters || !spellings(old).eq(spellings(new)))
    }

    pub fn define(&mut self, name: Symbol, definition: Macro) {
        if self.definitions.len() <= name.index() {
            self.definitions
                .resize(name.index() + SPARE_ENTRIES, Macro::default());
        }
        self.definitions[name.index()] = definition;
    }

    pub fn define_builtin(&mut self, name: Symbol, kind: MacroKind) {
        self.define(name, self.begin(kind, 0));
    }

    pub fn undefine(&mut self, name: Symbol) {
        self.define(name, Macro::default());
    }

    /// `#pragma push_macro`
    pub fn save(&mut self, name: Symbol) {
        let definition = Macro {
            is_expanding: false,
            ..self.get(name)
        };
        self.saved.entry(name).or_default().push(definition);
    }

    /// `#pragma pop_macro`
    pub fn restore(&mut self, name: Symbol) {
        if let Some(definition) = self.saved.get_mut(&name).and_then(Vec::pop) {
            self.define(name, definition);
        }
    }

    #[inline]
    pub fn begin_expansion(&mut self, name: Symbol) {
        self.definitions[name.index()].is_expanding = true;
    }

    #[inline]
    pub fn end_expansion(&mut self, name: Symbol) {
        self.definitions[name.index()].is_expanding = false;
    }
}
