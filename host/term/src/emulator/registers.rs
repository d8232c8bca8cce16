//! The emulator's state other than text, in a serialized form that other releases can read.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{
    Charsets, ColorOverrides, CursorState, Emulator, JobModes, PromptState, ProtectionMode,
    SavedCursor, Screen, TabStops,
};
use crate::CursorShape;
use crate::grid::{Area, Pen};
use crate::input::KittyStack;
use crate::modes::Modes;

macro_rules! define_registers {
    ($($(#[$attribute:meta])* $name:ident: $kind:ty,)*) => {
        /// A copy of the [`Emulator`] fields of the same names. The names are part of the restart
        /// format: never rename a field, and give each new one a serde default.
        #[derive(Serialize, Deserialize)]
        pub(crate) struct Registers {
            /// The state of the active screen, then that of the inactive one, if it exists.
            screens: Vec<(KittyStack, SavedCursor)>,
            $($(#[$attribute])* $name: $kind,)*
        }

        impl Emulator {
            pub fn save_registers(&self) -> Registers {
                let screens = [&self.screen].into_iter().chain(&self.inactive_screen);
                Registers {
                    screens: screens
                        .map(|screen| (screen.kitty_stack.clone(), screen.saved_cursor.clone()))
                        .collect(),
                    $($name: Clone::clone(&self.$name),)*
                }
            }

            pub fn restore_registers(&mut self, registers: Registers) {
                if registers.screens.len() > 1 {
                    let size = self.screen.grid.get_size();
                    self.inactive_screen.get_or_insert_with(|| Screen::new(size));
                }
                let screens = [&mut self.screen].into_iter().chain(&mut self.inactive_screen);
                for (screen, (kitty_stack, saved_cursor)) in screens.zip(registers.screens) {
                    screen.kitty_stack = kitty_stack;
                    screen.saved_cursor = saved_cursor;
                }
                $(self.$name = registers.$name;)*
                self.update_pen_id();
            }
        }
    };
}

define_registers! {
    generation: u64,
    cursor: CursorState,
    cursor_shape: CursorShape,
    pen: Pen,
    charsets: Charsets,
    last_printed: Option<char>,
    after_joiner: bool,
    margins: Area,
    tabs: TabStops,
    modes: Modes,
    saved_modes: Modes,
    protection: ProtectionMode,
    rectangular_extent: bool,
    modify_other_keys: u16,
    colors: ColorOverrides,
    title: Option<String>,
    saved_titles: Vec<Option<String>>,
    prompts: VecDeque<u64>,
    #[serde(default)]
    prompt: PromptState,
    #[serde(default = "JobModes::without_owners")]
    job_modes: JobModes,
}
