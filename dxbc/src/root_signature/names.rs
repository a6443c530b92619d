//! The named numbers of a root signature. The parser reads the names, and the rules allow only
//! these numbers.

use hlslc_common::ShaderKind;

/// A set of names that start alike.
pub(super) struct Names {
    /// For messages.
    pub what: &'static str,
    pub prefix: &'static str,
    pub rows: &'static [(&'static str, u32)],
}

/// What follows `prefix` in `word`, in any letter case.
fn after<'a>(word: &'a str, prefix: &str) -> Option<&'a str> {
    word.split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

impl Names {
    pub fn value_of(&self, word: &str) -> Option<u32> {
        let rest = after(word, self.prefix)?;
        self.rows
            .iter()
            .find(|row| row.0.eq_ignore_ascii_case(rest))
            .map(|row| row.1)
    }

    pub fn has(&self, value: u32) -> bool {
        self.rows.iter().any(|row| row.1 == value)
    }

    /// Of flags: all of them together.
    pub fn all(&self) -> u32 {
        self.rows.iter().fold(0, |all, row| all | row.1)
    }
}

const ROOT_FLAGS: Names = Names {
    rows: &[
        ("ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT", 1),
        ("DENY_VERTEX_SHADER_ROOT_ACCESS", 1 << 1),
        ("DENY_HULL_SHADER_ROOT_ACCESS", 1 << 2),
        ("DENY_DOMAIN_SHADER_ROOT_ACCESS", 1 << 3),
        ("DENY_GEOMETRY_SHADER_ROOT_ACCESS", 1 << 4),
        ("DENY_PIXEL_SHADER_ROOT_ACCESS", 1 << 5),
        ("ALLOW_STREAM_OUTPUT", 1 << 6),
        ("LOCAL_ROOT_SIGNATURE", 1 << 7),
        ("DENY_AMPLIFICATION_SHADER_ROOT_ACCESS", 1 << 8),
        ("DENY_MESH_SHADER_ROOT_ACCESS", 1 << 9),
        ("CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED", 1 << 10),
        ("SAMPLER_HEAP_DIRECTLY_INDEXED", 1 << 11),
    ],
    what: "a root signature flag",
    prefix: "",
};

pub(super) const VISIBLE_TO_ALL: u32 = 0;

pub(super) const VISIBILITIES: Names = Names {
    what: "a visibility",
    prefix: "SHADER_VISIBILITY_",
    rows: &[
        ("ALL", VISIBLE_TO_ALL),
        ("VERTEX", 1),
        ("HULL", 2),
        ("DOMAIN", 3),
        ("GEOMETRY", 4),
        ("PIXEL", 5),
        ("AMPLIFICATION", 6),
        ("MESH", 7),
    ],
};

/// The names that depend on the compiler. FXC has the first of DXC's.
pub(super) struct Edition {
    pub flags: Names,
    pub visibilities: Names,
}

pub(super) const DXC: Edition = Edition {
    flags: ROOT_FLAGS,
    visibilities: VISIBILITIES,
};
pub(super) const FXC: Edition = Edition {
    flags: Names {
        rows: ROOT_FLAGS.rows.split_at(7).0,
        ..ROOT_FLAGS
    },
    visibilities: Names {
        rows: VISIBILITIES.rows.split_at(6).0,
        ..VISIBILITIES
    },
};

/// The root flag that denies the stage with this visibility its access.
pub(super) fn denial_of(visibility: u32) -> u32 {
    const FIRST_LATER: u32 = 6;
    1 << if visibility < FIRST_LATER {
        visibility
    } else {
        visibility + 2
    }
}

/// The visibility that names one stage.
pub(super) fn visibility_of(kind: ShaderKind) -> Option<u32> {
    let stages = [
        ShaderKind::Vertex,
        ShaderKind::Hull,
        ShaderKind::Domain,
        ShaderKind::Geometry,
        ShaderKind::Pixel,
        ShaderKind::Amplification,
        ShaderKind::Mesh,
    ];
    stages
        .into_iter()
        .zip(1..)
        .find(|row| row.0 == kind)
        .map(|row| row.1)
}

pub(super) const DESCRIPTORS_VOLATILE: u32 = 1;
pub(super) const DATA_STATIC: u32 = 8;
pub(super) const KEEPS_BOUNDS_CHECKS: u32 = 0x1_0000;

pub(super) const RANGE_FLAGS: Names = Names {
    what: "a descriptor range flag",
    prefix: "",
    rows: &[
        ("DATA_VOLATILE", 2),
        ("DATA_STATIC_WHILE_SET_AT_EXECUTE", 4),
        ("DATA_STATIC", DATA_STATIC),
        ("DESCRIPTORS_VOLATILE", DESCRIPTORS_VOLATILE),
        (
            "DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS",
            KEEPS_BOUNDS_CHECKS,
        ),
    ],
};

pub(super) const DATA_FLAGS: Names = Names {
    what: "a root descriptor flag",
    prefix: "",
    rows: RANGE_FLAGS.rows.split_at(3).0,
};

pub(super) const ADDRESS_MODES: Names = Names {
    what: "an address mode",
    prefix: "TEXTURE_ADDRESS_",
    rows: &[
        ("WRAP", 1),
        ("MIRROR", 2),
        ("CLAMP", 3),
        ("BORDER", 4),
        ("MIRROR_ONCE", 5),
    ],
};

pub(super) const COMPARISONS: Names = Names {
    what: "a comparison function",
    prefix: "COMPARISON_",
    rows: &[
        ("NEVER", 1),
        ("LESS", 2),
        ("EQUAL", 3),
        ("LESS_EQUAL", 4),
        ("GREATER", 5),
        ("NOT_EQUAL", 6),
        ("GREATER_EQUAL", 7),
        ("ALWAYS", 8),
    ],
};

pub(super) const BORDER_COLOURS: Names = Names {
    what: "a border colour",
    prefix: "STATIC_BORDER_COLOR_",
    rows: &[
        ("TRANSPARENT_BLACK", 0),
        ("OPAQUE_BLACK", 1),
        ("OPAQUE_WHITE", 2),
    ],
};

/// A filter is one of these, after one of [`REDUCTIONS`].
const FILTERS: Names = Names {
    what: "a filter",
    prefix: "",
    rows: &[
        ("MIN_MAG_MIP_POINT", 0),
        ("MIN_MAG_POINT_MIP_LINEAR", 0x1),
        ("MIN_POINT_MAG_LINEAR_MIP_POINT", 0x4),
        ("MIN_POINT_MAG_MIP_LINEAR", 0x5),
        ("MIN_LINEAR_MAG_MIP_POINT", 0x10),
        ("MIN_LINEAR_MAG_POINT_MIP_LINEAR", 0x11),
        ("MIN_MAG_LINEAR_MIP_POINT", 0x14),
        ("MIN_MAG_MIP_LINEAR", 0x15),
        ("ANISOTROPIC", 0x55),
    ],
};

const REDUCTIONS: [(&str, u32); 4] = [
    ("FILTER_", 0),
    ("FILTER_COMPARISON_", 0x80),
    ("FILTER_MINIMUM_", 0x100),
    ("FILTER_MAXIMUM_", 0x180),
];

pub(super) fn filter_of(word: &str) -> Option<u32> {
    REDUCTIONS
        .iter()
        .find_map(|&(prefix, reduction)| Some(FILTERS.value_of(after(word, prefix)?)? | reduction))
}

pub(super) fn is_filter(value: u32) -> bool {
    REDUCTIONS
        .iter()
        .any(|&(_, reduction)| FILTERS.has(value ^ reduction))
}
