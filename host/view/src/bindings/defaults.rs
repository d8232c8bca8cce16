//! The default key bindings. None uses a plain Ctrl+letter, which programs need.

/// Each command line with its default key chords.
const DEFAULT_BINDINGS: &[(&str, &[&str])] = &[
    ("attach-prefix", &["ctrl+\\"]),
    ("detach", &["prefix d"]),
    ("tab create", &["ctrl+shift+t", "prefix c"]),
    ("tab close", &["ctrl+shift+w"]),
    ("tab next", &["ctrl+tab", "ctrl+alt+right", "prefix n"]),
    ("tab prev", &["ctrl+shift+tab", "ctrl+alt+left", "prefix p"]),
    ("tab move left", &["ctrl+alt+shift+left", "prefix <"]),
    ("tab move right", &["ctrl+alt+shift+right", "prefix >"]),
    ("split vertical", &["ctrl+shift+d", "prefix v"]),
    ("split horizontal", &["ctrl+shift+e", "prefix h"]),
    ("split close", &["ctrl+shift+q", "prefix x"]),
    ("split zoom", &["ctrl+shift+z", "prefix z"]),
    ("split rotate", &["ctrl+shift+o", "prefix o"]),
    ("focus left", &["ctrl+shift+left", "prefix left"]),
    ("focus right", &["ctrl+shift+right", "prefix right"]),
    ("focus up", &["ctrl+shift+up", "prefix up"]),
    ("focus down", &["ctrl+shift+down", "prefix down"]),
    ("pane narrower", &["ctrl+alt+h", "prefix shift+left"]),
    ("pane wider", &["ctrl+alt+l", "prefix shift+right"]),
    ("pane shorter", &["ctrl+alt+k", "prefix shift+up"]),
    ("pane taller", &["ctrl+alt+j", "prefix shift+down"]),
    ("session create", &["ctrl+shift+n", "prefix shift+n"]),
    ("session next", &["ctrl+alt+pagedown", "prefix )"]),
    ("session prev", &["ctrl+alt+pageup", "prefix ("]),
    ("scroll-to page-up", &["shift+pageup", "prefix pageup"]),
    ("scroll-to page-down", &["shift+pagedown", "prefix pagedown"]),
    ("scroll-to top", &["shift+home", "prefix home"]),
    ("scroll-to bottom", &["shift+end", "prefix end"]),
    ("prompt prev", &["ctrl+shift+pageup", "prefix k"]),
    ("prompt next", &["ctrl+shift+pagedown", "prefix j"]),
    ("copy", &["ctrl+shift+c", "prefix y"]),
    ("paste", &["ctrl+shift+v", "prefix ]"]),
    ("paste primary", &["shift+insert"]),
    ("search", &["ctrl+shift+f", "prefix /"]),
    ("copy-mode", &["ctrl+shift+space", "prefix ["]),
    ("font larger", &["ctrl+=", "ctrl++"]),
    ("font smaller", &["ctrl+-"]),
    ("font reset", &["ctrl+0"]),
    ("reload", &["ctrl+shift+r", "prefix r"]),
];

/// Returns each default binding as a chord and a command line, in the configuration's syntax.
pub fn list_default_bindings() -> Vec<(String, String)> {
    let mut bindings = Vec::new();
    for &(command_line, chords) in DEFAULT_BINDINGS {
        for &chord in chords {
            bindings.push((chord.to_owned(), command_line.to_owned()));
        }
    }
    for chord_start in ["alt+", "prefix "] {
        for tab_number in 1..=9 {
            bindings
                .push((format!("{chord_start}{tab_number}"), format!("tab select {tab_number}")));
        }
    }
    bindings
}
