//! Two libraries. Each shader and each exported function is compared with the one of its name.

use hlslc_common::Name;
use hlslc_vsir::{Program, RecordRole};

use super::{Part, Verdict};

/// The name that a report gives a unit.
fn name_of(unit: &Program) -> Name {
    let name = unit.entry.map(|id| unit.functions[id].name.clone());
    name.unwrap_or_default()
}

/// Overloads share their name, and differ in their symbols.
fn counterpart<'a>(unit: &Program, library: &'a Program) -> Option<&'a Program> {
    let namesakes = || {
        let units = library.units.iter();
        units.filter(|it| name_of(it) == name_of(unit))
    };
    namesakes()
        .find(|it| it.attributes.symbol == unit.attributes.symbol)
        .or_else(|| namesakes().next().filter(|_| namesakes().count() == 1))
}

fn has_statics(unit: &Program) -> bool {
    let mut records = unit.records.iter();
    records.any(|(_, it)| it.role == RecordRole::Static)
}

pub(super) fn compare(
    [first, second]: [&Program; 2],
    compare_units: impl Fn([&Program; 2]) -> Part,
) -> Vec<Part> {
    let named = |unit, part| Part {
        name: name_of(unit).to_string(),
        ..part
    };
    let missing = |which| Part::new(Verdict::Different, format!("the {which} library lacks it"));
    let of_first = first.units.iter().map(|unit| {
        let compared = counterpart(unit, second).map(|other| {
            // Two compilers lay those out in their own ways, so they cannot be given equal values.
            if has_statics(unit) || has_statics(other) {
                let why = "it keeps static variables from one call to the next";
                return Part::new(Verdict::Incomparable, why);
            }
            compare_units([unit, other])
        });
        named(unit, compared.unwrap_or_else(|| missing("second")))
    });
    let only_in_second = (second.units.iter())
        .filter(|unit| counterpart(unit, first).is_none())
        .map(|unit| named(unit, missing("first")));
    of_first.chain(only_in_second).collect()
}
