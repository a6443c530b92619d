//! The name that a misspelt one was probably meant to be.

/// Longer names are not compared, since the cost grows with the square of the length.
const LONGEST_NAME: usize = 64;

/// The first of `candidates` that is the fewest edits from `name`, if that is at most one for three
/// letters. A swap of two neighbours is one edit, and a change of case none.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let most_edits = name.len() / 3;
    let lower = name.to_ascii_lowercase();
    let is_possible = |it: &&str| {
        *it != name && it.len().abs_diff(name.len()) <= most_edits && it.len() <= LONGEST_NAME
    };
    let edits = |it: &str| strsim::osa_distance(&lower, &it.to_ascii_lowercase());
    let scored = candidates
        .into_iter()
        .filter(is_possible)
        .map(|it| (edits(it), it));
    let best = scored.min_by_key(|&(edits, _)| edits)?;
    (best.0 <= most_edits).then_some(best.1)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_a_near_name_is_offered() {
        let names = ["tint", "colour", "uv", "x"];
        assert_eq!(nearest("tnit", names), Some("tint"));
        assert_eq!(nearest("color", names), Some("colour"));
        assert_eq!(nearest("UV", names), Some("uv"));
        assert_eq!(nearest("y", names), None);
        assert_eq!(nearest("normal", names), None);
    }
}
