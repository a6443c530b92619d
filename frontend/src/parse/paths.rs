//! Joins the tokens of one name, in DXC's dialect.
//!
//! To the parser a qualified name is one token, up to any template arguments. C++ allows keywords
//! inside one, so this step makes `T::get` of `T::template get`, and `operator+` of `operator +`.
//! An overloaded operator is then a method like any other. What follows template arguments, as in
//! `Pair<int>::First`, is a name that starts with `::`.

use crate::preprocess::{PragmaAt, Tokens};
use crate::symbols::Symbols;
use crate::token::{Kind, Token};
use crate::words::Meaning;

/// The most bytes of a name that more tokens are joined to. It keeps the work linear.
const LONGEST_NAME: usize = 4096;

/// A source whose names are joined.
pub(super) struct Joined {
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    pub pragmas: Vec<PragmaAt>,
}

/// The source with its names joined, or `None` if it has nothing to join.
pub(super) fn join(source: &Tokens) -> Option<Joined> {
    let tokens = &source.tokens;
    let first = (0..tokens.len()).find(|&at| may_join(&source.symbols, &tokens[at..]))?;
    let mut joined = Joined {
        tokens: Vec::with_capacity(tokens.len()),
        symbols: source.symbols.clone(),
        pragmas: source.pragmas.clone(),
    };
    joined.tokens.extend_from_slice(&tokens[..first]);
    let mut pragma = (source.pragmas).partition_point(|pragma| pragma.position < first);
    let mut at = first;
    while at < tokens.len() {
        while (source.pragmas.get(pragma)).is_some_and(|next| next.position <= at) {
            joined.pragmas[pragma].position = joined.tokens.len();
            pragma += 1;
        }
        if may_join(&joined.symbols, &tokens[at..]) {
            at += joined.push_name(&tokens[at..]);
        } else {
            joined.tokens.push(tokens[at]);
            at += 1;
        }
    }
    Some(joined)
}

/// Whether the first of `tokens` may be joined to a neighbour.
#[inline]
fn may_join(symbols: &Symbols, tokens: &[Token]) -> bool {
    let first = tokens[0];
    match first.kind {
        Kind::Dot => tokens[1].kind == Kind::Template,
        Kind::Operator => true,
        Kind::Identifier if matches!(symbols.meaning(first.symbol), Meaning::Qualified) => {
            let text = symbols.text(first.symbol);
            text.starts_with("::") || text.ends_with("::template") || text.ends_with("::operator")
        }
        _ => false,
    }
}

/// The number of tokens of the operator that `tokens` start with.
fn operator_length(tokens: &[Token]) -> usize {
    use Kind::*;
    match tokens[0].kind {
        OpenParen | OpenBracket if tokens[1].kind.nesting() < 0 => 2,
        Comma | Tilde | Bang | Increment | Decrement => 1,
        kind => usize::from(kind.precedence() > 0 || kind.is_assignment()),
    }
}

impl Joined {
    /// Adds the name that `tokens` start with, and gives the number of tokens that it took.
    fn push_name(&mut self, tokens: &[Token]) -> usize {
        let mut first = tokens[0];
        if first.kind == Kind::Dot {
            self.tokens.push(first);
            return 2;
        }
        let mut text = self.symbols.spelling(first).to_owned();
        let mut length = 1;
        if text.ends_with("::template") && tokens[length].kind.is_word() {
            text.truncate(text.len() - "template".len());
            text.push_str(self.symbols.spelling(tokens[length]));
            length += 1;
        }
        if text == "operator" || text.ends_with("::operator") {
            let operator = &tokens[length..][..operator_length(&tokens[length..])];
            text.extend(operator.iter().map(|&token| self.symbols.spelling(token)));
            length += operator.len();
        }
        if text.starts_with("::")
            && let Some(qualifier) = self.pop_qualifier()
        {
            text.insert_str(0, self.symbols.text(qualifier.symbol));
            first = qualifier;
        }
        let (symbol, kind) = self.symbols.intern_part(&text, 0..text.len());
        self.tokens.push(Token {
            kind,
            symbol,
            ..first
        });
        length
    }

    /// Takes back the last token if it can name a namespace or a struct.
    fn pop_qualifier(&mut self) -> Option<Token> {
        self.tokens.pop_if(|last| {
            last.kind == Kind::Identifier
                && !matches!(
                    self.symbols.meaning(last.symbol),
                    Meaning::Type(_) | Meaning::SizedType(_)
                )
                && self.symbols.text(last.symbol).len() < LONGEST_NAME
        })
    }
}
