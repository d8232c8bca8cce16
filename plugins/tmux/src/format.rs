//! tmux format strings: `#{name}`, `#S`, conditionals, comparisons and some modifiers.

use witty_sdk::patterns::Regex;
use witty_sdk::{Error, Result};

use crate::args::parse_number;

const MAX_FORMAT_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 50;

/// Expands `format`. As in tmux, a variable with no value expands to an empty string.
pub fn expand_format(
    format: &str,
    get_variable: &dyn Fn(&str) -> Option<String>,
) -> Result<String> {
    if format.len() > MAX_FORMAT_BYTES {
        return Err(Error::invalid(format!(
            "format too long: expected at most {} KB, found {} bytes",
            MAX_FORMAT_BYTES >> 10,
            format.len()
        )));
    }
    Expander { get_variable, depth: 0 }.expand_text(format)
}

pub fn is_true(value: &str) -> bool {
    !matches!(value, "" | "0")
}

pub fn format_bool(value: bool) -> String {
    u8::from(value).to_string()
}

/// Returns whether `text` matches the shell glob `pattern`.
pub fn matches_glob(pattern: &str, text: &str) -> Result<bool> {
    let mut regex = String::from("(?s)^");
    for letter in pattern.replace("[!", "[^").chars() {
        match letter {
            '*' => regex += ".*",
            '?' => regex += ".",
            '^' if regex.ends_with('[') => regex += "^",
            '.' | '+' | '(' | ')' | '|' | '{' | '}' | '^' | '$' => regex.extend(['\\', letter]),
            _ => regex.push(letter),
        }
    }
    matches_regex(&(regex + "$"), text)
}

fn matches_regex(regex: &str, text: &str) -> Result<bool> {
    Ok(Regex::new(regex)?.find(text)?.is_some())
}

#[derive(Clone, Copy)]
struct Expander<'a> {
    get_variable: &'a dyn Fn(&str) -> Option<String>,
    depth: usize,
}

impl Expander<'_> {
    fn expand_text(mut self, mut format: &str) -> Result<String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::invalid(format!(
                "format nesting exceeds the limit of {MAX_DEPTH} levels"
            )));
        }
        let mut result = String::new();
        while let Some((literal, remaining_text)) = format.split_once('#') {
            result += literal;
            let mut letters = remaining_text.chars();
            let letter = letters.next();
            format = letters.as_str();
            match letter {
                Some('{') => {
                    let create_error = || Error::invalid("invalid format: unclosed #{");
                    let (expression, remaining_text) =
                        split_at_top_level(format, b'}').ok_or_else(create_error)?;
                    result += &self.expand_expression(expression)?;
                    format = remaining_text;
                }
                Some('(') => return Err(Error::invalid("witty does not support #() in formats")),
                Some(escaped_character @ ('#' | ',' | '}')) => result.push(escaped_character),
                _ => match letter.and_then(resolve_alias) {
                    Some(name) => result += &self.expand_operand(name)?,
                    None => result.extend(std::iter::once('#').chain(letter)),
                },
            }
            if result.len() > MAX_RESULT_BYTES {
                return Err(Error::invalid(format!(
                    "expanded format exceeds the limit of {} MB",
                    MAX_RESULT_BYTES >> 20
                )));
            }
        }
        Ok(result + format)
    }

    /// Expands `name` as a nested format if it contains one, and otherwise as a variable name.
    fn expand_operand(self, name: &str) -> Result<String> {
        if name.contains("#{") {
            self.expand_text(name)
        } else {
            Ok((self.get_variable)(name).unwrap_or_default())
        }
    }

    fn expand_expression(self, expression: &str) -> Result<String> {
        let split_operands = |text| {
            split_at_top_level(text, b',').ok_or_else(|| {
                Error::invalid(format!(
                    "invalid format #{{{expression}}}: expected comma-separated operands"
                ))
            })
        };
        if let Some(operands) = expression.strip_prefix('?') {
            let (condition, branches) = split_operands(operands)?;
            let (then_branch, else_branch) = split_operands(branches)?;
            let branch =
                if is_true(&self.expand_operand(condition)?) { then_branch } else { else_branch };
            return self.expand_text(branch);
        }
        let Some((modifier, operands)) =
            split_at_top_level(expression, b':').filter(|_| !expression.starts_with('@'))
        else {
            return self.expand_operand(expression);
        };
        let compare_operands = |predicate: fn(&str, &str) -> Result<bool>| {
            let (left, right) = split_operands(operands)?;
            predicate(&self.expand_text(left)?, &self.expand_text(right)?).map(format_bool)
        };
        match modifier {
            "==" => compare_operands(|left, right| Ok(left == right)),
            "!=" => compare_operands(|left, right| Ok(left != right)),
            "<" => compare_operands(|left, right| Ok(left < right)),
            ">" => compare_operands(|left, right| Ok(left > right)),
            "<=" => compare_operands(|left, right| Ok(left <= right)),
            ">=" => compare_operands(|left, right| Ok(left >= right)),
            "&&" => compare_operands(|left, right| Ok(is_true(left) && is_true(right))),
            "||" => compare_operands(|left, right| Ok(is_true(left) || is_true(right))),
            "m" => compare_operands(matches_glob),
            "m/r" => compare_operands(matches_regex),
            "l" => Ok(operands.into()),
            "n" => Ok(self.expand_operand(operands)?.len().to_string()),
            "b" => Ok(self.expand_operand(operands)?.rsplit('/').next().unwrap_or_default().into()),
            _ if modifier.starts_with('=') => {
                let limit = parse_number::<i32>(&modifier[1..], "length")?;
                let value = self.expand_operand(operands)?;
                let max_chars = if limit == 0 { usize::MAX } else { limit.unsigned_abs() as usize };
                let skipped_chars =
                    if limit < 0 { value.chars().count().saturating_sub(max_chars) } else { 0 };
                Ok(value.chars().skip(skipped_chars).take(max_chars).collect())
            }
            _ => Err(Error::invalid(format!("witty does not support #{{{modifier}:}} in formats"))),
        }
    }
}

/// Splits `text` at the first `separator` that is neither escaped nor inside `#{}`.
fn split_at_top_level(text: &str, separator: u8) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    let mut bytes = text.bytes().enumerate().peekable();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'#' => {
                let next_byte = bytes.next_if(|(_, next_byte)| b"{},#:".contains(next_byte));
                depth += usize::from(matches!(next_byte, Some((_, b'{'))));
            }
            _ if byte == separator && depth == 0 => {
                return Some((&text[..index], &text[index + 1..]));
            }
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn resolve_alias(letter: char) -> Option<&'static str> {
    Some(match letter {
        'D' => "pane_id",
        'F' => "window_flags",
        'I' => "window_index",
        'P' => "pane_index",
        'S' => "session_name",
        'T' => "pane_title",
        'W' => "window_name",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_test_format(format: &str) -> Result<String> {
        expand_format(format, &|name| match name {
            "session_name" => Some("main".into()),
            "path" => Some("/usr/lib".into()),
            "zero" => Some("0".into()),
            _ => None,
        })
    }

    #[test]
    fn expands_variables_conditionals_and_modifiers() {
        let cases = [
            ("#S:#{session_name}:#{unknown}", "main:main:"),
            ("## #, #} #x #", "# , } #x #"),
            ("#{?zero,yes,no} #{?path,a#,b,no}", "no a,b"),
            ("#{?#{==:#S,main},#{b:path},}", "lib"),
            ("#{&&:1,#{zero}}#{||:1,#{zero}}#{<:a,b}", "011"),
            ("#{=2:path} #{=-2:path} #{n:path} #{l:#S}", "/u ib 8 #S"),
        ];
        for (format, expected) in cases {
            assert_eq!(expand_test_format(format).as_deref(), Ok(expected), "{format}");
        }
    }

    #[test]
    fn rejects_malformed_and_unsupported_formats() {
        let cases = [
            ("#{path", "unclosed"),
            ("#{?path}", "comma"),
            ("#(date)", "#()"),
            ("#{t:path}", "#{t:}"),
        ];
        for (format, expected) in cases {
            let message = expand_test_format(format).unwrap_err().message;
            assert!(message.contains(expected), "{format}: {message}");
        }
    }

    #[test]
    fn limits_nesting_depth() {
        let nest_conditionals = |depth| "#{?zero,,".repeat(depth) + &"}".repeat(depth);
        assert!(expand_test_format(&nest_conditionals(MAX_DEPTH - 1)).is_ok());
        assert!(expand_test_format(&nest_conditionals(MAX_DEPTH)).is_err());
    }
}
