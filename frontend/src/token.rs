//! Tokens, and the table that holds each distinct spelling once.

use std::hash::Hasher;

use hashbrown::HashTable;
use hlslc_common::Span;
use rustc_hash::FxHasher;

use crate::words::{self, Meaning};

macro_rules! kinds {
    (punctuation { $($mark:ident $spelling:literal)* } $($(#[$doc:meta])* $other:ident,)*) => {
        /// What a token is. Words come last, from `Identifier` on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($mark,)* $($(#[$doc])* $other,)* }

        const PUNCTUATION: &[&str] = &[$($spelling,)*];
    };
}

kinds! {
    punctuation {
        OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
        Comma "," Semicolon ";" Colon ":" Question "?" Dot "." Hash "#" Paste "##"
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Ampersand "&" Bar "|" Caret "^" Tilde "~" Bang "!"
        ShiftLeft "<<" ShiftRight ">>" AndAnd "&&" OrOr "||" Increment "++" Decrement "--"
        Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" EqualEqual "==" NotEqual "!="
        Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
        AmpersandAssign "&=" BarAssign "|=" CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>="
    }
    /// The end of the input, or of a directive's line.
    End,
    /// A `#` that starts a line.
    Directive,
    /// In a macro's body: the parameter numbered by the symbol.
    Parameter,
    /// Among pending tokens: the expansion of the macro named by the symbol ends here.
    MacroEnd,
    Integer,
    Float,
    Character,
    String,
    /// A string that its line does not close.
    OpenString,
    /// A character that HLSL has no use for.
    Stray,
    /// It may hold `::`, as in `Lights::shade`.
    Identifier,
    Modifier,
    /// The name of a built-in object type.
    ObjectType,
    Reserved,
    Asm,
    Break,
    Case,
    Cbuffer,
    Class,
    Compile,
    CompileShader,
    Continue,
    Decl,
    Default,
    Discard,
    Do,
    Else,
    False,
    For,
    FxGroup,
    If,
    Interface,
    Matrix,
    Namespace,
    Null,
    PackOffset,
    Pass,
    Register,
    Return,
    StateBlock,
    StringType,
    Struct,
    Switch,
    Tbuffer,
    Technique,
    Technique10,
    Technique11,
    True,
    Typedef,
    Unsigned,
    Vector,
    Void,
    While,
}

impl Kind {
    /// An identifier or a keyword: to the preprocessor they are alike.
    #[inline]
    pub fn is_word(self) -> bool {
        self >= Self::Identifier
    }

    /// `=`, or an operator and `=`.
    #[inline]
    pub fn is_assignment(self) -> bool {
        (Self::Assign..=Self::ShiftRightAssign).contains(&self)
    }

    /// How tightly a binary operator binds. 0 for any other token.
    #[inline]
    pub const fn precedence(self) -> u8 {
        use Kind::*;
        match self {
            OrOr => 1,
            AndAnd => 2,
            Bar => 3,
            Caret => 4,
            Ampersand => 5,
            EqualEqual | NotEqual => 6,
            Less | LessEqual | Greater | GreaterEqual => 7,
            ShiftLeft | ShiftRight => 8,
            Plus | Minus => 9,
            Star | Slash | Percent => 10,
            _ => 0,
        }
    }

    /// 1 for an opening bracket of any kind, and -1 for a closing one.
    #[inline]
    pub fn nesting(self) -> i32 {
        match self {
            Self::OpenParen | Self::OpenBracket | Self::OpenBrace => 1,
            Self::CloseParen | Self::CloseBracket | Self::CloseBrace => -1,
            _ => 0,
        }
    }

    /// The spelling, if this is punctuation.
    pub fn punctuation(self) -> Option<&'static str> {
        PUNCTUATION.get(self as usize).copied()
    }
}

/// An interned spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// Whether blank space precedes it.
    pub spaced: bool,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    pub inert: bool,
    /// The spelling of whatever is not punctuation.
    pub symbol: Symbol,
    pub span: Span,
}

impl Token {
    pub const END: Self = Self {
        kind: Kind::End,
        spaced: false,
        inert: false,
        symbol: Symbol(0),
        span: Span { line: 0, column: 0, file: 0 },
    };
}

#[derive(Debug)]
struct Entry {
    start: u32,
    length: u32,
    hash: u32,
    kind: Kind,
    meaning: Meaning,
}

/// The spellings of one compile.
#[derive(Debug)]
pub struct Symbols {
    text: String,
    entries: Vec<Entry>,
    table: HashTable<u32>,
}

#[inline]
fn hash_of(text: &str) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish() as u32
}

/// The table takes its buckets from the low bits and its tags from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Symbols {
    pub fn new() -> Self {
        Self {
            text: String::with_capacity(4096),
            entries: Vec::with_capacity(448),
            table: HashTable::with_capacity(448),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The symbol for `text`, and the kind of token that it makes if it is a word.
    #[inline]
    pub fn intern(&mut self, text: &str) -> (Symbol, Kind) {
        let hash = hash_of(text);
        match self.find(text, hash) {
            Some(symbol) => (symbol, self.entries[symbol.index()].kind),
            None => self.add(text, hash),
        }
    }

    /// The symbol for `text`, if the source has it.
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.find(text, hash_of(text))
    }

    #[inline]
    fn find(&self, text: &str, hash: u32) -> Option<Symbol> {
        let same = |&index: &u32| {
            let entry = &self.entries[index as usize];
            self.text.as_bytes()[entry.start as usize..][..entry.length as usize] == *text.as_bytes()
        };
        self.table.find(widen(hash), same).map(|&index| Symbol(index))
    }

    #[inline(never)]
    fn add(&mut self, text: &str, hash: u32) -> (Symbol, Kind) {
        let (kind, meaning) = words::classify(text);
        let index = self.entries.len() as u32;
        self.entries.push(Entry { start: self.text.len() as u32, length: text.len() as u32, hash, kind, meaning });
        self.text.push_str(text);
        self.table.insert_unique(widen(hash), index, |&index| widen(self.entries[index as usize].hash));
        (Symbol(index), kind)
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        let entry = &self.entries[symbol.index()];
        &self.text[entry.start as usize..][..entry.length as usize]
    }

    /// What a word means where no declaration hides it.
    #[inline]
    pub fn meaning(&self, symbol: Symbol) -> Meaning {
        self.entries[symbol.index()].meaning
    }

    pub fn spelling(&self, token: Token) -> &str {
        match token.kind {
            Kind::End => "",
            Kind::Directive => "#",
            kind => kind.punctuation().unwrap_or_else(|| self.text(token.symbol)),
        }
    }

    /// How a message names a token.
    pub fn describe(&self, token: Token) -> String {
        if token.kind == Kind::End { "the end".into() } else { format!("'{}'", self.spelling(token)) }
    }
}
