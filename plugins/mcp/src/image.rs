//! Saves base64 image data from a client to a file, because agents accept images only by path.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use witty_sdk::json::Value;
use witty_sdk::{clock, files};

use crate::generate_random_id;
use crate::rpc::RpcError;

const IMAGE_DIRECTORY: &str = "$XDG_CACHE_HOME/witty/images";
const IMAGE_TTL: Duration = Duration::from_secs(24 * 60 * 60);

/// Writes the image and returns its path. Also deletes images older than [`IMAGE_TTL`].
pub async fn save_image(base64_data: &Value, name: Option<&str>) -> Result<String, RpcError> {
    let base64_data: String = base64_data.as_str().unwrap_or("?").split_whitespace().collect();
    let bytes = BASE64_STANDARD.decode(base64_data).map_err(|error| {
        RpcError::from_invalid_params(format!("`data` is not valid base64: {error}"))
    })?;
    for entry in files::list(IMAGE_DIRECTORY).await.unwrap_or_default() {
        if Duration::from_millis(entry.modified) + IMAGE_TTL < clock::now() {
            _ = files::remove(&format!("{IMAGE_DIRECTORY}/{}", entry.name)).await;
        }
    }
    let name = name
        .unwrap_or("image.png")
        .replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "_");
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(100))..];
    let path = format!("{IMAGE_DIRECTORY}/{}-{name}", generate_random_id(4));
    files::write(&path, bytes).await?;
    Ok(files::expand(&path).concat())
}
