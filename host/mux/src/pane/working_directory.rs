//! The working directory of a pane's foreground process.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::Pane;
use crate::directory::{DirectoryCache, DirectoryQuery, find_enterable_ancestor};

/// The OSC with which a shell reports its working directory, as a `file` URL.
const DIRECTORY_OSC: u32 = 7;

impl Pane {
    /// Returns the query for the foreground process's directory, without resolving any path.
    pub(crate) fn read_directory_query(&self) -> Option<DirectoryQuery> {
        let process = self.read_foreground_process()?;
        let physical_path = process.read_directory()?;
        let hostname = witty_sys::read_hostname();
        let directory_oscs =
            self.list_recent_oscs().into_iter().filter(|osc| osc.number == DIRECTORY_OSC);
        let reported_path =
            directory_oscs.rev().find_map(|osc| parse_file_url(&osc.payload, &hostname));
        // A shell's `PWD` changes are not in its initial environment, but its children inherit the
        // updated value.
        let inherited_path = std::iter::once_with(|| {
            witty_sys::read_environment(process.pid)?.remove(OsStr::new("PWD")).map(PathBuf::from)
        });
        let candidates = reported_path.into_iter().chain(inherited_path.flatten());
        let candidates = candidates.take_while(|candidate| *candidate != physical_path).collect();
        Some(DirectoryQuery { physical_path, candidates })
    }

    /// Returns the directory for a program that the user starts from this pane, if that is known.
    pub fn get_start_directory(&self) -> Option<PathBuf> {
        let query = self.read_directory_query()?;
        // The autosave cache is stale if a symbolic link has changed, so use an empty cache.
        let cache = DirectoryCache::default();
        cache.resolve_query(&query);
        Some(find_enterable_ancestor(&cache.get_path(query)))
    }
}

/// Returns the path of `url`, unless it is on another host than `hostname`.
fn parse_file_url(url: &str, hostname: &str) -> Option<PathBuf> {
    let host_and_path = url.strip_prefix("file://")?;
    let (host, path) = host_and_path.split_at(host_and_path.find('/')?);
    let is_local = ["", "localhost", hostname].iter().any(|name| host.eq_ignore_ascii_case(name));
    is_local.then(|| OsString::from_vec(percent_decode_str(path).collect()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_file_urls_as_bytes() {
        let path = parse_file_url("file://host/a%20b/%25/caf%e9", "host").unwrap();
        assert_eq!(path.as_os_str().as_encoded_bytes(), b"/a b/%/caf\xe9");
        assert_eq!(parse_file_url("file:///", "host"), Some("/".into()));
        assert_eq!(parse_file_url("file://host", "host"), None);
        assert_eq!(parse_file_url("https://host/a", "host"), None);
    }

    #[test]
    fn ignores_file_urls_of_other_hosts() {
        assert_eq!(parse_file_url("file://other/a", "host"), None);
        assert_eq!(parse_file_url("file://HOST/a", "host"), Some("/a".into()));
        assert_eq!(parse_file_url("file://localhost/a", "host"), Some("/a".into()));
    }
}
