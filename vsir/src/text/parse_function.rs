//! The parser: a function's blocks and instructions.

use hlslc_common::Span;
use hlslc_common::arithmetic::{Alu, TRUE};
use rustc_hash::FxHashMap;

use super::LANE_NAMES;
use super::fields::{Field, parse_flags};
use super::parse::{Line, ParseError, Scope};
use super::tokens::{Parsed, Tokens, integer, unexpected};
use crate::verify::Site;
use crate::verify::operands::runs;
use crate::*;

/// More operands than any instruction has.
const MAX_OPERANDS: usize = 32;

/// The operations that have no payload, apart from arithmetic.
const PLAIN_OPS: &[Op] = &[
    Op::Undef,
    Op::Abort,
    Op::Dot,
    Op::SinCos,
    Op::DivRem,
    Op::Size,
    Op::BufferSize,
    Op::SampleCount,
    Op::SamplePosition,
    Op::Residency,
    Op::IsMapped,
    Op::StoreBuffer,
    Op::LoadTexel,
    Op::StoreTexel,
    Op::IncrementCounter,
    Op::DecrementCounter,
    Op::Discard,
];

/// The line of each instruction, and of each block's end.
#[derive(Default)]
pub(super) struct Lines {
    head: usize,
    insts: Vec<usize>,
    ends: Vec<usize>,
}

impl Lines {
    pub fn of(&self, site: Site) -> usize {
        let line = site.inst.map_or(self.ends.get(site.block.index()), |inst| {
            self.insts.get(inst.index())
        });
        line.copied().unwrap_or(self.head)
    }
}

struct Parser<'a, 's> {
    scope: &'s Scope<'a>,
    function: Function,
    blocks: FxHashMap<&'a str, BlockId>,
    values: FxHashMap<&'a str, InstId>,
    constants: FxHashMap<(Type, u32), InstId>,
    /// The block that has a label and no end yet.
    open: Option<BlockId>,
}

fn is_label(mut tokens: Tokens<'_>) -> bool {
    let mut last = tokens.take();
    while !tokens.is_empty() {
        last = tokens.take();
    }
    last == ":"
}

/// Reads a `function` line and those under it.
pub(super) fn parse_function<'a>(
    section: &[Line<'a>],
    scope: &Scope<'a>,
) -> Result<(Function, Lines), ParseError> {
    let (blocks, values, constants) = Default::default();
    let mut parser = Parser {
        scope,
        function: Function::default(),
        blocks,
        values,
        constants,
        open: None,
    };
    section[0].read(|tokens| parser.head(tokens))?;
    for (index, line) in section[1..]
        .iter()
        .filter(|line| is_label(line.tokens))
        .enumerate()
    {
        if parser
            .blocks
            .insert(line.tokens.peek(), BlockId::new(index))
            .is_some()
        {
            return Err(ParseError {
                line: line.number,
                message: "two blocks have this label".to_owned(),
            });
        }
    }
    let mut lines = Lines {
        head: section[0].number,
        ..Lines::default()
    };
    for line in &section[1..] {
        line.read(|tokens| {
            if is_label(*tokens) {
                parser.label(tokens)
            } else {
                parser.statement(tokens)
            }
        })?;
        lines.insts.resize(parser.function.insts.len(), line.number);
        lines.ends.resize(
            parser.function.blocks.len() - usize::from(parser.open.is_some()),
            line.number,
        );
    }
    if parser.open.is_some() {
        return Err(ParseError {
            line: section[section.len() - 1].number,
            message: "the block has no end".to_owned(),
        });
    }
    if !parser.function.allocations.is_empty() {
        let count = parser.function.value_count();
        parser.function.allocations.resize(count, Allocation::None);
    }
    Ok((parser.function, lines))
}

impl<'a> Parser<'a, '_> {
    fn head(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        tokens.expect("function")?;
        self.function.name = tokens.take().trim_start_matches('@').into();
        while let Some(key) = tokens.key() {
            match key {
                "name" => self.function.name = Field::parse(tokens)?,
                "results" => self.function.results = Field::parse(tokens)?,
                "temps" => self.function.temps = Field::parse(tokens)?,
                _ => return Err(unexpected(key, "name=, results= or temps=")),
            }
        }
        Ok(())
    }

    fn label(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        if self.open.is_some() {
            return Err("the block before this one has no end".to_owned());
        }
        tokens.take();
        let mut params = Vec::new();
        if tokens.peek() == "(" {
            tokens.between(["(", ")"], |tokens| {
                let (name, ty, lanes) = result(tokens)?;
                let param = self
                    .function
                    .add(Inst::new(Op::Param, ty, lanes, Span::default()), &[]);
                params.push(param);
                self.properties(tokens, param)?;
                self.define(name, param)
            })?;
        }
        self.open = Some(self.function.blocks.alloc(Block {
            params,
            ..Block::default()
        }));
        tokens.expect(":")
    }

    fn define(&mut self, name: &'a str, id: InstId) -> Parsed<()> {
        self.values
            .insert(name, id)
            .map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        let outside = || "this stands outside any block".to_owned();
        if let Some(mut end) = self.end(tokens)? {
            let block = &mut self.function[self.open.take().ok_or_else(outside)?];
            while let Some(key) = tokens.key() {
                match (key, &mut end) {
                    ("span", _) => block.span = Field::parse(tokens)?,
                    (
                        "hint",
                        Terminator::If { hint, .. }
                        | Terminator::Loop { hint, .. }
                        | Terminator::Switch { hint, .. },
                    ) => {
                        *hint = Field::parse(tokens)?;
                    }
                    _ => return Err(unexpected(key, "hint= or span=")),
                }
            }
            block.terminator = end;
            return Ok(());
        }
        let id = self.inst(tokens)?;
        if !self.function.is_leaf(id) {
            self.function[self.open.ok_or_else(outside)?].insts.push(id);
        }
        Ok(())
    }

    fn inst(&mut self, tokens: &mut Tokens<'a>) -> Parsed<InstId> {
        let (name, ty, lanes) = if tokens.peek().starts_with('%') {
            result(tokens)?
        } else {
            ("", Type::Int, 0)
        };
        if lanes > 0 {
            tokens.expect("=")?;
        }
        let op = self.op(tokens)?;
        let runs = runs(op).unwrap_or(&[]);
        let mut args = Vec::new();
        while !tokens.is_empty() {
            if let Some(key) = { *tokens }.key() {
                let Some(position) = runs.iter().position(|run| run.label == key) else {
                    break;
                };
                let start = runs[..position].iter().map(|run| run.len).sum();
                if args.len() > start {
                    return Err(format!("too many operands stand before `{key}`"));
                }
                args.resize(start, Value::NONE);
                tokens.key();
            }
            self.operand(tokens, &mut args)?;
        }
        if args.len() > MAX_OPERANDS {
            return Err("too many operands".to_owned());
        }
        args.resize(
            args.len().max(runs.iter().map(|run| run.len).sum()),
            Value::NONE,
        );
        let id = self
            .function
            .add(Inst::new(op, ty, lanes, Span::default()), &args);
        self.properties(tokens, id)?;
        if lanes > 0 {
            self.define(name, id)?;
        }
        Ok(id)
    }

    fn op(&self, tokens: &mut Tokens<'a>) -> Parsed<Op> {
        let element = |tokens: &mut Tokens<'a>| {
            self.scope
                .find("element", tokens.take())
                .map(ElementId::new)
        };
        let resource = |tokens: &mut Tokens<'a>| {
            self.scope
                .find("resource", tokens.take())
                .map(ResourceId::new)
        };
        let variable = |tokens: &mut Tokens<'a>| {
            self.scope
                .find("variable", tokens.take())
                .map(VariableId::new)
        };
        let row = |tokens: &mut Tokens<'a>| <[u32; 1]>::parse(tokens).map(|[row]| row);
        let count = |tokens: &mut Tokens<'a>| <[u8; 1]>::parse(tokens).map(|[count]| count);
        Ok(match tokens.take() {
            "const" => Op::Const(Field::parse(tokens)?),
            "double" => Op::Double(tokens.word("an operation on doubles")?),
            "derivative" => Op::Derivative(tokens.word("a direction")?),
            "texture" => Op::Texture(tokens.word("a texture operation")?),
            "atomic" => Op::Atomic(tokens.word("an atomic operation")?),
            "load_buffer" => Op::LoadBuffer {
                writable: tokens.eat("writable"),
            },
            "input" => Op::Input(element(tokens)?),
            "output" => Op::Output(element(tokens)?),
            "interpolate" => {
                let at = tokens.word("centroid, sample or snapped")?;
                Op::Interpolate(element(tokens)?, at)
            }
            "indexed_input" => Op::IndexedInput {
                first: element(tokens)?,
                count: count(tokens)?,
            },
            "indexed_interpolate" => {
                let at = tokens.word("centroid, sample or snapped")?;
                Op::IndexedInterpolate {
                    first: element(tokens)?,
                    count: count(tokens)?,
                    at,
                }
            }
            "message" => Op::Message(crate::MessageId::new(
                self.scope.find("message", tokens.take())?,
            )),
            "resource" => Op::Resource(resource(tokens)?),
            "uniform" => Op::Uniform {
                resource: resource(tokens)?,
                row: row(tokens)?,
            },
            "table" => Op::Table {
                variable: variable(tokens)?,
                row: row(tokens)?,
            },
            "load" => Op::Load {
                variable: variable(tokens)?,
                row: row(tokens)?,
            },
            "store" => Op::Store {
                variable: variable(tokens)?,
                row: row(tokens)?,
            },
            "barrier" => Op::Barrier(parse_flags(tokens)?),
            "emit" => Op::Emit(Field::parse(tokens)?),
            "cut" => Op::Cut(Field::parse(tokens)?),
            name => (PLAIN_OPS.iter().copied().find(|op| op.name() == name))
                .or_else(|| Alu::named(name).map(Op::Alu))
                .or_else(|| name.parse().ok().map(Op::Legacy))
                .ok_or_else(|| unexpected(name, "an operation"))?,
        })
    }

    fn properties(&mut self, tokens: &mut Tokens<'a>, id: InstId) -> Parsed<()> {
        while let Some(key) = tokens.key() {
            match key {
                "flags" => self.function[id].flags = Field::parse(tokens)?,
                "precision" => self.function[id].precision = Field::parse(tokens)?,
                "span" => self.function[id].span = Field::parse(tokens)?,
                "home" => {
                    let count = self.function.value_count();
                    self.function.allocations.resize(count, Allocation::None);
                    let mut lanes = id.lanes().into_iter().take(self.function[id].lanes());
                    tokens.between(["[", "]"], |tokens| {
                        let lane = lanes.next().ok_or("there are more homes than lanes")?;
                        self.function.allocations[lane.index()] = self.home(tokens.take())?;
                        Ok(())
                    })?;
                }
                _ => return Err(unexpected(key, "flags=, precision=, home= or span=")),
            }
        }
        Ok(())
    }

    fn home(&self, word: &'a str) -> Parsed<Allocation> {
        let wrong = || unexpected(word, "a home such as `r0.x`");
        let Some((place, name)) = word.rsplit_once('.') else {
            return if word == "_" {
                Ok(Allocation::None)
            } else {
                Err(wrong())
            };
        };
        let lane = name.parse().ok().and_then(lane_named).ok_or_else(wrong)? as u8;
        match place.strip_prefix('r') {
            Some(number) => Ok(Allocation::Temp {
                register: number.parse().map_err(|_| wrong())?,
                component: lane,
            }),
            None => Ok(Allocation::Output {
                element: ElementId::new(self.scope.find("element", place)?),
                lane,
            }),
        }
    }

    /// Adds the lanes of one operand, or of several in parentheses.
    fn operand(&mut self, tokens: &mut Tokens<'a>, lanes: &mut Vec<Value>) -> Parsed<()> {
        if tokens.peek() == "(" {
            return tokens.between(["(", ")"], |tokens| self.operand(tokens, lanes));
        }
        let (has_sign, is_absolute) = (tokens.eat("-"), tokens.eat("|"));
        let word = tokens.take();
        if is_absolute {
            tokens.expect("|")?;
        }
        let unsigned = word.strip_prefix('-').unwrap_or(word);
        if !unsigned.starts_with('%') && !has_sign && !is_absolute {
            lanes.push(if word == "_" {
                Value::NONE
            } else {
                self.literal(word)?
            });
            return Ok(());
        }
        let (name, swizzle) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let id = *self
            .values
            .get(name)
            .ok_or_else(|| unexpected(name, "a value that is defined above"))?;
        for letter in if swizzle.is_empty() {
            &"xyzw"[..self.function[id].lanes()]
        } else {
            swizzle
        }
        .chars()
        {
            let value =
                id.lane(lane_named(letter).ok_or_else(|| unexpected(swizzle, "a swizzle"))?);
            let value = if is_absolute { value.absolute() } else { value };
            lanes.push(if has_sign || word != unsigned {
                value.negated()
            } else {
                value
            });
        }
        Ok(())
    }

    fn literal(&mut self, word: &str) -> Parsed<Value> {
        let float = || {
            word.strip_prefix("nan")
                .map_or(word.parse().ok().map(f32::to_bits), integer)
        };
        let is_whole = word
            .trim_start_matches('-')
            .bytes()
            .all(|letter| letter.is_ascii_digit());
        let (ty, bits) = match (word, integer(word)) {
            ("true", _) => (Type::Bool, TRUE),
            ("false", _) => (Type::Bool, 0),
            (_, Some(bits)) => (Type::Int, bits),
            _ => (
                Type::Float,
                float()
                    .filter(|_| !is_whole)
                    .ok_or_else(|| unexpected(word, "an operand"))?,
            ),
        };
        let add = || {
            self.function
                .add(Inst::new(Op::Const(bits), ty, 1, Span::default()), &[])
        };
        Ok(self.constants.entry((ty, bits)).or_insert_with(add).lane(0))
    }

    fn list(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Values> {
        let mut lanes = Vec::new();
        if tokens.peek() == "(" {
            self.operand(tokens, &mut lanes)?;
        }
        Ok(lanes.into())
    }

    fn one_lane(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Value> {
        let mut lanes = Vec::new();
        self.operand(tokens, &mut lanes)?;
        if let [lane] = lanes[..] {
            Ok(lane)
        } else {
            Err("expected an operand of one lane".to_owned())
        }
    }

    /// A block's label, after `keyword` if there is one.
    fn block(&self, tokens: &mut Tokens<'a>, keyword: &str) -> Parsed<BlockId> {
        if !keyword.is_empty() {
            tokens.expect(keyword)?;
        }
        let label = tokens.take();
        self.blocks
            .get(label)
            .copied()
            .ok_or_else(|| unexpected(label, "the label of a block"))
    }

    fn end(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Option<Terminator>> {
        let (start, hint) = (*tokens, Hint::None);
        let mut jump = |kind, tokens: &mut Tokens<'a>| -> Parsed<Terminator> {
            Ok(Terminator::Jump {
                kind,
                target: self.block(tokens, "")?,
                args: self.list(tokens)?,
            })
        };
        Ok(Some(match tokens.take() {
            "jump" => jump(JumpKind::Merge, tokens)?,
            "break" => jump(JumpKind::Break, tokens)?,
            "continue" => jump(JumpKind::Continue, tokens)?,
            "if" => {
                let (condition, then) = (self.one_lane(tokens)?, self.block(tokens, "then")?);
                let otherwise = self.block(tokens, "else")?;
                Terminator::If {
                    condition,
                    then,
                    otherwise,
                    merge: self.block(tokens, "merge")?,
                    hint,
                }
            }
            "loop" => {
                let (header, args) = (self.block(tokens, "")?, self.list(tokens)?);
                Terminator::Loop {
                    header,
                    args,
                    merge: self.block(tokens, "merge")?,
                    hint,
                }
            }
            "switch" => {
                let (selector, mut cases) = (self.one_lane(tokens)?, Vec::new());
                while matches!(tokens.peek(), "case" | "default") {
                    let is_default = tokens.take() == "default";
                    let labels = if tokens.peek() == "[" {
                        Vec::parse(tokens)?
                    } else {
                        Vec::new()
                    };
                    cases.push(Case {
                        labels: labels.into(),
                        is_default,
                        block: self.block(tokens, "")?,
                    });
                }
                Terminator::Switch {
                    selector,
                    cases,
                    merge: self.block(tokens, "merge")?,
                    hint,
                }
            }
            "call" => {
                let function = FunctionId::new(self.scope.find("function", tokens.take())?);
                Terminator::Call {
                    function,
                    args: self.list(tokens)?,
                    merge: self.block(tokens, "merge")?,
                }
            }
            "return" => Terminator::Return(self.list(tokens)?),
            "unreachable" => Terminator::Unreachable,
            _ => {
                *tokens = start;
                return Ok(None);
            }
        }))
    }
}

/// `%name: float3`
fn result<'a>(tokens: &mut Tokens<'a>) -> Parsed<(&'a str, Type, usize)> {
    let name = tokens.take();
    if !name.starts_with('%') || name.contains('.') {
        return Err(unexpected(name, "a name such as `%a`"));
    }
    tokens.expect(":")?;
    let word = tokens.take();
    let scalar = word.strip_suffix(['2', '3', '4']).unwrap_or(word);
    let ty = scalar.parse().map_err(|_| unexpected(word, "a type"))?;
    Ok((name, ty, word[scalar.len()..].parse().unwrap_or(1)))
}

fn lane_named(letter: char) -> Option<usize> {
    LANE_NAMES.iter().position(|&name| name == letter)
}
