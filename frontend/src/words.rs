//! The words that HLSL gives a meaning: keywords, type names and intrinsics.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hlslc_common::library::SubobjectKind;
use hlslc_common::reflection::Shape;
use hlslc_hir::{
    Access, BufferKind, EffectObject, Intrinsic, Modifiers, Norm, Scalar, StreamKind, TypeId,
};
use rustc_hash::FxBuildHasher;
use strum::VariantArray;

use crate::check::predefined::{self, Predefined};
use crate::check::types::Majority;
use crate::token::Kind;

/// What a word means where no declaration hides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    None,
    /// An identifier with `::` in it.
    Qualified,
    Type(TypeId),
    /// A type name in another letter case, as Direct3D 9 allowed: `FLOAT`, `MATRIX`.
    LegacyType(TypeId),
    /// A type that only DXC's dialect has, such as `uint64_t` or `float32_t3`.
    SizedType(TypeId),
    Object(ObjectWord),
    Modifier(Modifiers),
    Majority(Majority),
    Norm(Norm),
    Intrinsic(Intrinsic),
    /// `_Static_assert`
    StaticAssert,
    /// `__decltype`
    TypeOf,
    /// `ConstantBuffer` or `TextureBuffer`, which are keywords from shader model 5.1 on.
    Buffer(BufferKind),
    Predefined(Predefined),
}

/// The name of an object type, before its template arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectWord {
    View(Shape, Access),
    /// `texture`, `texture2D` and the like.
    LegacyTexture(Shape),
    Sampler(Shape),
    ComparisonSampler,
    InputPatch,
    OutputPatch,
    Stream(StreamKind),
    Effect(EffectObject),
}

const KEYWORDS: &[(&str, Kind)] = &[
    ("asm", Kind::Asm),
    ("asm_fragment", Kind::Asm),
    ("break", Kind::Break),
    ("case", Kind::Case),
    ("cbuffer", Kind::Cbuffer),
    ("class", Kind::Class),
    ("compile", Kind::Compile),
    ("compile_fragment", Kind::Compile),
    ("CompileShader", Kind::CompileShader),
    ("continue", Kind::Continue),
    ("default", Kind::Default),
    ("discard", Kind::Discard),
    ("do", Kind::Do),
    ("else", Kind::Else),
    ("enum", Kind::Enum),
    ("false", Kind::False),
    ("for", Kind::For),
    ("fxgroup", Kind::FxGroup),
    ("if", Kind::If),
    ("interface", Kind::Interface),
    ("matrix", Kind::Matrix),
    ("namespace", Kind::Namespace),
    ("NULL", Kind::Null),
    ("operator", Kind::Operator),
    ("packoffset", Kind::PackOffset),
    ("register", Kind::Register),
    ("return", Kind::Return),
    ("sampler_state", Kind::StateBlock),
    ("sizeof", Kind::Sizeof),
    ("stateblock_state", Kind::StateBlock),
    ("string", Kind::StringType),
    ("String", Kind::StringType),
    ("struct", Kind::Struct),
    ("switch", Kind::Switch),
    ("tbuffer", Kind::Tbuffer),
    ("technique10", Kind::Technique10),
    ("technique11", Kind::Technique11),
    ("template", Kind::Template),
    ("true", Kind::True),
    ("typedef", Kind::Typedef),
    ("typename", Kind::Typename),
    ("unsigned", Kind::Unsigned),
    ("using", Kind::Using),
    ("vector", Kind::Vector),
    ("void", Kind::Void),
    ("while", Kind::While),
];

const RESERVED: &str = "auto catch const_cast delete dynamic_cast explicit friend goto mutable \
    new private protected public reinterpret_cast signed static_cast throw try union virtual";

/// The words that stand for [`Modifiers`].
pub const MODIFIERS: &[(&str, Modifiers)] = &[
    ("in", Modifiers::IN),
    ("out", Modifiers::OUT),
    ("inout", Modifiers::IN.union(Modifiers::OUT)),
    ("uniform", Modifiers::UNIFORM),
    ("const", Modifiers::CONST),
    ("static", Modifiers::STATIC),
    ("extern", Modifiers::EXTERN),
    ("shared", Modifiers::SHARED),
    ("groupshared", Modifiers::GROUPSHARED),
    ("volatile", Modifiers::VOLATILE),
    ("inline", Modifiers::INLINE),
    ("export", Modifiers::EXPORT),
    ("linear", Modifiers::LINEAR),
    ("centroid", Modifiers::CENTROID),
    ("nointerpolation", Modifiers::NOINTERPOLATION),
    ("noperspective", Modifiers::NOPERSPECTIVE),
    ("point", Modifiers::POINT),
    ("line", Modifiers::LINE),
    ("triangle", Modifiers::TRIANGLE),
    ("lineadj", Modifiers::LINEADJ),
    ("triangleadj", Modifiers::TRIANGLEADJ),
    ("precise", Modifiers::PRECISE),
    ("sample", Modifiers::SAMPLE),
    ("center", Modifiers::CENTER),
    ("globallycoherent", Modifiers::GLOBALLY_COHERENT),
    ("single", Modifiers::SINGLE),
    ("vertices", Modifiers::VERTICES),
    ("indices", Modifiers::INDICES),
    ("primitives", Modifiers::PRIMITIVES),
    ("payload", Modifiers::PAYLOAD),
];

/// The modifiers that are no keywords, so that a variable can be called `sample`.
const CONTEXTUAL: Modifiers = Modifiers::PRECISE
    .union(Modifiers::SAMPLE)
    .union(Modifiers::CENTER)
    .union(Modifiers::GLOBALLY_COHERENT)
    .union(Modifiers::SINGLE)
    .union(Modifiers::VERTICES)
    .union(Modifiers::INDICES)
    .union(Modifiers::PRIMITIVES)
    .union(Modifiers::PAYLOAD);

const OBJECTS: &[(&str, ObjectWord)] = {
    use Access::*;
    use ObjectWord::*;
    &[
        ("Buffer", View(Shape::Buffer, Read)),
        ("ByteAddressBuffer", View(Shape::Raw, Read)),
        ("StructuredBuffer", View(Shape::Structured, Read)),
        ("Texture1D", View(Shape::Texture1D, Read)),
        ("Texture1DArray", View(Shape::Texture1DArray, Read)),
        ("Texture2D", View(Shape::Texture2D, Read)),
        ("Texture2DArray", View(Shape::Texture2DArray, Read)),
        ("Texture2DMS", View(Shape::Texture2DMs, Read)),
        ("Texture2DMSArray", View(Shape::Texture2DMsArray, Read)),
        ("Texture3D", View(Shape::Texture3D, Read)),
        ("TextureCube", View(Shape::Cube, Read)),
        ("TextureCubeArray", View(Shape::CubeArray, Read)),
        ("RWBuffer", View(Shape::Buffer, ReadWrite)),
        ("RWByteAddressBuffer", View(Shape::Raw, ReadWrite)),
        ("RWStructuredBuffer", View(Shape::Structured, ReadWrite)),
        ("RWTexture1D", View(Shape::Texture1D, ReadWrite)),
        ("RWTexture1DArray", View(Shape::Texture1DArray, ReadWrite)),
        ("RWTexture2D", View(Shape::Texture2D, ReadWrite)),
        ("RWTexture2DArray", View(Shape::Texture2DArray, ReadWrite)),
        ("RWTexture3D", View(Shape::Texture3D, ReadWrite)),
        (
            "RasterizerOrderedBuffer",
            View(Shape::Buffer, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedByteAddressBuffer",
            View(Shape::Raw, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedStructuredBuffer",
            View(Shape::Structured, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedTexture1D",
            View(Shape::Texture1D, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedTexture1DArray",
            View(Shape::Texture1DArray, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedTexture2D",
            View(Shape::Texture2D, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedTexture2DArray",
            View(Shape::Texture2DArray, RasterizerOrdered),
        ),
        (
            "RasterizerOrderedTexture3D",
            View(Shape::Texture3D, RasterizerOrdered),
        ),
        ("AppendStructuredBuffer", View(Shape::Structured, Append)),
        ("ConsumeStructuredBuffer", View(Shape::Structured, Consume)),
        ("texture", LegacyTexture(Shape::None)),
        ("texture1D", LegacyTexture(Shape::Texture1D)),
        ("texture2D", LegacyTexture(Shape::Texture2D)),
        ("texture3D", LegacyTexture(Shape::Texture3D)),
        ("textureCUBE", LegacyTexture(Shape::Cube)),
        ("SamplerState", Sampler(Shape::None)),
        ("sampler", Sampler(Shape::None)),
        ("sampler1D", Sampler(Shape::Texture1D)),
        ("sampler2D", Sampler(Shape::Texture2D)),
        ("sampler3D", Sampler(Shape::Texture3D)),
        ("samplerCUBE", Sampler(Shape::Cube)),
        ("SamplerComparisonState", ComparisonSampler),
        ("InputPatch", InputPatch),
        ("OutputPatch", OutputPatch),
        ("PointStream", Stream(StreamKind::Point)),
        ("LineStream", Stream(StreamKind::Line)),
        ("TriangleStream", Stream(StreamKind::Triangle)),
        ("VertexShader", Effect(EffectObject::VertexShader)),
        ("vertexshader", Effect(EffectObject::VertexShader)),
        ("PixelShader", Effect(EffectObject::PixelShader)),
        ("pixelshader", Effect(EffectObject::PixelShader)),
        ("GeometryShader", Effect(EffectObject::GeometryShader)),
        ("HullShader", Effect(EffectObject::HullShader)),
        ("DomainShader", Effect(EffectObject::DomainShader)),
        ("ComputeShader", Effect(EffectObject::ComputeShader)),
        ("vertexfragment", Effect(EffectObject::VertexFragment)),
        ("pixelfragment", Effect(EffectObject::PixelFragment)),
        ("BlendState", Effect(EffectObject::BlendState)),
        ("DepthStencilState", Effect(EffectObject::DepthStencilState)),
        ("RasterizerState", Effect(EffectObject::RasterizerState)),
        ("RenderTargetView", Effect(EffectObject::RenderTargetView)),
        ("DepthStencilView", Effect(EffectObject::DepthStencilView)),
        ("stateblock", Effect(EffectObject::StateBlock)),
    ]
};

/// The words that Direct3D 9 took in any letter case, written here in lower case.
const ANY_CASE: &[(&str, Kind, Meaning)] = &[
    ("asm", Kind::Asm, Meaning::None),
    ("decl", Kind::Decl, Meaning::None),
    ("pass", Kind::Pass, Meaning::None),
    ("technique", Kind::Technique, Meaning::None),
    ("dword", Kind::Identifier, Meaning::LegacyType(TypeId::UINT)),
    (
        "float",
        Kind::Identifier,
        Meaning::LegacyType(TypeId::FLOAT),
    ),
    (
        "vector",
        Kind::Identifier,
        Meaning::LegacyType(TypeId::vector(Scalar::Float, 4)),
    ),
    (
        "matrix",
        Kind::Identifier,
        Meaning::LegacyType(TypeId::matrix(Scalar::Float, 4, 4)),
    ),
    (
        "string",
        Kind::Identifier,
        Meaning::LegacyType(TypeId::STRING),
    ),
    (
        "texture",
        Kind::Identifier,
        Meaning::Object(ObjectWord::LegacyTexture(Shape::None)),
    ),
    (
        "pixelshader",
        Kind::Identifier,
        Meaning::Object(ObjectWord::Effect(EffectObject::PixelShader)),
    ),
    (
        "vertexshader",
        Kind::Identifier,
        Meaning::Object(ObjectWord::Effect(EffectObject::VertexShader)),
    ),
];

/// What the lexer and the parser make of a spelling.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// The kind of token that it makes, if it is a word.
    pub kind: Kind,
    pub meaning: Meaning,
}

impl Class {
    const fn identifier(meaning: Meaning) -> Self {
        Self {
            kind: Kind::Identifier,
            meaning,
        }
    }
}

/// The words that have one spelling, in a hash table with linear probing.
///
/// It is no `HashMap`, because leak checkers report one that is never dropped as a possible leak.
struct Words {
    /// Positions in `words`, or `u16::MAX`. Most are vacant, so a user's name seldom meets a word.
    slots: [u16; Self::SLOTS],
    words: Vec<(&'static str, Class)>,
}

impl Words {
    const SLOTS: usize = 2048;

    fn new() -> Self {
        let mut table = Self {
            slots: [u16::MAX; Self::SLOTS],
            words: Vec::with_capacity(Self::SLOTS / 4),
        };
        for &(word, kind) in KEYWORDS {
            table.add(word, kind, Meaning::None);
        }
        for word in RESERVED.split(' ') {
            table.add(word, Kind::Reserved, Meaning::None);
        }
        for &(word, modifier) in MODIFIERS {
            let kind = if CONTEXTUAL.contains(modifier) {
                Kind::Identifier
            } else {
                Kind::Modifier
            };
            table.add(word, kind, Meaning::Modifier(modifier));
        }
        for &(word, object) in OBJECTS {
            table.add(word, Kind::ObjectType, Meaning::Object(object));
        }
        let subobjects = SubobjectKind::VARIANTS.iter();
        let subobjects = subobjects.map(|&kind| (kind.into(), Predefined::Subobject(kind)));
        for (word, meaning) in subobjects.chain(predefined::NAMES.iter().copied()) {
            table.add(word, Kind::Identifier, Meaning::Predefined(meaning));
        }
        for &intrinsic in Intrinsic::ALL {
            table.add(
                intrinsic.name(),
                Kind::Identifier,
                Meaning::Intrinsic(intrinsic),
            );
        }
        table.add(
            "row_major",
            Kind::Modifier,
            Meaning::Majority(Majority::Row),
        );
        table.add(
            "column_major",
            Kind::Modifier,
            Meaning::Majority(Majority::Column),
        );
        table.add("unorm", Kind::Modifier, Meaning::Norm(Norm::Unorm));
        table.add("snorm", Kind::Modifier, Meaning::Norm(Norm::Snorm));
        table.add(
            "ConstantBuffer",
            Kind::Identifier,
            Meaning::Buffer(BufferKind::Constant),
        );
        table.add(
            "TextureBuffer",
            Kind::Identifier,
            Meaning::Buffer(BufferKind::Texture),
        );
        table.add("_Static_assert", Kind::Identifier, Meaning::StaticAssert);
        table.add("__decltype", Kind::Identifier, Meaning::TypeOf);
        table.add("dword", Kind::Identifier, Meaning::Type(TypeId::UINT));
        table
    }

    fn add(&mut self, word: &'static str, kind: Kind, meaning: Meaning) {
        let slot = self.find(word).expect_err("each word is listed once");
        self.slots[slot] = self.words.len() as u16;
        self.words.push((word, Class { kind, meaning }));
    }

    /// The class of `text`, or else the vacant slot for it.
    #[inline]
    fn find(&self, text: &str) -> Result<Class, usize> {
        let mut slot = FxBuildHasher.hash_one(text) as usize % Self::SLOTS;
        while let Some(&(word, class)) = self.words.get(usize::from(self.slots[slot])) {
            if word == text {
                return Ok(class);
            }
            slot = (slot + 1) % Self::SLOTS;
        }
        Err(slot)
    }
}

static WORDS: LazyLock<Words> = LazyLock::new(Words::new);

/// The class of any spelling. This runs once for each distinct spelling of a compile.
pub fn classify(text: &str) -> Class {
    let first = text.as_bytes().first().map_or(0, u8::to_ascii_lowercase);
    if first.is_ascii_lowercase() || first == b'_' {
        if let Ok(class) = WORDS.find(text) {
            return class;
        }
        if let Some(ty) = numeric_type(text.as_bytes(), plain_scalar) {
            return Class::identifier(Meaning::Type(ty));
        }
        if let Some(ty) = numeric_type(text.as_bytes(), sized_scalar) {
            return Class::identifier(Meaning::SizedType(ty));
        }
        for &(word, kind, meaning) in ANY_CASE {
            if word.len() == text.len()
                && word.as_bytes()[0] == first
                && word.eq_ignore_ascii_case(text)
            {
                return Class { kind, meaning };
            }
        }
    }
    let is_name = matches!(first, b'a'..=b'z' | b'_' | b':');
    if is_name && text.as_bytes().contains(&b':') && text.contains("::") {
        Class::identifier(Meaning::Qualified)
    } else {
        Class::identifier(Meaning::None)
    }
}

fn plain_scalar(name: &[u8]) -> Option<Scalar> {
    Some(match name {
        b"bool" => Scalar::Bool,
        b"int" => Scalar::Int,
        b"uint" => Scalar::Uint,
        b"half" => Scalar::Half,
        b"float" => Scalar::Float,
        b"double" => Scalar::Double,
        b"min16float" => Scalar::Min16Float,
        b"min10float" => Scalar::Min10Float,
        b"min16int" => Scalar::Min16Int,
        b"min12int" => Scalar::Min12Int,
        b"min16uint" => Scalar::Min16Uint,
        _ => return None,
    })
}

/// The scalars of [`Meaning::SizedType`].
fn sized_scalar(name: &[u8]) -> Option<Scalar> {
    Some(match name {
        b"int16_t" => Scalar::Int16,
        b"int32_t" => Scalar::Int,
        b"int64_t" => Scalar::Int64,
        b"uint16_t" => Scalar::Uint16,
        b"uint32_t" | b"dword" => Scalar::Uint,
        b"uint64_t" => Scalar::Uint64,
        b"float16_t" => Scalar::Float16,
        b"float32_t" => Scalar::Float,
        b"float64_t" => Scalar::Double,
        b"int8_t4_packed" => Scalar::Int8x4Packed,
        b"uint8_t4_packed" => Scalar::Uint8x4Packed,
        _ => return None,
    })
}

/// The type that a name such as `float`, `int3` or `half2x4` stands for. `scalar` knows the names
/// of the scalars.
#[inline]
fn numeric_type(text: &[u8], scalar: fn(&[u8]) -> Option<Scalar>) -> Option<TypeId> {
    match text {
        [name @ .., rows @ b'1'..=b'4', b'x', columns @ b'1'..=b'4'] => {
            Some(TypeId::matrix(scalar(name)?, rows - b'0', columns - b'0'))
        }
        [name @ .., columns @ b'1'..=b'4'] => Some(TypeId::vector(scalar(name)?, columns - b'0')),
        name => scalar(name).map(TypeId::scalar),
    }
}
