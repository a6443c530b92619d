//! An environment in which every value follows from a seed and the name of what is read.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use hlslc_common::arithmetic::TRUE;
use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::{BaseType, RegisterClass, Shape, TexelType, TypeClass};
use hlslc_common::signature::{ComponentType, Element, Interpolation, SystemValue};
use hlslc_common::{ShaderKind, double};
use rustc_hash::FxHashMap;

use super::environment::{Environment, Extent, InputSite, TexelAddress, View};
use super::landmarks::Landmarks;
use super::layout::{Scalar, scalar_at};
use super::memory::is_float;
use super::outcome::Written;
use super::stages::semantic_of;
use hlslc_vsir::Type;

/// SplitMix64's step, which gives the same numbers on every machine.
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let mut bits =
        (state ^ word.wrapping_mul(0xd6e8_feb8_6659_fd93)).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

pub(super) fn mix_all(state: u64, words: impl IntoIterator<Item = impl Into<u64>>) -> u64 {
    words
        .into_iter()
        .fold(state, |state, word| mix(state, word.into()))
}

/// From 0 up to 1.
fn fraction(key: u64) -> f32 {
    (key >> 40) as f32 / (1 << 24) as f32
}

/// The kinds of number that a trial draws. Between them they reach both sides of most branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// Floats from 0 to 1, and integers that suit as indices and counts.
    Unit,
    /// Small numbers of both signs.
    Signed,
    /// Multiples of a half, so that values are often equal and arithmetic is exact. Textures are of
    /// one colour.
    Coarse,
    /// The constants that the programs compare with.
    Landmarks,
    /// Floats up to a hundred, and integers up to a few hundred.
    Wide,
    /// Integers in resources have all their bits random.
    Bits,
}

/// Choices that hold for a whole trial. Each is the bit of the seed with this number.
#[derive(Clone, Copy)]
enum Choice {
    /// Under [`Style::Coarse`], a texture has more than one colour.
    PatternedTextures = 5,
    /// Blend indices come as the bytes of a colour, and not as whole numbers.
    BlendIndicesAsColour = 7,
    FrontFace = 9,
}

/// How fast an interpolated input changes from pixel to pixel. Steep slopes reach the later levels
/// of a texture, and gentle ones keep a quad on one side of a branch.
const STEEPNESSES: [f32; 3] = [0.04, 0.001, 0.3];

/// The quad lies among this many along each side of the render target.
const QUADS_A_SIDE: u64 = 24;

const ROW_BYTES: u32 = 16;
const HALF_BYTES: u32 = 2;
const WORD_BYTES: u32 = 4;

/// The offset of a loop's step in an `i` register, after its count and its start.
const LOOP_STEP_OFFSET: u32 = 8;

/// What the values of a resource follow from.
#[derive(Clone, Copy)]
struct Keys {
    texture: u64,
    sampler: u64,
}

/// A cache, by the address of a resource and a number.
type ByResource<T> = RefCell<FxHashMap<(usize, u32), T>>;

/// A *key* is a hash of the seed and of the name of one value, from which that value is drawn.
pub(super) struct Seeded<'a> {
    seed: u64,
    style: Style,
    kind: ShaderKind,
    landmarks: &'a Landmarks,
    /// By array index.
    keys: ByResource<Keys>,
    /// By offset: the scalar's type, and the offset within it.
    members: ByResource<Option<(BaseType, u32)>>,
    /// The inputs and uniforms that were read, if they are wanted for a report.
    pub log: Option<RefCell<BTreeMap<String, Written>>>,
    /// If set, the inputs and uniforms with other names than these are zero.
    pub non_zero: Option<BTreeSet<String>>,
}

impl<'a> Seeded<'a> {
    pub fn new(seed: u64, style: Style, kind: ShaderKind, landmarks: &'a Landmarks) -> Self {
        Self {
            seed,
            style,
            kind,
            landmarks,
            keys: RefCell::default(),
            members: RefCell::default(),
            log: None,
            non_zero: None,
        }
    }

    /// The pixel of the quad that is drawn.
    pub fn pixel(&self) -> u32 {
        (self.seed >> 20) as u32 & 3
    }

    fn chooses(&self, choice: Choice) -> bool {
        self.seed >> choice as u32 & 1 == 1
    }

    /// The position of the drawn pixel in its quad.
    fn drawn_offset(&self) -> [f32; 2] {
        [self.pixel() & 1, self.pixel() >> 1].map(|along| along as f32)
    }

    fn key(&self, name: &str) -> u64 {
        mix_all(self.seed, name.bytes())
    }

    /// Direct3D 9 calls the pair of a sampler and a texture `sampler+texture`.
    fn keys(&self, view: View<'_>) -> Keys {
        let address = std::ptr::from_ref(view.resource).addr();
        let mut cache = self.keys.borrow_mut();
        *cache.entry((address, view.index)).or_insert_with(|| {
            let label = view.label();
            let (sampler, texture) = label.split_once('+').unwrap_or((&label, &label));
            let key = |name: &str| self.key(name.trim_start_matches('$').trim_end_matches("[0]"));
            Keys {
                texture: key(texture),
                sampler: key(sampler),
            }
        })
    }

    /// One of `among`, for three keys in four under [`Style::Landmarks`].
    fn landmark(&self, key: u64, among: &[u32]) -> Option<u32> {
        let is_wanted =
            self.style == Style::Landmarks && !among.is_empty() && !key.is_multiple_of(4);
        is_wanted.then(|| among[(mix(key, 1) % among.len() as u64) as usize])
    }

    fn float(&self, key: u64) -> f32 {
        let share = fraction(key);
        match self.style {
            Style::Unit | Style::Bits => share,
            Style::Signed => 4.0 * share - 2.0,
            Style::Coarse => [0.0, 0.0, 1.0, 1.0, 0.5, 2.0, -1.0, 3.0][(key % 8) as usize],
            Style::Landmarks => {
                // Just below a threshold, a quad's pixels take different sides.
                let near =
                    |bits| f32::from_bits(bits) - if share < 0.25 { 1.0 / 512.0 } else { 0.0 };
                self.landmark(key, &self.landmarks.floats)
                    .map_or(2.0 * share, near)
            }
            Style::Wide => {
                100.0 * share * share * share * if key.is_multiple_of(4) { -1.0 } else { 1.0 }
            }
        }
    }

    fn integer(&self, key: u64, is_signed: bool) -> u32 {
        let below = |bound: u64| (mix(key, 2) % bound) as u32;
        match self.style {
            Style::Unit | Style::Bits => 1 + below(4),
            Style::Signed if is_signed => below(9).wrapping_sub(3),
            Style::Signed => below(17),
            Style::Coarse => below(3),
            Style::Landmarks => self
                .landmark(key, &self.landmarks.integers)
                .unwrap_or(below(8)),
            Style::Wide => below(4 << (key % 7)),
        }
    }

    /// The word at `byte` of a scalar. A double is a little more than a float can hold.
    fn scalar(&self, key: u64, base: BaseType, byte: u32) -> u32 {
        match base {
            BaseType::BOOL => (key >> 8 & 1) as u32,
            BaseType::DOUBLE => {
                double::split(f64::from(self.float(key)) * (1.0 + f64::EPSILON * 4097.0))
                    [usize::from(byte > 0)]
            }
            BaseType::FLOAT16 => Width::W16.float_bits(self.float(key).into()) as u32,
            BaseType::INT16 | BaseType::UINT16 => {
                (self.integer(key, base == BaseType::INT16) as u16).into()
            }
            // Half of the numbers have a high word of their own, and the others are small.
            BaseType::INT64 | BaseType::UINT64 if byte > 0 => {
                let is_signed = base == BaseType::INT64;
                let sign = (self.integer(key, is_signed).cast_signed() >> 31).cast_unsigned();
                sign ^ (self.integer(mix(key, 1), false) * (key >> 9 & 1) as u32)
            }
            BaseType::UINT64 => self.integer(key, false),
            _ if is_float(base) => self.float(key).to_bits(),
            _ => self.integer(key, !matches!(base, BaseType::UINT | BaseType::MIN16_UINT)),
        }
    }

    /// The same in a buffer or texture.
    fn stored(&self, key: u64, base: BaseType, byte: u32) -> u32 {
        let is_random = self.style == Style::Bits && matches!(base, BaseType::INT | BaseType::UINT);
        if is_random {
            key as u32
        } else {
            self.scalar(key, base, byte)
        }
    }

    /// The upper half of the word at `offset` of a buffer of constants, if a 16-bit number is there.
    fn upper_half_of_uniform(&self, view: View<'_>, offset: u32) -> u32 {
        match self.uniform_at(view, offset + HALF_BYTES) {
            Some(Scalar { path, base, .. }) if base.bytes() == HALF_BYTES => {
                let bits = self.scalar(self.key(&path), base, 0);
                let bits = self.unless_zeroed(|| path.clone(), bits);
                self.note(|| path, bits, false);
                bits << u16::BITS
            }
            _ => 0,
        }
    }

    /// The type of a word that has none declared.
    fn guessed(&self) -> BaseType {
        if self.seed.is_multiple_of(2) {
            BaseType::FLOAT
        } else {
            BaseType::UINT
        }
    }

    /// What the input or uniform `name` holds, given the `bits` that the seed has for it.
    fn unless_zeroed(&self, name: impl FnOnce() -> String, bits: u32) -> u32 {
        match &self.non_zero {
            Some(names) if !names.contains(&name()) => 0,
            _ => bits,
        }
    }

    fn note(&self, name: impl FnOnce() -> String, bits: u32, is_float: bool) {
        if let Some(log) = &self.log {
            let value = Written {
                bits,
                is_float: Some(is_float),
                initial: None,
            };
            log.borrow_mut().insert(name(), value);
        }
    }

    /// A lane of a float input, `offset` pixels from the upper left one of the quad.
    fn varying(&self, element: &Element, key: u64, lane: usize, offset: [f32; 2]) -> f32 {
        let is_pixel = self.kind == ShaderKind::Pixel;
        // Direct3D 9 clamps colours between the stages.
        let is_colour = is_pixel && element.semantic.eq_ignore_ascii_case("COLOR");
        let pixel = || (2 * (mix(self.seed, lane as u64) % QUADS_A_SIDE)) as f32 + offset[lane];
        let base = match element.system_value {
            SystemValue::Position if is_pixel && lane < 2 => return pixel() + 0.5,
            SystemValue::LegacyPosition if lane < 2 => return pixel(),
            SystemValue::LegacyFace => {
                return if self.chooses(Choice::FrontFace) {
                    1.0
                } else {
                    -1.0
                };
            }
            SystemValue::DomainLocation => fraction(key),
            // They choose rows of an array, as whole numbers or as the bytes of a colour.
            _ if element.semantic.eq_ignore_ascii_case("BLENDINDICES") => {
                let row = (key % 4) as f32;
                return if self.chooses(Choice::BlendIndicesAsColour) {
                    row / 255.0
                } else {
                    row
                };
            }
            _ if is_colour => self.float(key).abs().min(1.0),
            _ => self.float(key),
        };
        if !is_pixel || element.interpolation == Interpolation::Constant {
            return base;
        }
        let steepness = match self.style {
            Style::Unit => STEEPNESSES[0],
            _ => STEEPNESSES[(self.seed >> 12) as usize % STEEPNESSES.len()],
        };
        let drawn = self.drawn_offset();
        let change = |axis: usize| {
            let slope = 2.0 * fraction(mix(key, 3 + axis as u64)) - 1.0;
            (offset[axis] - drawn[axis]) * slope
        };
        let value = base + steepness * (change(0) + change(1));
        if self.style == Style::Unit || is_colour {
            value.clamp(0.0, 1.0)
        } else {
            value
        }
    }

    /// The scalar at `offset` of a buffer of constants. Without reflection it is named by its
    /// register or row.
    fn uniform_at(&self, view: View<'_>, offset: u32) -> Option<Scalar> {
        if !view.resource.constants.is_empty() {
            let mut scalar = scalar_at(view.resource, offset)?;
            let (_, index) = view.name_and_index();
            if index > 0 {
                scalar.path = format!("{} of buffer {index}", scalar.path);
            }
            return Some(scalar);
        }
        let class = view.resource.class;
        let row = offset / ROW_BYTES;
        let lane = offset % ROW_BYTES / WORD_BYTES;
        let path = match view.resource.register {
            // What the compiler adds has such a name from before it has a register.
            Some(first)
                if class >= RegisterClass::LegacyFloat && !view.resource.name.starts_with('$') =>
            {
                format!("{}{}[{lane}]", <&str>::from(class), first.wrapping_add(row))
            }
            _ => format!("{}[{row}][{lane}]", view.label()),
        };
        let (base, size) = match class {
            RegisterClass::LegacyFloat => (BaseType::FLOAT, WORD_BYTES),
            RegisterClass::LegacyInt => (BaseType::INT, ROW_BYTES),
            RegisterClass::LegacyBool => (BaseType::BOOL, WORD_BYTES),
            _ => (self.guessed(), WORD_BYTES),
        };
        let byte = offset % size;
        Some(Scalar { path, base, byte })
    }

    /// The type of the scalar at `offset` of a structured element, and the offset within it.
    fn member_at(&self, view: View<'_>, offset: u32) -> Option<(BaseType, u32)> {
        if view.resource.shape != Shape::Structured {
            return None;
        }
        let address = std::ptr::from_ref(view.resource).addr();
        let mut cache = self.members.borrow_mut();
        *cache.entry((address, offset)).or_insert_with(|| {
            scalar_at(view.resource, offset).map(|scalar| (scalar.base, scalar.byte))
        })
    }
}

impl Environment for Seeded<'_> {
    fn input(&self, element: &Element, lane: usize, site: InputSite) -> u32 {
        let semantic = semantic_of(element);
        let key = mix_all(
            self.key(&semantic),
            [element.index, lane as u32, site.vertex],
        );
        let is_float = element.component_type.is_float();
        let bits = match element.system_value {
            SystemValue::IsFrontFace => TRUE * u32::from(self.chooses(Choice::FrontFace)),
            SystemValue::GroupId if self.style == Style::Unit => 0,
            SystemValue::GroupId => (key % 3) as u32,
            SystemValue::SampleIndex => (key % 4) as u32,
            _ if is_float => self.varying(element, key, lane, site.offset).to_bits(),
            _ => self.integer(key, element.component_type == ComponentType::Sint),
        };
        let name = || match site.vertex {
            0 => format!("{semantic}{}[{lane}]", element.index),
            vertex => format!("{semantic}{}[{lane}] of vertex {vertex}", element.index),
        };
        let bits = self.unless_zeroed(name, bits);
        let is_drawn = self.kind != ShaderKind::Pixel || site.offset == self.drawn_offset();
        if is_drawn && lane < element.lanes.into() {
            self.note(name, bits, is_float);
        }
        bits
    }

    fn uniform(&self, view: View<'_>, offset: u32, ty: Type) -> Option<u32> {
        let class = view.resource.class;
        let Scalar { path, base, byte } = self.uniform_at(view, offset)?;
        if class == RegisterClass::LegacyInt && byte > 0 {
            // A loop starts at 0 and goes in steps of 1.
            return Some(u32::from(byte == LOOP_STEP_OFFSET));
        }
        let bits = self.scalar(self.key(&path), base, byte);
        let bits = self.unless_zeroed(|| path.clone(), bits);
        self.note(|| path, bits, is_float(base));
        if class == RegisterClass::LegacyFloat && ty == Type::Float && !is_float(base) {
            return Some((bits.cast_signed() as f32).to_bits());
        }
        if base.bytes() == HALF_BYTES {
            return Some(bits | self.upper_half_of_uniform(view, offset));
        }
        Some(bits)
    }

    fn word(&self, view: View<'_>, element: u32, offset: u32) -> u32 {
        let number_at = |offset: u32| {
            let (base, byte) = self.member_at(view, offset).unwrap_or((self.guessed(), 0));
            let key = mix_all(self.keys(view).texture, [element, offset - byte]);
            (self.stored(key, base, byte), base)
        };
        match number_at(offset) {
            (low, base) if base.bytes() == HALF_BYTES => {
                low | number_at(offset + HALF_BYTES).0 << u16::BITS
            }
            (word, _) => word,
        }
    }

    fn texel(
        &self,
        view: View<'_>,
        TexelAddress {
            position: [x, y, z],
            layer,
            level,
        }: TexelAddress,
    ) -> [u32; 4] {
        // A texel of a `tbuffer` is a row of its uniforms. Direct3D 9 lists a texture as a constant
        // too, but as an object.
        let mut constants = view.resource.constants.iter();
        let has_uniforms = constants.any(|it| it.ty.class != TypeClass::Object);
        if view.resource.class == RegisterClass::View && has_uniforms {
            let word = |lane: u32| {
                self.uniform(
                    view,
                    x.checked_mul(ROW_BYTES)? + WORD_BYTES * lane,
                    Type::Int,
                )
            };
            return [0, 1, 2, 3].map(|lane| word(lane).unwrap_or(0));
        }
        let is_flat = self.style == Style::Coarse && !self.chooses(Choice::PatternedTextures);
        let key = mix_all(
            self.keys(view).texture,
            if is_flat {
                [0; 5]
            } else {
                [x, y, z, layer, level]
            },
        );
        [0, 1, 2, 3]
            .map(|lane| mix(key, lane))
            .map(|key| match view.resource.texel {
                TexelType::Sint => self.stored(key, BaseType::INT, 0),
                TexelType::Uint => self.stored(key, BaseType::UINT, 0),
                TexelType::Unorm => self.float(key).abs().min(1.0).to_bits(),
                TexelType::Snorm => self.float(key).clamp(-1.0, 1.0).to_bits(),
                _ if self.style == Style::Wide => fraction(key).to_bits(),
                _ => self.float(key).to_bits(),
            })
    }

    fn extent(&self, view: View<'_>) -> Extent {
        let key = self.keys(view).texture;
        let side = |axis: u64| 8 << (mix(key, axis) % 3);
        let is_square = matches!(view.resource.shape, Shape::Cube | Shape::CubeArray);
        let size = [side(0), side(u64::from(!is_square)), side(2)];
        Extent {
            size,
            layers: 3 + (key % 3) as u32,
            levels: 3 + (key >> 8 & 1) as u32,
            samples: 2 << (key >> 9 & 1),
        }
    }

    fn is_mapped(&self, view: View<'_>, tile: u32) -> bool {
        !mix_all(self.keys(view).texture, [6, tile]).is_multiple_of(3)
    }

    fn sampler_shift(&self, sampler: View<'_>) -> f32 {
        fraction(mix(self.keys(sampler).sampler, 5)) / 4.0
    }
}
