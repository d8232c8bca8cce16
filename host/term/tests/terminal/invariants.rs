//! Invariants between a terminal's read methods. The fuzz target checks them too.

use std::ops::ControlFlow;

use witty_term::{Position, Size, Terminal, TextFormat};

pub fn assert_consistent(terminal: &Terminal) {
    let Size { cols, rows } = terminal.size();
    for top in
        [None, terminal.scroll_viewport(None, -2), terminal.scroll_viewport(None, isize::MIN)]
    {
        assert_view_consistent(terminal, top);
        assert_eq!(terminal.scroll_viewport(top, 0), top);
    }
    assert!(
        terminal
            .get_cursor()
            .is_none_or(|cursor| cursor.position.col < cols && cursor.position.row < rows)
    );
    assert_eq!(terminal.read_text(None, TextFormat::default()).row_count, usize::from(rows));

    let mut line_numbers = Vec::new();
    let mut joined_text = String::new();
    terminal.visit_lines::<()>(Position::default(), false, |start, text| {
        line_numbers.push(start.line);
        joined_text.extend([text, "\n"]);
        ControlFlow::Continue(())
    });
    assert!(
        line_numbers.iter().copied().eq((terminal.get_first_line()..).take(line_numbers.len()))
    );
    assert!(line_numbers.contains(&terminal.get_cursor_position().line));
    let full_text = terminal.read_text(
        Some(usize::MAX),
        TextFormat { joins_wrapped_rows: true, keeps_styles: false, hides_dim_text: false },
    );
    assert_eq!((full_text.text, full_text.has_earlier_rows), (joined_text, false));
}

/// Asserts the viewport invariants, which hold for any `top`, even one that is not a row start.
pub fn assert_view_consistent(terminal: &Terminal, top: Option<Position>) {
    let (Size { cols, rows }, viewport_rows) = (terminal.size(), terminal.get_viewport_rows(top));
    assert_eq!(viewport_rows.len(), usize::from(rows));
    for line in viewport_rows {
        assert!(line.width() <= usize::from(cols));
        assert_eq!(line.width(), line.cells().map(|cell| usize::from(cell.width)).sum::<usize>());
        assert!(!line.text().contains(char::is_control));
    }
    assert!(terminal.get_row_starts(top).is_sorted_by(|above, below| above < below));
}
