//! Maps the keys of non-Latin keyboard layouts to the US keys in the same positions.

use super::{Key, KeyEvent, Modifiers};

const US_KEYS: &str = "qwertyuiop[]asdfghjkl;'zxcvbnm,./`";

/// The characters at the positions of [`US_KEYS`] in the Russian, Ukrainian, Greek, Hebrew and
/// Arabic layouts. They are the fallback for terminals that report no position for a text key.
const LAYOUTS: [&str; 5] = [
    "йцукенгшщзхъфывапролджэячсмитьбю.ё",
    "йцукенгшщзхїфівапролджєячсмитьбю.'",
    ";ςερτυθιοπ[]ασδφγηξκλ;'ζχψωβνμ,./`",
    "/'קראטוןםפ][שדגכעיחלךף,זסבהנמצתץ.;",
    "ضصثقفغعهخحجدشسيبلاتنمكطئءؤرﻻىةوزظذ",
];

impl KeyEvent {
    /// Returns the event that a US layout would produce, if the key's character is not ASCII.
    ///
    /// An ASCII key is unchanged, so that Dvorak and AZERTY letters keep their meaning.
    pub fn to_latin(self) -> Self {
        let Key::Char(character) = self.key else { return self };
        let latin_char = match (character, self.base_layout_key) {
            // The Hebrew layout has punctuation on Q and W.
            ('/', Some(letter @ 'q')) | ('\'', Some(letter @ 'w')) => Some(letter),
            _ if character.is_ascii() => None,
            // Shift or AltGr produced an ASCII symbol, such as the German backslash.
            _ if self
                .typed_char
                .is_some_and(|typed_char| typed_char.is_ascii() && !typed_char.is_alphabetic()) =>
            {
                None
            }
            (_, base_layout_key) => base_layout_key.or_else(|| find_us_key(character)),
        };
        latin_char.map_or(self, |latin_char| Self {
            key: Key::Char(latin_char),
            typed_char: None,
            ..self
        })
    }

    /// Applies [`Self::to_latin`] if Ctrl or Super is held. Other keys type their own text.
    pub fn normalize_shortcut(self) -> Self {
        let is_shortcut = self.modifiers.intersects(Modifiers::CTRL | Modifiers::SUPER);
        if is_shortcut { self.to_latin() } else { self }
    }
}

fn find_us_key(character: char) -> Option<char> {
    let mut pairs = LAYOUTS.iter().flat_map(|layout| layout.chars().zip(US_KEYS.chars()));
    pairs.find(|(layout_char, _)| *layout_char == character).map(|(_, us_key)| us_key)
}
