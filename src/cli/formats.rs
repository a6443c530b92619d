//! The C headers of `/Fh`.

use std::fmt::Write;

use crate::{Profile, ShaderKind, Variant};

/// The keywords of C and C++ that a source or an entry point may well be named after.
const KEYWORDS: &str = "auto bool break case catch char class const continue default delete do \
    double else enum explicit export extern false float for friend goto if inline int long \
    namespace new operator private protected public register restrict return short signed sizeof \
    static struct switch template this throw true try typedef typename union unsigned using \
    virtual void volatile while";

#[derive(Debug, thiserror::Error)]
#[error("'{0}' cannot name a C array: give another with -Vn")]
pub struct BadVariable(String);

/// FXC's name for the array: `g_main`, and before shader model 4 the likes of `g_ps20_main`.
pub fn default_variable(profile: Option<Profile>, entry: &str) -> String {
    let entry = entry
        .trim_start_matches("::")
        .replace("::", "_")
        .replace(|letter: char| !letter.is_alphanumeric(), "_");
    match profile {
        Some(profile) if profile.is_d3d9() && profile.kind != ShaderKind::Effect => {
            // The minor version as the version token has it.
            let minor = match profile.variant {
                Variant::A | Variant::B => 1,
                Variant::Software => 0xff,
                _ => profile.minor,
            };
            format!(
                "g_{}{}{minor:x}_{entry}",
                profile.kind.prefix(),
                profile.major
            )
        }
        _ => format!("g_{entry}"),
    }
}

/// The type of the array's elements. Programs that were written for DXC do not define `BYTE`.
pub fn element_type(profile: Option<Profile>) -> &'static str {
    match profile {
        Some(profile) if profile.major >= 6 => "unsigned char",
        _ => "BYTE",
    }
}

/// A header in FXC's form. Tools read it from the first `const BYTE` to the end of the file.
pub fn header(
    element: &str,
    variable: &str,
    listing: Option<&str>,
    bytes: &[u8],
) -> Result<String, BadVariable> {
    const BYTES_IN_ROW: usize = 6;
    if !variable.split("::").all(is_identifier) {
        return Err(BadVariable(variable.into()));
    }
    let mut out = String::with_capacity(bytes.len() * 6);
    if let Some(listing) = listing {
        out.push_str("#if 0\n");
        for line in listing.split(['\n', '\r']) {
            out.extend([&defuse(line), "\n"]);
        }
        out.push_str("#endif\n\n");
    }
    out.extend(["const ", element, " ", variable, "[] =\n{"]);
    for (index, byte) in bytes.iter().enumerate() {
        if index != 0 {
            out.push_str(", ");
        }
        if index % BYTES_IN_ROW == 0 {
            out.push_str("\n    ");
        }
        write!(out, "{byte:3}").expect("a string takes every write");
    }
    out.push_str("\n};\n");
    Ok(out)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name
            .chars()
            .all(|letter| letter == '_' || letter.is_alphanumeric())
        && !KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Makes a line of a listing harmless. It holds the user's names and strings, and even under `#if
/// 0` C reads comments, trigraphs, directives, quotes and a final backslash.
fn defuse(line: &str) -> String {
    let mut line = line
        .trim_end()
        .replace("/*", "/ *")
        .replace("const BYTE", "const  BYTE")
        .replace("??", "? ?");
    // `%:` is another spelling of `#`.
    if line.contains(['#', '%', '"', '\'']) && !line.trim_start().starts_with("//") {
        line.insert_str(0, "// ");
    }
    if line.ends_with('\\') {
        line.push('.');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_have_the_names_that_fxc_gives() {
        for (profile, name) in [
            ("ps_5_0", "g_go"),
            ("vs_3_0", "g_vs30_go"),
            ("ps_2_b", "g_ps21_go"),
        ] {
            assert_eq!(default_variable(Profile::parse(profile), "go"), name);
        }
        assert_eq!(
            default_variable(Profile::parse("ps_5_0"), "Water::go"),
            "g_Water_go"
        );
    }

    #[test]
    fn a_listing_cannot_break_out_of_a_header() {
        let text = header(
            "BYTE",
            "g",
            Some("#endif\nconst BYTE x /* \\"),
            &[1, 2, 3, 4, 5, 6, 255],
        )
        .unwrap();
        let expected = "#if 0\n// #endif\nconst  BYTE x / * \\.\n#endif\n\n\
            const BYTE g[] =\n{\n      1,   2,   3,   4,   5,   6, \n    255\n};\n";
        assert_eq!(text, expected);
        assert!(
            ["a;b", "2d", "default", ""]
                .iter()
                .all(|name| header("BYTE", name, None, &[]).is_err())
        );
    }
}
