//! File operations that need Linux's own system calls.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{CWD, FallocateFlags, MemfdFlags, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

/// The `statfs` types of the file systems that are known to be local.
const LOCAL_FILE_SYSTEMS: [u32; 9] = [
    0x0000_ef53, // ext2, ext3, ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x794c_7630, // overlayfs
    0x0000_f15f, // eCryptfs
];

/// The access that [`open_without_symlinks`] requests.
#[derive(Clone, Copy)]
pub enum OpenMode {
    /// Reading. Opening a FIFO or a device does not block.
    Read,
    /// Metadata only, for any file type.
    Path,
    /// Like `Path`, but fails unless the file is a directory.
    Directory,
}

/// Opens `path`, and fails if any of its components is a symbolic link.
pub fn open_without_symlinks(path: &Path, mode: OpenMode) -> io::Result<File> {
    let flags = match mode {
        OpenMode::Read => OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY,
        OpenMode::Path => OFlags::PATH,
        OpenMode::Directory => OFlags::PATH | OFlags::DIRECTORY,
    };
    let flags = flags | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// Allocates `length` bytes of `file` at `offset` without changing its size. Fails only if the file
/// system or the quota is full, so a file that cannot be preallocated is not an error.
pub fn reserve_space(file: &File, offset: u64, length: u64) -> io::Result<()> {
    match rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, offset, length) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT)) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Creates an anonymous file that is never written to disk. `name` appears only in diagnostics.
pub fn create_memory_file(name: &str) -> io::Result<File> {
    Ok(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)?.into())
}

pub(crate) fn is_on_local_file_system(path: &Path) -> bool {
    rustix::fs::statfs(path)
        .is_ok_and(|file_system| LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32)))
}
