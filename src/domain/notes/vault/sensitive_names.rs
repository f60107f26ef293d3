//! Which folders to suggest as confidential when a vault is first set up.

use crate::domain::primitives::normalize;

const WORDS: &str = "accounts bank banking client clients confidential credentials customers diary \
    family finance finances financial health hr insurance journal journals legal medical money \
    passwords people personal private salary secret secrets tax taxes therapy";

/// It goes by English words in the name, so it is only a suggestion.
pub fn sounds_sensitive(folder_name: &str) -> bool {
    let name = normalize(folder_name);
    name.split(|c: char| !c.is_alphabetic()).any(|word| WORDS.split(' ').any(|known| known == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_count_in_any_case_and_beside_numbers_or_pictures() {
        for name in ["Private", "03 - HEALTH", "💰Finances", "tax_2026", "20Journal"] {
            assert!(sounds_sensitive(name), "{name}");
        }
        for name in ["Syntax", "Chrome", "Projects", "", "2026"] {
            assert!(!sounds_sensitive(name), "{name}");
        }
    }
}
