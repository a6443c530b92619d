//! Tokens.

use hlslc_common::Span;

use crate::symbols::Symbol;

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

    /// A word or a literal.
    #[inline]
    pub fn has_symbol(self) -> bool {
        self >= Self::Integer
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
        span: Span {
            line: 0,
            column: 0,
            file: 0,
        },
    };
}
