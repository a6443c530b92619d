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
    let symbols = &source.symbols;
    let is_open = |symbol| {
        let text = symbols.text(symbol);
        text.starts_with("::") || text.ends_with("::template") || text.ends_with("::operator")
    };
    // The position of the next token that may be joined to a neighbour.
    let next_from = |start: usize| {
        let may_join = |(at, token): (usize, &Token)| match token.kind {
            Kind::Dot => tokens[start + at + 1].kind == Kind::Template,
            Kind::Operator => true,
            Kind::Identifier => {
                matches!(symbols.meaning(token.symbol), Meaning::Qualified) && is_open(token.symbol)
            }
            _ => false,
        };
        Some(start + tokens[start..].iter().enumerate().position(may_join)?)
    };
    let mut next = Some(next_from(0)?);
    let mut joined = Joined {
        tokens: Vec::with_capacity(tokens.len()),
        symbols: symbols.clone(),
        pragmas: Vec::with_capacity(source.pragmas.len()),
    };
    let mut pragmas = source.pragmas.iter().cloned().peekable();
    let mut at = 0;
    loop {
        let end = next.unwrap_or(tokens.len());
        while let Some(mut pragma) = pragmas.next_if(|it| it.position <= end) {
            pragma.position = joined.tokens.len() + pragma.position.saturating_sub(at);
            joined.pragmas.push(pragma);
        }
        joined.tokens.extend_from_slice(&tokens[at..end]);
        if next.is_none() {
            return Some(joined);
        }
        at = end + joined.push_name(&tokens[end..]);
        next = next_from(at);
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
