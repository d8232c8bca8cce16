//! Renders a pane's screen as a PNG, with the window's renderer.

use witty_protocol::{Appearance, Frame};
use witty_render::Renderer;

use crate::error::{ApiError, ErrorKind};

/// The pixel count of four 4K displays.
const MAX_PIXELS: usize = 32 << 20;

pub fn render_png(frame: &Frame, appearance: &Appearance) -> Result<Vec<u8>, ApiError> {
    let mut renderer = Renderer::new(appearance, 1.0);
    let extent = renderer.get_layout().get_frame_extent(frame.size);
    if extent.width * extent.height > MAX_PIXELS {
        let message = format!(
            "a screenshot of {}x{} exceeds the limit of {MAX_PIXELS} pixels",
            extent.width, extent.height
        );
        return Err(ApiError { kind: ErrorKind::Limit, message });
    }
    let to_rgb = |pixel: &u32| [16, 8, 0].map(|shift| (pixel >> shift) as u8);
    let pixels =
        Vec::from_iter(renderer.render_image(frame).pixels.iter().map(to_rgb)).into_flattened();

    let mut png_bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut png_bytes, extent.width as u32, extent.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let write_result = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels).and(writer.finish()));
    write_result.map_err(std::io::Error::other)?;
    Ok(png_bytes)
}
