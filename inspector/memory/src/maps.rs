//! The text of `/proc/PID/maps` and `smaps`, which minidumps of Linux programs also carry.

use std::ops::Range;

use crate::elf::linux_dump::FileMapping;
use crate::{Permissions, Region};

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Mapping {
    pub(crate) range: Range<u64>,
    pub(crate) permissions: Permissions,
    pub(crate) file: Option<FileMapping>,
    /// Private, and backed by no file: a page that was never touched is zeros.
    pub(crate) is_anonymous: bool,
    /// Whether writes to it reach its file, or other processes.
    pub(crate) is_shared: bool,
    pub(crate) inode: u64,
    /// Reading a device's memory can change the device.
    pub(crate) is_device: bool,
    /// Whether the program asked that it be left out of cores. Only `smaps` says.
    pub(crate) is_excluded_from_cores: bool,
    /// How many kilobytes of it are in memory or in swap. Only `smaps` says.
    pub(crate) used_kb: u64,
    /// How many of those are the process's own, and no longer those of a file. Only `smaps` says.
    pub(crate) private_kb: u64,
    /// Whether the process supplies its missing pages itself, with `userfaultfd`. Only `smaps` says.
    pub(crate) is_user_faulted: bool,
}

impl Mapping {
    pub(crate) fn is_readable(&self) -> bool {
        self.permissions.read && !self.is_device
    }

    pub(crate) fn region(&self) -> Region {
        Region {
            range: self.range.clone(),
            permissions: self.permissions,
            file: self.file.as_ref().map(|file| file.path.clone()),
            file_offset: self.file.as_ref().map_or(0, |file| file.offset),
            dumped: self.is_readable(),
        }
    }
}

/// The mappings in `text`, in order of address.
pub(crate) fn parse(text: &[u8]) -> Vec<Mapping> {
    let mut mappings: Vec<Mapping> = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        let words = || str::from_utf8(line).unwrap_or_default().split_ascii_whitespace();
        match (parse_line(line), mappings.last_mut()) {
            (Some(mapping), Some(last)) if mapping.range.start < last.range.end => {}
            (Some(mapping), _) => mappings.push(mapping),
            (None, Some(last)) => {
                let name = words().next().unwrap_or_default();
                let kilobytes = || words().nth(1).and_then(|it| it.parse().ok()).unwrap_or(0);
                if name == "VmFlags:" {
                    last.is_excluded_from_cores = words().any(|flag| flag == "dd");
                    last.is_user_faulted = words().any(|flag| flag == "um" || flag == "ui");
                }
                if matches!(name, "Rss:" | "Swap:" | "Private_Hugetlb:" | "Shared_Hugetlb:") {
                    last.used_kb = last.used_kb.saturating_add(kilobytes());
                }
                if matches!(name, "Anonymous:" | "Swap:") {
                    last.private_kb = last.private_kb.saturating_add(kilobytes());
                }
            }
            (None, None) => {}
        }
    }
    mappings
}

fn parse_line(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut next = || str::from_utf8(fields.next()?).ok();
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = next()?.split_once('-')?;
    let range = Some(hex(start)?..hex(end)?).filter(|range| !range.is_empty())?;
    let (flags, offset, _device, inode) = (next()?, hex(next()?)?, next()?, next()?);
    let name = unescape(fields.next().unwrap_or_default().trim_ascii_start());
    let starts =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let is_plain_memory = starts(&["/dev/zero", "/dev/shm/", "/dev/hugepages/"]);
    Some(Mapping {
        permissions: Permissions {
            read: flags.contains('r'),
            write: flags.contains('w'),
            execute: flags.contains('x'),
        },
        file: FileMapping::new(range.clone(), offset, &name).filter(|_| starts(&["/"])),
        is_anonymous: inode == "0" && flags.contains('p') && !starts(&["/", "[v"]),
        is_device: starts(&["/dev/", "/sys/", "[vvar", "[vsyscall"]) && !is_plain_memory,
        is_excluded_from_cores: false,
        used_kb: 0,
        private_kb: 0,
        is_user_faulted: false,
        is_shared: flags.contains('s'),
        inode: inode.parse().unwrap_or(0),
        range,
    })
}

/// The kernel writes a line break in a path as `\012`.
fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(name.len());
    while let Some((&byte, rest)) = name.split_first() {
        let escaped = name.strip_prefix(br"\012");
        plain.push(if escaped.is_some() { b'\n' } else { byte });
        name = escaped.unwrap_or(rest);
    }
    plain
}
