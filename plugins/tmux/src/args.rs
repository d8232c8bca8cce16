//! getopt-style parsing of flags and their values.

use std::str::FromStr;

use witty_sdk::{Error, Result};

pub struct Args {
    flags: Vec<(char, String)>,
    /// The positional arguments, which follow the flags.
    pub positionals: Vec<String>,
}

impl Args {
    /// Parses `words`. `option_string` has getopt's syntax: `:` follows each flag that takes a
    /// value.
    pub fn parse(option_string: &str, words: &[String]) -> Result<Self, String> {
        let mut flags = Vec::new();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next_if(|word| word.len() > 1 && word.starts_with('-')) {
            if word == "--" {
                break;
            }
            let mut letters = word[1..].chars();
            while let Some(letter) = letters.next() {
                match option_string.split_once(letter).filter(|_| letter != ':') {
                    None if letter == '-' => return Err(format!("unsupported flag {word}")),
                    None => return Err(format!("unsupported flag -{letter}")),
                    Some((_, remaining_options)) if remaining_options.starts_with(':') => {
                        let value = match letters.as_str() {
                            "" => words.next().ok_or(format!("-{letter} expects an argument"))?,
                            attached => attached,
                        };
                        flags.push((letter, value.to_owned()));
                        break;
                    }
                    Some(_) => flags.push((letter, String::new())),
                }
            }
        }
        Ok(Self { flags, positionals: words.cloned().collect() })
    }

    pub fn has_flag(&self, flag: char) -> bool {
        self.get_value(flag).is_some()
    }

    pub fn get_value(&self, flag: char) -> Option<&str> {
        self.get_values(flag).last()
    }

    pub fn get_values(&self, flag: char) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |(letter, _)| *letter == flag).map(|(_, value)| &**value)
    }

    pub fn get_positional(&self, index: usize) -> Option<&str> {
        self.positionals.get(index).map(String::as_str)
    }

    pub fn parse_number<T: FromStr>(&self, flag: char, label: &str) -> Result<Option<T>> {
        self.get_value(flag).map(|text| parse_number(text, label)).transpose()
    }

    /// Parses the value of `flag` as a cell count, or as a percentage of `total`.
    pub fn parse_cell_count(&self, flag: char, label: &str, total: u16) -> Result<Option<u16>> {
        let parse_size = |text: &str| match text.strip_suffix('%') {
            Some(percentage) => parse_number(percentage, label)
                .map(|percentage| apply_percentage(percentage, total)),
            None => parse_number(text, label),
        };
        self.get_value(flag).map(parse_size).transpose()
    }
}

pub fn apply_percentage(percentage: u8, total: u16) -> u16 {
    (u32::from(total) * u32::from(percentage.min(100)) / 100) as u16
}

pub fn parse_number<T: FromStr>(text: &str, label: &str) -> Result<T> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let reason = if is_digits { "too large" } else { "invalid" };
    text.parse().map_err(|_| Error::invalid(format!("{label} {reason}")))
}
