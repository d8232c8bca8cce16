//! Sanitizes text that comes from programs in panes.

const MAX_MESSAGE_CHARS: usize = 256;

/// Replaces each run of whitespace and control characters in `text` with one space, and truncates
/// the result to [`MAX_MESSAGE_CHARS`].
pub fn to_single_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_control() || character.is_whitespace());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((end_offset, _)) => format!("{}…", &line[..end_offset]),
        None => line,
    }
}

/// Returns whether `text` is free of control and bidirectional characters, so that a shell prompt
/// displays it unchanged.
pub fn is_typeable(text: &str) -> bool {
    !text.contains(|character: char| character.is_control() || is_bidi_control(character))
}

fn is_bidi_control(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collapses_whitespace_and_control_characters() {
        assert_eq!(to_single_line(" a\x1b[2J\n\tb "), "a [2J b");
    }

    #[test]
    fn truncates_line_only_over_limit() {
        let line = "é".repeat(MAX_MESSAGE_CHARS);
        assert_eq!(to_single_line(&line), line);
        assert_eq!(to_single_line(&format!("{line}x")), format!("{line}…"));
    }

    #[test]
    fn rejects_control_and_bidi_characters() {
        assert!(is_typeable("a b 'é' $(c)"));
        for text in ["a\n", "\x1b", "a\u{202e}b", "\u{2066}"] {
            assert!(!is_typeable(text), "{text:?}");
        }
    }
}
