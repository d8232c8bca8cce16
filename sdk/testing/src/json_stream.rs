//! Reading the output of a streaming command.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use serde_json::Value;

use crate::{ChildGuard, MESSAGE_TIMEOUT, PROCESS_TIMEOUT, Sandbox};

/// The values that a command prints with `--json`. The process is killed on drop.
pub struct JsonStream {
    values: Receiver<Value>,
    _process: ChildGuard,
}

impl Sandbox {
    /// Spawns `witty --json` with `arguments`, for a command that streams.
    pub fn spawn_json_stream(&self, arguments: &[&str]) -> JsonStream {
        let mut child = self.spawn(&[&["--json"], arguments].concat());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, values) = channel();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        JsonStream { values, _process: ChildGuard(child) }
    }
}

impl JsonStream {
    /// Waits for the next value that satisfies `predicate`, and returns it.
    #[track_caller]
    pub fn wait_for_value(&mut self, mut predicate: impl FnMut(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PROCESS_TIMEOUT;
        let mut last_value = Value::Null;
        loop {
            assert!(
                Instant::now() < deadline,
                "no matching value in {PROCESS_TIMEOUT:?}; last value: {last_value}"
            );
            match self.values.recv_timeout(MESSAGE_TIMEOUT) {
                Ok(value) if predicate(&value) => return value,
                Ok(value) => last_value = value,
                Err(error) => panic!("no matching value: {error}; last value: {last_value}"),
            }
        }
    }

    /// Returns the next `count` distinct successive values of the string `key`, after
    /// `initial_value`.
    #[track_caller]
    pub fn collect_changes(&mut self, key: &str, initial_value: &str, count: usize) -> Vec<String> {
        let mut values = vec![initial_value.to_owned()];
        while values.len() <= count {
            let next_value = self.wait_for_value(|value| value[key] != values[values.len() - 1]);
            values.push(next_value[key].as_str().unwrap().to_owned());
        }
        values.split_off(1)
    }
}
