//! The numeric parameters of a control sequence.

/// The maximum number of parameters in a sequence, which equals vte's limit.
const MAX_PARAMS: usize = 32;

#[derive(Default)]
pub(crate) struct Params {
    values: [u16; MAX_PARAMS],
    len: usize,
    /// Bit `n` is set if a colon, not a semicolon, follows value `n`.
    colon_mask: u32,
}

impl Params {
    /// Parses the most common kind of sequence, which has only digits and semicolons between `CSI`
    /// and its final byte. Returns the final byte and the remaining bytes, or `None` if vte must
    /// parse it.
    #[inline]
    pub(super) fn parse_plain_csi<'a>(&mut self, bytes: &'a [u8]) -> Option<(u8, &'a [u8])> {
        let mut len = 0;
        let mut value = 0;
        let mut bytes = bytes.iter();
        loop {
            let byte = *bytes.next()?;
            if byte.is_ascii_digit() {
                value = (value * 10 + u32::from(byte - b'0')).min(u16::MAX.into());
                continue;
            }
            *self.values.get_mut(len)? = value as u16;
            len += 1;
            value = 0;
            if byte != b';' {
                self.len = len;
                self.colon_mask = 0;
                return matches!(byte, b'@'..=b'~').then_some((byte, bytes.as_slice()));
            }
        }
    }

    pub fn values(&self) -> &[u16] {
        &self.values[..self.len]
    }

    /// Returns the value at `index`, or 0 if it was omitted.
    pub fn get(&self, index: usize) -> u16 {
        self.values().get(index).copied().unwrap_or(0)
    }

    /// Returns the value at `index`, or `default` if it is 0 or omitted.
    pub fn get_or(&self, index: usize, default: usize) -> usize {
        match self.get(index) {
            0 => default,
            value => value.into(),
        }
    }

    /// Returns the number of values that are joined by colons to the one at `index`.
    pub fn count_subparameters(&self, index: usize) -> usize {
        (self.colon_mask >> index).trailing_ones() as usize
    }
}

impl From<&vte::Params> for Params {
    fn from(groups: &vte::Params) -> Self {
        let mut params = Self::default();
        for group in groups {
            for (index, &value) in group.iter().enumerate() {
                params.values[params.len] = value;
                params.colon_mask |= u32::from(index + 1 < group.len()) << params.len;
                params.len += 1;
            }
        }
        params
    }
}
