//! The modifiers that each kind of declaration refuses.

use hlslc_common::Diag;
use hlslc_hir::Modifiers;

use super::Declarator;
use crate::check::{Builder, Scopes};
use crate::words::MODIFIERS;

/// A kind of declaration.
pub struct Rules {
    /// What a message calls it.
    noun: &'static str,
    /// Groups of modifiers, each with its diagnostic. Only the first that applies is reported.
    refused: &'static [Group],
}

type Group = (Modifiers, Diag);

const OF_PARAMETERS: Group = (
    Modifiers::IN
        .union(Modifiers::OUT)
        .union(Modifiers::POINT)
        .union(Modifiers::LINE)
        .union(Modifiers::TRIANGLE)
        .union(Modifiers::LINEADJ)
        .union(Modifiers::VERTICES)
        .union(Modifiers::INDICES)
        .union(Modifiers::PRIMITIVES)
        .union(Modifiers::PAYLOAD)
        .union(Modifiers::TRIANGLEADJ),
    Diag::Syntax,
);
const OF_FUNCTIONS: Group = (
    Modifiers::INLINE.union(Modifiers::EXPORT),
    Diag::MisplacedInline,
);
const CONST: Group = (Modifiers::CONST, Diag::MisplacedConst);
const EXTERN: Group = (Modifiers::EXTERN, Diag::MisplacedExtern);
const GROUPSHARED: Group = (Modifiers::GROUPSHARED, Diag::MisplacedGroupshared);
const SHARED: Group = (Modifiers::SHARED, Diag::MisplacedShared);
const STATIC: Group = (Modifiers::STATIC, Diag::MisplacedStatic);
const UNIFORM: Group = (Modifiers::UNIFORM, Diag::MisplacedUniform);
const VOLATILE: Group = (Modifiers::VOLATILE, Diag::MisplacedVolatile);
/// FXC's grammar has no room for these in a typedef.
const STORAGE_CLASSES: Group = (
    Modifiers::EXTERN
        .union(Modifiers::STATIC)
        .union(Modifiers::GROUPSHARED)
        .union(Modifiers::UNIFORM)
        .union(Modifiers::SHARED)
        .union(OF_FUNCTIONS.0),
    Diag::Syntax,
);

pub const GLOBAL: Rules = Rules {
    noun: "global variable",
    refused: &[OF_PARAMETERS, OF_FUNCTIONS, VOLATILE],
};
/// A global that says `uniform` or `extern`, on top of [`GLOBAL`].
pub const EXPLICIT_UNIFORM: Rules = Rules {
    noun: "uniform",
    refused: &[STATIC, GROUPSHARED],
};
pub const LOCAL: Rules = Rules {
    noun: "variable",
    refused: &[
        OF_PARAMETERS,
        OF_FUNCTIONS,
        EXTERN,
        GROUPSHARED,
        UNIFORM,
        SHARED,
    ],
};
/// On top of [`LOCAL`].
pub const LOCAL_IN_DXC: Rules = Rules {
    noun: "variable",
    refused: &[(
        Modifiers::LINEAR
            .union(Modifiers::CENTROID)
            .union(Modifiers::NOINTERPOLATION)
            .union(Modifiers::NOPERSPECTIVE)
            .union(Modifiers::SAMPLE),
        Diag::Syntax,
    )],
};

/// On top of [`LOCAL`].
pub const LOOP_VARIABLE: Rules = Rules {
    noun: "loop variable",
    refused: &[STATIC],
};
pub const FIELD: Rules = Rules {
    noun: "field",
    refused: &[
        OF_PARAMETERS,
        OF_FUNCTIONS,
        EXTERN,
        GROUPSHARED,
        UNIFORM,
        SHARED,
        VOLATILE,
        CONST,
    ],
};
pub const TYPEDEF: Rules = Rules {
    noun: "type",
    refused: &[OF_PARAMETERS, STORAGE_CLASSES],
};
pub const ANNOTATION: Rules = Rules {
    noun: "annotation",
    refused: &[
        OF_PARAMETERS,
        OF_FUNCTIONS,
        EXTERN,
        STATIC,
        GROUPSHARED,
        UNIFORM,
        SHARED,
    ],
};
pub const PARAMETER: Rules = Rules {
    noun: "parameter",
    refused: &[OF_FUNCTIONS, EXTERN, STATIC, GROUPSHARED, SHARED],
};
pub const FUNCTION: Rules = Rules {
    noun: "function",
    refused: &[OF_PARAMETERS, EXTERN, UNIFORM],
};

impl Rules {
    /// Reports a modifier of `declarator` that this kind of declaration refuses.
    #[inline]
    pub fn check(&self, builder: &mut Builder, scopes: &Scopes, declarator: &Declarator) {
        if declarator.modifiers.is_empty() {
            return;
        }
        for &(group, kind) in self.refused {
            let refused = declarator.modifiers & group;
            if !refused.is_empty() {
                let name = scopes.text(declarator.name);
                let message = format!(
                    "the {} '{name}' cannot be '{}'",
                    self.noun,
                    keyword(refused)
                );
                return builder.error(declarator.name.span, kind, message);
            }
        }
    }
}

/// The keyword for one of `modifiers`.
#[cold]
fn keyword(modifiers: Modifiers) -> &'static str {
    let found = MODIFIERS
        .iter()
        .find(|(_, known)| modifiers.contains(*known));
    found.map_or("", |(word, _)| word)
}
