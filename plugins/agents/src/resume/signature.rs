//! Keyed hashes that authenticate OSC 7577 reports, and pane metadata that other plugins can write.

use futures_util::FutureExt;
use sha2::{Digest, Sha256};
use witty_sdk::{Result, random, store};

const SECRET_KEY: &str = "signing-secret";

/// Returns the hexadecimal SHA-256 of `body:secret`, as OSC 7577 defines its `mac`.
pub fn compute_mac(body: &str, secret: &str) -> String {
    hex::encode(Sha256::digest(format!("{body}:{secret}")))
}

/// Signs `body` with a secret from the plugin's own store, which is created on first use.
pub fn compute_signature(body: &str) -> Result<String> {
    let secret = store::get(SECRET_KEY)?.unwrap_or_else(|| {
        let secret = hex::encode(random::bytes(32));
        // The host completes the write even though the future is dropped.
        store::set(SECRET_KEY, &secret).now_or_never();
        secret
    });
    Ok(compute_mac(body, &secret))
}
