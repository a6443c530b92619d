//! The text of a root signature, as the attribute and the `rootsig` profiles take it.

use smallvec::SmallVec;

use hlslc_common::Diag;

use super::names::{self, Names};
use super::{
    APPEND, DescriptorKind, Parameter, ParameterKind, Range, Refusal, RootSignature, StaticSampler,
    UNBOUNDED, Version,
};

type Result<T = ()> = std::result::Result<T, Refusal>;

#[cold]
fn refuse<T>(kind: Diag, message: String) -> Result<T> {
    Err(Refusal { kind, message })
}

#[cold]
fn unexpected<T>(token: &str, wanted: &str) -> Result<T> {
    let found = if token.is_empty() {
        "the end".into()
    } else {
        format!("'{}'", token.escape_debug())
    };
    refuse(
        Diag::RootSignatureSyntax,
        format!("in the root signature, expected {wanted} but found {found}"),
    )
}

impl RootSignature {
    /// Parses and validates the text of a root signature.
    pub fn parse(text: &str, version: Version) -> Result<Self> {
        Self::parse_for(text, version, &names::FXC)
    }

    /// The same with the flags and stages that came with shader model 6.
    pub fn parse_for_model_6(text: &str, version: Version) -> Result<Self> {
        Self::parse_for(text, version, &names::DXC)
    }

    fn parse_for(text: &str, version: Version, edition: &'static names::Edition) -> Result<Self> {
        let mut parser = Parser {
            rest: text,
            edition,
            version,
        };
        let mut signature = Self {
            version,
            ..Self::default()
        };
        let mut has_flags = false;
        while !parser.peek().is_empty() {
            let clause = parser.next();
            if is(clause, "RootFlags") {
                if has_flags {
                    return refuse(
                        Diag::RepeatedRootFlags,
                        "the root signature has RootFlags twice".into(),
                    );
                }
                has_flags = true;
                parser.expect("(")?;
                signature.flags = parser.flags(&edition.flags)?;
                parser.expect(")")?;
            } else if is(clause, "StaticSampler") {
                signature.static_samplers.push(parser.static_sampler()?);
            } else {
                signature.parameters.push(parser.parameter(clause)?);
            }
            if !parser.peek().is_empty() {
                parser.expect(",")?;
            }
        }
        signature.validate_for(edition)?;
        Ok(signature)
    }
}

/// Keywords have no letter case.
fn is(token: &str, keyword: &str) -> bool {
    token.eq_ignore_ascii_case(keyword)
}

fn descriptor_kind(token: &str) -> Option<DescriptorKind> {
    ["SRV", "UAV", "CBV", "Sampler"]
        .iter()
        .position(|name| is(token, name))
        .map(|at| DescriptorKind::ALL[at])
}

/// The kind and number of a token such as `t3`. As in FXC, whatever follows the digits is ignored.
fn register_of(token: &str) -> Option<(DescriptorKind, u32)> {
    let kind = DescriptorKind::ALL
        .into_iter()
        .find(|kind| token.starts_with(kind.letter()))?;
    let digits = token[1..]
        .split(|next: char| !next.is_ascii_digit())
        .next()?;
    Some((kind, digits.parse().ok()?))
}

/// The arguments that say where a clause binds.
struct Slot {
    register: u32,
    space: u32,
}

struct Parser<'a> {
    rest: &'a str,
    version: Version,
    edition: &'static names::Edition,
}

impl<'a> Parser<'a> {
    /// The next word, number or other character; empty at the end.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_ascii_start();
        let is_in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'+' | b'-');
        let length = self.rest.bytes().take_while(is_in_word).count();
        &self.rest[..length.max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn eat(&mut self, keyword: &str) -> bool {
        let is_next = is(self.peek(), keyword);
        if is_next {
            self.next();
        }
        is_next
    }

    fn expect(&mut self, punctuation: &str) -> Result {
        if self.eat(punctuation) {
            Ok(())
        } else {
            unexpected(self.peek(), &format!("'{punctuation}'"))
        }
    }

    /// The next token, as `convert` understands it.
    fn value<T>(&mut self, wanted: &str, convert: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let token = self.next();
        convert(token).map_or_else(|| unexpected(token, wanted), Ok)
    }

    fn integer(&mut self) -> Result<u32> {
        self.value("an unsigned integer", |token| token.parse().ok())
    }

    fn float(&mut self) -> Result<f32> {
        self.value("a finite number", |token| match token.parse::<i64>() {
            // `-0` is an integer, and so has no sign.
            Ok(integer) => Some(integer as f32),
            Err(_) => token
                .strip_suffix(['f', 'F'])
                .unwrap_or(token)
                .parse()
                .ok()
                .filter(|real: &f32| real.is_finite()),
        })
    }

    fn named(&mut self, names: &Names) -> Result<u32> {
        self.value(names.what, |token| names.value_of(token))
    }

    fn flags(&mut self, names: &Names) -> Result<u32> {
        if self.eat("0") {
            return Ok(0);
        }
        let mut flags = self.named(names)?;
        while self.eat("|") {
            flags |= self.named(names)?;
        }
        Ok(flags)
    }

    /// Flags that version 1.0 lacks; `kind` is the error for them there.
    fn descriptor_flags(&mut self, names: &Names, kind: Diag) -> Result<u32> {
        match self.version {
            Version::V1_0 => refuse(
                kind,
                format!("{} needs version 1.1 of root signatures", names.what),
            ),
            Version::V1_1 => self.flags(names),
        }
    }

    /// The bracketed arguments of `clause`: a register of `kind`, `space`, and those in `keys`,
    /// each at most once. `read` is given the key as `keys` spells it, and reads its value.
    fn arguments(
        &mut self,
        clause: &str,
        kind: DescriptorKind,
        keys: &[&'static str],
        mut read: impl FnMut(&mut Self, &'static str) -> Result,
    ) -> Result<Slot> {
        let mut register = None;
        let mut space = 0;
        let mut seen = SmallVec::<[&str; 16]>::new();
        self.expect("(")?;
        loop {
            let token = self.next();
            let named = keys
                .iter()
                .copied()
                .chain(["space"])
                .find(|key| is(token, key));
            let key = named.unwrap_or("a register");
            match (named, register_of(token)) {
                (None, None) => return unexpected(token, &format!("an argument of {clause}")),
                (None, Some((found, _))) if found != kind => {
                    let fault = if descriptor_kind(clause).is_some() {
                        Diag::WrongRootRegister
                    } else {
                        Diag::RootSignatureSyntax
                    };
                    return refuse(
                        fault,
                        format!("{clause} takes a {} register, not {token}", kind.letter()),
                    );
                }
                _ if seen.contains(&key) => {
                    return refuse(
                        Diag::RootSignatureSyntax,
                        format!("{clause} has {key} twice"),
                    );
                }
                (None, Some((_, number))) => register = Some(number),
                (Some(_), _) => {
                    self.expect("=")?;
                    if key == "space" {
                        space = self.integer()?
                    } else {
                        read(self, key)?
                    }
                }
            }
            seen.push(key);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        match register {
            Some(register) => Ok(Slot { register, space }),
            None => refuse(
                Diag::MissingRootArgument,
                format!("{clause} needs a {} register", kind.letter()),
            ),
        }
    }

    fn parameter(&mut self, clause: &str) -> Result<Parameter> {
        match descriptor_kind(clause) {
            Some(kind) if kind != DescriptorKind::Sampler => self.descriptor(clause, kind),
            _ if is(clause, "DescriptorTable") => self.table(),
            _ if is(clause, "RootConstants") => self.constants(clause),
            _ => unexpected(
                clause,
                "RootFlags, RootConstants, CBV, SRV, UAV, DescriptorTable or StaticSampler",
            ),
        }
    }

    fn descriptor(&mut self, clause: &str, kind: DescriptorKind) -> Result<Parameter> {
        let mut visibility = names::VISIBLE_TO_ALL;
        let mut flags = 0;
        let Slot { register, space } =
            self.arguments(clause, kind, &["visibility", "flags"], |parser, key| {
                match key {
                    "visibility" => visibility = parser.named(&self.edition.visibilities)?,
                    _ => {
                        flags = parser.descriptor_flags(
                            &names::DATA_FLAGS,
                            Diag::DescriptorFlagsInVersion10,
                        )?
                    }
                }
                Ok(())
            })?;
        Ok(Parameter {
            kind: ParameterKind::Descriptor {
                kind,
                register,
                space,
                flags,
            },
            visibility,
        })
    }

    fn constants(&mut self, clause: &str) -> Result<Parameter> {
        let mut visibility = names::VISIBLE_TO_ALL;
        let mut count = None;
        let keys = ["visibility", "num32BitConstants"];
        let Slot { register, space } =
            self.arguments(clause, DescriptorKind::Cbv, &keys, |parser, key| {
                match key {
                    "visibility" => visibility = parser.named(&self.edition.visibilities)?,
                    _ => count = Some(parser.integer()?),
                }
                Ok(())
            })?;
        let Some(count) = count else {
            return refuse(
                Diag::MissingRootArgument,
                format!("{clause} needs num32BitConstants"),
            );
        };
        Ok(Parameter {
            kind: ParameterKind::Constants {
                register,
                space,
                count,
            },
            visibility,
        })
    }

    fn table(&mut self) -> Result<Parameter> {
        let mut ranges = Vec::new();
        let mut visibility = None;
        self.expect("(")?;
        loop {
            let token = self.next();
            match descriptor_kind(token) {
                Some(kind) => ranges.push(self.range(token, kind)?),
                None if !is(token, "visibility") => {
                    return unexpected(token, "CBV, SRV, UAV, Sampler or visibility");
                }
                None if visibility.is_some() => {
                    return refuse(
                        Diag::RootSignatureSyntax,
                        "DescriptorTable has visibility twice".into(),
                    );
                }
                None => {
                    self.expect("=")?;
                    visibility = Some(self.named(&self.edition.visibilities)?);
                }
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(Parameter {
            kind: ParameterKind::Table(ranges),
            visibility: visibility.unwrap_or(names::VISIBLE_TO_ALL),
        })
    }

    fn range(&mut self, clause: &str, kind: DescriptorKind) -> Result<Range> {
        let mut count = 1;
        let mut offset = APPEND;
        let mut flags = 0;
        let keys = ["numDescriptors", "offset", "flags"];
        let Slot { register, space } = self.arguments(clause, kind, &keys, |parser, key| {
            match key {
                "numDescriptors" => {
                    count = if parser.eat("unbounded") {
                        UNBOUNDED
                    } else {
                        parser.integer()?
                    }
                }
                "offset" if parser.eat("DESCRIPTOR_RANGE_OFFSET_APPEND") => {}
                "offset" => offset = parser.integer()?,
                _ => {
                    flags =
                        parser.descriptor_flags(&names::RANGE_FLAGS, Diag::RangeFlagsInVersion10)?
                }
            }
            Ok(())
        })?;
        Ok(Range {
            kind,
            count,
            register,
            space,
            flags,
            offset,
        })
    }

    fn static_sampler(&mut self) -> Result<StaticSampler> {
        const KEYS: [&str; 11] = [
            "filter",
            "addressU",
            "addressV",
            "addressW",
            "mipLODBias",
            "maxAnisotropy",
            "comparisonFunc",
            "borderColor",
            "minLOD",
            "maxLOD",
            "visibility",
        ];
        let mut sampler = StaticSampler::default();
        let Slot { register, space } = self.arguments(
            "StaticSampler",
            DescriptorKind::Sampler,
            &KEYS,
            |parser, key| {
                match key {
                    "filter" => sampler.filter = parser.value("a filter", names::filter_of)?,
                    "addressU" => sampler.address[0] = parser.named(&names::ADDRESS_MODES)?,
                    "addressV" => sampler.address[1] = parser.named(&names::ADDRESS_MODES)?,
                    "addressW" => sampler.address[2] = parser.named(&names::ADDRESS_MODES)?,
                    "mipLODBias" => sampler.mip_lod_bias = parser.float()?,
                    "maxAnisotropy" => sampler.max_anisotropy = parser.integer()?,
                    "comparisonFunc" => sampler.comparison = parser.named(&names::COMPARISONS)?,
                    "borderColor" => {
                        sampler.border_colour = parser.named(&names::BORDER_COLOURS)?
                    }
                    "minLOD" => sampler.min_lod = parser.float()?,
                    "maxLOD" => sampler.max_lod = parser.float()?,
                    _ => sampler.visibility = parser.named(&self.edition.visibilities)?,
                }
                Ok(())
            },
        )?;
        Ok(StaticSampler {
            register,
            space,
            ..sampler
        })
    }
}
