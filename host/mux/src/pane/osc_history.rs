//! A bounded history of the OSC sequences that a pane printed.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::events::Osc;

/// The limits of an [`OscHistory`]: sequences per OSC number, sequences in total, and payload size.
const MAX_COUNT_PER_NUMBER: usize = 8;
const MAX_TOTAL_COUNT: usize = 64;
const MAX_PAYLOAD_BYTES: usize = 4096;

/// A pane's most recent OSC sequences, which are replayed to new subscribers.
#[derive(Clone, Default)]
pub struct OscHistory(VecDeque<Arc<Osc>>);

impl OscHistory {
    pub fn push(&mut self, osc: &Arc<Osc>) {
        if osc.payload.len() > MAX_PAYLOAD_BYTES {
            return;
        }
        // The per-number limit keeps an animated title from evicting the other sequences.
        let mut same_number_indices =
            (0..self.0.len()).rev().filter(|&index| self.0[index].number == osc.number);
        if let Some(oldest_index) = same_number_indices.nth(MAX_COUNT_PER_NUMBER - 1) {
            self.0.remove(oldest_index);
        } else if self.0.len() == MAX_TOTAL_COUNT {
            self.0.pop_front();
        }
        self.0.push_back(osc.clone());
    }

    /// Returns the sequences, oldest first.
    pub fn to_vec(&self) -> Vec<Arc<Osc>> {
        self.0.iter().cloned().collect()
    }
}

impl FromIterator<Arc<Osc>> for OscHistory {
    fn from_iter<I: IntoIterator<Item = Arc<Osc>>>(oscs: I) -> Self {
        Self(oscs.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::PaneId;

    fn list_retained_numbers(numbers: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut history = OscHistory::default();
        for number in numbers {
            let payload = String::new();
            let osc = Osc { pane: PaneId(1), number, payload, serial: 0, foreground_group: 0 };
            history.push(&Arc::new(osc));
        }
        history.to_vec().iter().map(|osc| osc.number).collect()
    }

    #[test]
    fn evicts_same_number_before_other_numbers() {
        let retained_numbers = list_retained_numbers([7].into_iter().chain([2; 100]));
        assert_eq!(retained_numbers, [&[7][..], &[2; MAX_COUNT_PER_NUMBER]].concat());
    }

    #[test]
    fn evicts_oldest_sequence_at_total_limit() {
        assert_eq!(list_retained_numbers(0..65), Vec::from_iter(1..65));
    }
}
