//! The fonts and colors of a window.

use std::collections::HashSet;

use witty_testing::Sandbox;

use super::open_window_with_output;
use crate::support::{Desktop, assert_contains, capture_bytes, wait_until};

#[test]
fn renders_color_emoji() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let _window = open_window_with_output(&desktop, "echo 🍎");
    let is_red = |pixel: &u32| matches!(pixel.to_be_bytes(), [_, 0xc0..=0xff, ..0x60, ..0x60]);
    wait_until("the emoji has red pixels, which requires a color emoji font", || {
        (desktop.read_pixels().into_iter().filter(is_red).count() > 50).then_some(())
    });
}

#[test]
fn applies_theme_to_open_window() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let _window = open_window_with_output(&desktop, "echo ready");
    let theme = "[colors.primary]\nbackground = '0x102030'\n\
                 [colors.cursor]\ncursor = 'CellForeground'\n\
                 [[colors.indexed_colors]]\nindex = 16\ncolor = '#ffffff'";
    desktop.witty.write_file(".config/witty/themes/mine.toml", theme);
    let backgrounds =
        [("mine", 0x102030), ("light", 0xfafbfc), ("ember", 0x1d1815), ("paper", 0xf6f0e2)];
    for (name, background) in backgrounds {
        desktop.witty.write_config(&format!("[theme]\nname = '{name}'"));
        desktop.wait_for_color(background);
    }
}

#[test]
fn zooms_and_resets_font() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let window = open_window_with_output(&desktop, "echo ready");
    let get_cols =
        || desktop.witty.run_json(&["pane", "info", "-p", "1"])["cols"].as_u64().unwrap();
    window.press_key("ctrl+equal");
    wait_until("the pane has fewer than 60 columns", || (get_cols() < 60).then_some(()));
    window.press_key("ctrl+0");
    wait_until("the pane has 60 columns", || (get_cols() == 60).then_some(()));
}

#[test]
fn reports_unknown_theme_and_font_key_in_status() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    witty.write_config("[theme]\nname = 'absent'");
    assert_contains(&witty.ok(&["server", "status"]), "themes/absent.toml");
    witty.write_config("[font]\nszie = 12");
    assert_contains(&witty.ok(&["server", "status"]), "did you mean `size`?");
}

#[test]
fn loads_cjk_and_configured_family_from_installed_fonts() {
    let witty = Sandbox::new();
    let take_screenshot = |text: &str| {
        let pane = witty.tab(&format!("echo {text}; cat"));
        witty.wait(&pane, text);
        capture_bytes(&mut witty.prepare_command(&["screenshot", "-p", &pane])).stdout
    };
    let mut screenshots = Vec::from(["語", "本", "a"].map(take_screenshot));
    witty.write_config("[font]\nfamily = 'noto sans mono cjk jp'");
    screenshots.push(take_screenshot("a"));
    assert_eq!(
        HashSet::<_>::from_iter(screenshots).len(),
        4,
        "expected 4 distinct screenshots, which requires the Noto CJK fonts"
    );
}
