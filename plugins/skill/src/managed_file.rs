//! Files with an embedded checksum, which distinguishes witty's files from edited or foreign ones.

use sha2::{Digest, Sha256};
use witty_sdk::files::{self, Kind};
use witty_sdk::{Error, ErrorKind, Result, data};

/// The checksum is a comment after this delimiter, in the YAML front matter, which agents ignore.
const FRONT_MATTER_DELIMITER: &str = "---\n";
const CHECKSUM_PREFIX: &str =
    "# Written by `witty skill install`, which keeps an edited file. sha256:";

/// The change that was made to a file.
#[data]
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Written,
    Unchanged,
    Removed,
}

/// A file that witty installs in an agent's config directory. It may not exist.
pub struct ManagedFile {
    directory: String,
    relative_path: &'static str,
}

impl ManagedFile {
    pub fn new(directory: &str, relative_path: &'static str) -> Self {
        Self { directory: directory.into(), relative_path }
    }

    pub fn get_path(&self) -> String {
        format!("{}/{}", self.directory, self.relative_path)
    }

    pub async fn exists(&self) -> bool {
        files::list(&self.get_path()).await.is_ok()
    }

    /// Returns whether witty wrote the file, even if it has been edited since.
    pub async fn is_installed(&self) -> bool {
        self.read_text()
            .await
            .is_ok_and(|text| text.is_some_and(|text| text.contains(CHECKSUM_PREFIX)))
    }

    /// Writes `text`, or removes the file if `text` is `None`. Returns the change, or `None` if
    /// there was no file to remove.
    pub async fn set_content(&self, text: Option<&str>, force: bool) -> Result<Option<Change>> {
        let current_text = self.read_text().await?;
        if !force && let Some(reason) = current_text.as_deref().and_then(detect_modification) {
            let verb = if text.is_some() { "replaces" } else { "removes" };
            let path = self.get_path();
            return Err(Error::failed(format!("{path} {reason}; --force {verb} it")));
        }
        Ok(Some(match (current_text, text.map(add_checksum)) {
            (None, None) => return Ok(None),
            (Some(_), None) => self.remove_file().await.map(|()| Change::Removed)?,
            (current, expected) if current == expected => Change::Unchanged,
            (_, Some(text)) => {
                files::write(&self.get_path(), text).await.map(|()| Change::Written)?
            }
        }))
    }

    async fn read_text(&self) -> Result<Option<String>> {
        match files::read(&self.get_path()).await {
            Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind == ErrorKind::Denied => Err(Error::failed(format!(
                "cannot access {}: the path resolves outside the allowed directories, possibly \
                 through a symlink; `witty skill show` prints the skill",
                self.get_path()
            ))),
            Err(error) => Err(error),
        }
    }

    /// Removes the file, and its parent directories that are empty and are not symlinks.
    async fn remove_file(&self) -> Result<()> {
        files::remove(&self.get_path()).await?;
        for (slash_index, _) in self.relative_path.rmatch_indices('/') {
            let directory = format!("{}/{}", self.directory, &self.relative_path[..slash_index]);
            let (parent, name) = directory.rsplit_once('/').unwrap_or_default();
            let entries = files::list(parent).await?;
            if entries.iter().any(|entry| entry.name == name && entry.kind == Kind::Folder) {
                _ = files::remove(&directory).await;
            }
        }
        Ok(())
    }
}

fn add_checksum(text: &str) -> String {
    let digest = hex::encode(Sha256::digest(text));
    text.replacen(
        FRONT_MATTER_DELIMITER,
        &format!("{FRONT_MATTER_DELIMITER}{CHECKSUM_PREFIX}{digest}\n"),
        1,
    )
}

/// Returns the reason that a file containing `text` must not be changed, or `None` if it is intact.
fn detect_modification(text: &str) -> Option<&'static str> {
    let Some((text_before, remaining_text)) = text.split_once(CHECKSUM_PREFIX) else {
        return Some("was not written by witty");
    };
    let text_after = remaining_text.split_once('\n').unwrap_or_default().1;
    (add_checksum(&format!("{text_before}{text_after}")) != text).then_some("has been edited")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_edited_and_foreign_files() {
        let text = "---\nname: witty\n---\nbody\n";
        let installed_text = add_checksum(text);
        assert_eq!(detect_modification(&installed_text), None);
        assert_eq!(
            detect_modification(&installed_text.replace("body", "edit")),
            Some("has been edited")
        );
        assert_eq!(detect_modification(text), Some("was not written by witty"));
    }
}
