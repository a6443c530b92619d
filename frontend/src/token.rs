//! Tokens, and what the lexer, the preprocessor and the parser ask about their kinds.

use hlslc_common::Span;

use crate::symbols::Symbol;

macro_rules! kinds {
    (
        punctuation { $($punctuator:ident $spelling:literal)* }
        $($(#[$doc:meta])* $other:ident,)*
    ) => {
        /// What a token is. The order matters: punctuation, then the kinds without a spelling, then
        /// literals from `Integer` on, and words from `Identifier` on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($punctuator,)* $($(#[$doc])* $other,)* }

        const PUNCTUATION: &[&str] = &[$($spelling,)*];
    };
}

kinds! {
    punctuation {
        OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
        Comma "," Semicolon ";" Colon ":" Question "?" Dot "." Hash "#" Paste "##"
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%"
        Ampersand "&" Bar "|" Caret "^" Tilde "~" Bang "!"
        ShiftLeft "<<" ShiftRight ">>" AndAnd "&&" OrOr "||" Increment "++" Decrement "--"
        Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" EqualEqual "==" NotEqual "!="
        Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/="
        PercentAssign "%=" AmpersandAssign "&=" BarAssign "|=" CaretAssign "^="
        ShiftLeftAssign "<<=" ShiftRightAssign ">>="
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
    UnclosedString,
    /// A character that HLSL has no use for.
    Stray,
    /// As in FXC, a qualified name such as `Lights::shade` is one token.
    Identifier,
    Modifier,
    /// The name of a built-in object type.
    ObjectType,
    /// A keyword of C++ that HLSL has no use for.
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
    Enum,
    False,
    For,
    FxGroup,
    If,
    Interface,
    Matrix,
    Namespace,
    Null,
    Operator,
    PackOffset,
    Pass,
    Register,
    Return,
    Sizeof,
    StateBlock,
    StringType,
    Struct,
    Switch,
    Tbuffer,
    Technique,
    Technique10,
    Technique11,
    Template,
    True,
    Typedef,
    Typename,
    Unsigned,
    Using,
    Vector,
    Void,
    While,
}

impl Kind {
    /// The [`Self::precedence`] of `||`.
    pub const LOWEST_PRECEDENCE: u8 = 1;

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

    /// A keyword that FXC only reserves.
    pub fn is_keyword_of_dxc(self) -> bool {
        use Kind::*;
        matches!(self, Enum | Operator | Sizeof | Template | Typename | Using)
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
            OrOr => Self::LOWEST_PRECEDENCE,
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

    /// How it changes the depth of brackets: 1 if it opens any kind, and -1 if it closes one.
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

/// A token. Its spelling is in the [`Symbols`](crate::symbols::Symbols) of the compile.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// Whether blank space precedes it.
    pub after_space: bool,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    pub no_expand: bool,
    /// The spelling of whatever is not punctuation.
    pub symbol: Symbol,
    pub span: Span,
}
