//! Detects the window system, and checks the libraries that it requires.

use std::{env, fmt};

use winit::platform::wayland::WindowAttributesExtWayland;
use winit::platform::x11::WindowAttributesExtX11;
use winit::window::WindowAttributes;

use crate::Error;

/// The initial title, the X11 class and the Wayland app id.
const APPLICATION_NAME: &str = "witty";

/// A library that winit or softbuffer loads at run time: file name, Debian package, Fedora package.
type Library = (&'static str, &'static str, &'static str);

// Each library follows its dependencies, so that the first load failure identifies the missing one.
const X11_LIBRARIES: &[Library] = &[
    ("libxcb.so.1", "libxcb1", "libxcb"),
    ("libX11.so.6", "libx11-6", "libX11"),
    ("libX11-xcb.so.1", "libx11-xcb1", "libX11-xcb"),
    ("libXcursor.so.1", "libxcursor1", "libXcursor"),
    ("libXi.so.6", "libxi6", "libXi"),
    ("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon"),
    ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
];
const WAYLAND_LIBRARIES: &[Library] = &[
    ("libwayland-client.so.0", "libwayland-client0", "libwayland-client"),
    ("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Display {
    Wayland,
    X11,
}

impl Display {
    /// Returns the window system that winit will choose.
    pub fn detect() -> Option<Self> {
        [Self::Wayland, Self::X11].into_iter().find(|display| display.get_address().is_some())
    }

    /// Fails if a library is missing. winit panics for some, and names no package to install.
    pub fn check_libraries(self) -> Result<(), Error> {
        match self {
            Self::Wayland => WAYLAND_LIBRARIES.iter().try_for_each(load_library),
            Self::X11 => X11_LIBRARIES.iter().try_for_each(load_library),
        }
    }

    pub fn build_window_attributes(self) -> WindowAttributes {
        let attributes = WindowAttributes::default().with_title(APPLICATION_NAME);
        match self {
            Self::Wayland => WindowAttributesExtWayland::with_name(
                attributes,
                APPLICATION_NAME,
                APPLICATION_NAME,
            ),
            Self::X11 => {
                WindowAttributesExtX11::with_name(attributes, APPLICATION_NAME, APPLICATION_NAME)
            }
        }
    }

    pub fn to_open_error(self, error: impl fmt::Display) -> Error {
        // Remove the source location that winit prefixes: "os error at FILE:LINE: ".
        let message = error.to_string();
        let reason = message
            .strip_prefix("os error at ")
            .and_then(|remaining_text| remaining_text.split_once(": "));
        let reason = reason.map_or(&*message, |(_, reason)| reason).to_owned();
        Error::Open { display: self.get_address().unwrap_or_default(), reason }
    }

    /// Returns the environment variable that selects this display, as `NAME=value`.
    fn get_address(self) -> Option<String> {
        let names: &[&str] = match self {
            Self::Wayland => &["WAYLAND_DISPLAY", "WAYLAND_SOCKET"],
            Self::X11 => &["DISPLAY"],
        };
        names.iter().find_map(|name| {
            let value = env::var(name).ok().filter(|value| !value.is_empty())?;
            Some(format!("{name}={value}"))
        })
    }
}

fn load_library(&(library, debian_package, fedora_package): &Library) -> Result<(), Error> {
    // SAFETY: this runs the initialisers of a system library that winit is about to load anyway.
    let load_result = unsafe { libloading::Library::new(library) };
    // Leak the handle, so that the library is not loaded twice.
    load_result.map(std::mem::forget).map_err(|_| Error::MissingLibrary {
        library,
        debian_package,
        fedora_package,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_missing_library_with_package_names() {
        assert_eq!(
            load_library(&("libabsent.so.9", "libabsent9", "absent")).unwrap_err().to_string(),
            "the window requires libabsent.so.9: install libabsent9 (Debian, Ubuntu) or absent \
             (Fedora)"
        );
    }
}
