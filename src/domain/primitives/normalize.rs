use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// The form in which keys, labels and folders are compared: without regard to letter case, Unicode
/// form, surrounding space or invisible characters.
pub fn normalize(text: &str) -> String {
    if text.is_ascii() {
        return text.trim().to_ascii_lowercase();
    }
    let folded = text.chars().filter(|c| !is_invisible(*c)).nfkd().default_case_fold().nfkc();
    folded.collect::<String>().trim().to_owned()
}

/// Zero-width and direction-changing characters, which make unlike texts look alike.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}'
        | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{FEFF}'
        | '\u{E0000}'..='\u{E007F}')
}

#[cfg(test)]
mod tests {
    use super::normalize;

    #[test]
    fn spellings_that_a_person_takes_for_the_same_fold_alike() {
        for (one, other) in [
            (" Clients ", "clients"),
            ("Caf\u{e9}", "CAFE\u{301}"),
            ("Ｃｌｉｅｎｔｓ", "clients"),
            ("Straße", "STRASSE"),
            ("cli\u{200b}ents", "clients"),
        ] {
            assert_eq!(normalize(one), normalize(other));
        }
    }
}
