//! The parser: instructions and their operands.

use hlslc_common::Span;
use hlslc_common::arithmetic::Width;

use super::error::{Parsed, Problem, unexpected};
use super::fields::{Field, parse_flags};
use super::parse_function::Parser;
use super::tokens::Tokens;
use super::{LANE_NAMES, literal};
use crate::{
    Allocation, Bits, ElementId, Inst, InstId, InterpolateAt, MessageId, Op, RecordId, ResourceId,
    Type, Value, Values, VariableId,
};

/// More lanes of operands than any instruction has.
const MOST_OPERANDS: usize = 32;

/// `%name: float3`
#[derive(Default)]
pub(super) struct Definition<'text> {
    pub name: &'text str,
    pub ty: Type,
    pub lanes: usize,
}

impl<'text> Definition<'text> {
    pub fn parse(tokens: &mut Tokens<'text>) -> Parsed<Self> {
        let name = tokens.take();
        if !name.starts_with('%') || name.contains('.') {
            return Err(unexpected(name, "a name such as `%a`"));
        }
        tokens.expect(":")?;
        let word = tokens.take();
        let scalar = word.strip_suffix(['2', '3', '4']).unwrap_or(word);
        Ok(Self {
            name,
            ty: scalar.parse().map_err(|_| unexpected(word, "a type"))?,
            lanes: word[scalar.len()..].parse().unwrap_or(1),
        })
    }
}

fn lane_named(letter: char) -> Option<usize> {
    LANE_NAMES.iter().position(|&name| name == letter)
}

/// `[number]`
fn subscript<T: Field>(tokens: &mut Tokens<'_>) -> Parsed<T> {
    tokens.expect("[")?;
    let number = T::parse(tokens)?;
    tokens.expect("]")?;
    Ok(number)
}

fn interpolate_at(tokens: &mut Tokens<'_>) -> Parsed<InterpolateAt> {
    tokens.word("centroid, sample, snapped or vertex")
}

/// An operation that is all said by `name` and, if it has one, the mode that follows.
fn self_contained(name: &str, tokens: &mut Tokens<'_>) -> Parsed<Op> {
    let next = tokens.peek();
    if let Some(op) = Op::named(name, Some(next)) {
        tokens.take();
        return Ok(op);
    }
    Op::named(name, None).ok_or_else(|| {
        if Op::self_contained().any(|op| op.name() == name) {
            unexpected(next, &format!("a mode of `{name}`"))
        } else {
            unexpected(name, "an operation")
        }
    })
}

impl<'text> Parser<'text, '_> {
    /// Adds an instruction to the arena, but to no block.
    pub fn instruction(&mut self, tokens: &mut Tokens<'text>) -> Parsed<InstId> {
        let mut result = Definition::default();
        if tokens.peek().starts_with('%') {
            result = Definition::parse(tokens)?;
            tokens.expect("=")?;
        }
        let op = self.operation(tokens)?;
        let args = self.operands(tokens, op)?;
        let inst = Inst::new(op, result.ty, result.lanes, Span::default());
        let id = self.function.add(inst, &args);
        self.properties(tokens, id)?;
        if result.lanes > 0 {
            self.define(result.name, id)?;
        }
        Ok(id)
    }

    fn operation(&self, tokens: &mut Tokens<'text>) -> Parsed<Op> {
        let find =
            |keyword, tokens: &mut Tokens<'text>| self.declarations.find(keyword, tokens.take());
        let element = |tokens: &mut _| find("element", tokens).map(ElementId::new);
        let resource = |tokens: &mut _| find("resource", tokens).map(ResourceId::new);
        let variable = |tokens: &mut _| find("variable", tokens).map(VariableId::new);
        let record = |tokens: &mut _| find("record", tokens).map(RecordId::new);
        Ok(match tokens.take() {
            "const" => {
                let word = tokens.take();
                // A negative number has 32 bits if it fits in them.
                let bits =
                    literal::integer(word, Width::W32).or(literal::integer(word, Width::W64));
                Op::Const(Bits::new(
                    bits.ok_or_else(|| unexpected(word, "an integer"))?,
                ))
            }
            "input" => Op::Input(element(tokens)?),
            "output" => Op::Output(element(tokens)?),
            "interpolate" => {
                let at = interpolate_at(tokens)?;
                Op::Interpolate(element(tokens)?, at)
            }
            "indexed_input" => Op::IndexedInput {
                first: element(tokens)?,
                count: subscript(tokens)?,
            },
            "indexed_interpolate" => Op::IndexedInterpolate {
                at: interpolate_at(tokens)?,
                first: element(tokens)?,
                count: subscript(tokens)?,
            },
            "message" => Op::Message(MessageId::new(find("message", tokens)?)),
            "print" => Op::Print(MessageId::new(find("message", tokens)?)),
            "resource" => Op::Resource(resource(tokens)?),
            "uniform" => Op::Uniform {
                resource: resource(tokens)?,
                row: subscript(tokens)?,
            },
            "table" => Op::Table {
                variable: variable(tokens)?,
                row: subscript(tokens)?,
            },
            "load" => Op::Load {
                variable: variable(tokens)?,
                row: subscript(tokens)?,
            },
            "store" => Op::Store {
                variable: variable(tokens)?,
                row: subscript(tokens)?,
            },
            "load_record" => Op::LoadRecord {
                record: record(tokens)?,
                component: subscript(tokens)?,
            },
            "store_record" => Op::StoreRecord {
                record: record(tokens)?,
                component: subscript(tokens)?,
            },
            "atomic_record" => Op::AtomicRecord {
                op: tokens.word("a mode of `atomic`")?,
                record: record(tokens)?,
                component: subscript(tokens)?,
            },
            "invoke" => Op::Invoke(tokens.word("a mode of `invoke`")?, record(tokens)?),
            "mesh_output" => Op::MeshOutput(element(tokens)?),
            "new_query" => Op::NewQuery(Field::parse(tokens)?),
            "barrier" => Op::Barrier(parse_flags(tokens)?),
            "emit" => Op::Emit(Field::parse(tokens)?),
            "cut" => Op::Cut(Field::parse(tokens)?),
            name => self_contained(name, tokens)?,
        })
    }

    /// The lanes of all operands. Those before a label, and at the end, are absent if left out.
    fn operands(&mut self, tokens: &mut Tokens<'text>, op: Op) -> Parsed<Values> {
        let operands = op.info().operands.fixed();
        let lanes_before = |position| operands[..position].iter().map(|it| it.lanes).sum();
        let mut args = Values::new();
        while !tokens.is_empty() {
            if let Some(key) = tokens.peek_key() {
                let labelled = operands
                    .iter()
                    .position(|it| it.is_labelled && it.name == key);
                // Any other key is a property of the instruction.
                let Some(position) = labelled else { break };
                if args.len() > lanes_before(position) {
                    return Err(Problem::TooManyOperandsBefore(operands[position].name));
                }
                args.resize(lanes_before(position), Value::NONE);
                tokens.key();
            }
            self.operand(tokens, &mut args)?;
        }
        if args.len() > MOST_OPERANDS {
            return Err(Problem::TooManyOperands);
        }
        args.resize(args.len().max(lanes_before(operands.len())), Value::NONE);
        Ok(args)
    }

    /// Adds the lanes of one operand, or of several in parentheses.
    pub fn operand(&mut self, tokens: &mut Tokens<'text>, lanes: &mut Values) -> Parsed<()> {
        if tokens.peek() == "(" {
            return tokens.between(["(", ")"], |tokens| self.operand(tokens, lanes));
        }
        // A minus is a token of its own only before a bar. Otherwise it starts the word.
        let mut is_negated = tokens.eat("-");
        let is_absolute = tokens.eat("|");
        let word = tokens.take();
        if is_absolute {
            tokens.expect("|")?;
        }
        let unsigned = word.strip_prefix('-').unwrap_or(word);
        if !unsigned.starts_with('%') && !is_negated && !is_absolute {
            lanes.push(self.literal(word)?);
            return Ok(());
        }
        is_negated |= word != unsigned;

        let (name, mut swizzle) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let id = self.values.get(name).copied();
        let id = id.ok_or_else(|| unexpected(name, "a value that is defined above"))?;
        if swizzle.is_empty() {
            swizzle = &"xyzw"[..self.function[id].lanes()];
        }
        for letter in swizzle.chars() {
            let lane = lane_named(letter).ok_or_else(|| unexpected(swizzle, "a swizzle"))?;
            let value = id.lane(lane);
            let value = if is_absolute { value.absolute() } else { value };
            lanes.push(if is_negated { value.negated() } else { value });
        }
        Ok(())
    }

    /// A constant, or `_` for an absent lane.
    fn literal(&mut self, word: &str) -> Parsed<Value> {
        if word == "_" {
            return Ok(Value::NONE);
        }
        let (ty, bits) = literal::parse(word).ok_or_else(|| unexpected(word, "an operand"))?;
        let add = || self.function.add_constant(ty, Bits::new(bits));
        Ok(*self.literals.entry((ty, bits)).or_insert_with(add))
    }

    /// The keys that follow an instruction or a parameter.
    pub fn properties(&mut self, tokens: &mut Tokens<'text>, id: InstId) -> Parsed<()> {
        while let Some(key) = tokens.key() {
            match key {
                "flags" => self.function[id].flags = Field::parse(tokens)?,
                "precision" => self.function[id].precision = Field::parse(tokens)?,
                "span" => self.function[id].span = Field::parse(tokens)?,
                "home" => self.allocations(tokens, id)?,
                _ => return Err(unexpected(key, "flags=, precision=, home= or span=")),
            }
        }
        Ok(())
    }

    fn allocations(&mut self, tokens: &mut Tokens<'text>, id: InstId) -> Parsed<()> {
        let count = self.function.value_count();
        self.function.allocations.resize(count, Allocation::None);
        let mut lanes = id.lanes().into_iter().take(self.function[id].lanes());
        tokens.between(["[", "]"], |tokens| {
            let lane = lanes.next().ok_or(Problem::TooManyHomes)?;
            self.function.allocations[lane.index()] = self.allocation(tokens.take())?;
            Ok(())
        })
    }

    /// `r0.x`, `@colour.x` or `_`
    fn allocation(&self, word: &'text str) -> Parsed<Allocation> {
        if word == "_" {
            return Ok(Allocation::None);
        }
        let wrong = || unexpected(word, "a home such as `r0.x`");
        let (register, letter) = word.rsplit_once('.').ok_or_else(wrong)?;
        let lane = letter.parse().ok().and_then(lane_named).ok_or_else(wrong)? as u8;
        Ok(match register.strip_prefix('r') {
            Some(number) => Allocation::Temp {
                register: number.parse().map_err(|_| wrong())?,
                component: lane,
            },
            None => Allocation::Output {
                element: ElementId::new(self.declarations.find("element", register)?),
                lane,
            },
        })
    }
}
