//! The identifiers of this machine. Each is empty if it cannot be read.

/// Returns the hostname.
pub fn read_hostname() -> String {
    read_line("/proc/sys/kernel/hostname")
}

pub(crate) fn read_machine_id() -> String {
    read_line("/etc/machine-id")
}

pub(crate) fn read_boot_id() -> String {
    read_line("/proc/sys/kernel/random/boot_id")
}

fn read_line(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}
