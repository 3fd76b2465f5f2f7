//! [`Wanted`]: a file that a server may have, and its path there and in a cache.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Protocol;
use crate::finder::debug_files::debuginfod_caches;
use crate::finder::windows::compressed_name;
use crate::{cache_home, hex};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const MAX_BUILD_ID: usize = 64;
const MAX_NAME: usize = 255;

/// A file that a server may have. Its name and its ID come from a dump, and are not trusted.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Wanted<'a> {
    /// The DWARF of an ELF module.
    DebugInfo { name: &'a str, build_id: &'a [u8] },
    /// An ELF program or library.
    Executable { name: &'a str, build_id: &'a [u8] },
    /// A PDB, or a Windows program or library. `key` identifies its build in a store.
    InStore { name: &'a str, key: &'a str },
}

impl Wanted<'_> {
    pub(super) fn name(&self) -> &str {
        let (Wanted::DebugInfo { name, .. }
        | Wanted::Executable { name, .. }
        | Wanted::InStore { name, .. }) = self;
        name
    }

    /// Whether its paths stay inside a server's or a cache's folder, on any system.
    pub(super) fn is_valid(&self) -> bool {
        match *self {
            Wanted::DebugInfo { build_id, .. } | Wanted::Executable { build_id, .. } => {
                (1..=MAX_BUILD_ID).contains(&build_id.len())
            }
            // A store's second tier is named after the first two letters.
            Wanted::InStore { name, key } => {
                (1..=MAX_NAME).contains(&name.len())
                    && !name.starts_with(['.', ' '])
                    && !name.contains(|c: char| c.is_control() || "/\\:".contains(c))
                    && !key.is_empty()
                    && key.bytes().all(|byte| byte.is_ascii_hexdigit())
            }
        }
    }

    pub(super) fn is_served_by(&self, protocol: Protocol) -> bool {
        let own = if matches!(self, Wanted::InStore { .. }) {
            Protocol::Store
        } else {
            Protocol::Debuginfod
        };
        protocol == own || protocol == Protocol::Either
    }

    /// debuginfod's path for it, in its URLs and in its clients' cache.
    fn by_build_id(&self) -> Option<String> {
        match self {
            Wanted::DebugInfo { build_id, .. } => Some(format!("{}/debuginfo", hex(build_id))),
            Wanted::Executable { build_id, .. } => Some(format!("{}/executable", hex(build_id))),
            Wanted::InStore { .. } => None,
        }
    }

    /// The paths to try under a server's URL, each with whether the file there is a cabinet.
    pub(super) fn requests(&self, has_two_tiers: impl FnOnce() -> bool) -> Vec<(String, bool)> {
        let Wanted::InStore { name, key } = *self else {
            return Vec::from_iter(
                self.by_build_id().map(|path| (format!("buildid/{path}"), false)),
            );
        };
        // Windows ignores case, and a static web server does not.
        let (lower_name, lower_key) = (name.to_lowercase(), key.to_lowercase());
        let has_two_tiers = has_two_tiers();
        let mut requests = Vec::new();
        for (name, key) in [(name, key), (&lower_name, key), (&lower_name, &lower_key)] {
            let tier: String = name.chars().take(2).collect();
            for (file, is_packed) in [(name.to_owned(), false), (compressed_name(name), true)] {
                let parts = [&tier, name, key, &file].into_iter().skip(usize::from(!has_two_tiers));
                let parts: Vec<_> =
                    parts.map(|part| utf8_percent_encode(part, ESCAPED).to_string()).collect();
                requests.push((parts.join("/"), is_packed));
            }
        }
        requests
    }

    /// Where it is kept once it has been downloaded. `store` is the user's choice of folder for
    /// Windows's files.
    pub(super) fn in_cache(&self, store: Option<&Path>, is_packed: bool) -> Option<PathBuf> {
        let Wanted::InStore { name, key } = *self else {
            return Some(
                debuginfod_caches().next()?.join(self.by_build_id().filter(|_| !is_packed)?),
            );
        };
        let store =
            store.map(Path::to_owned).or_else(|| Some(cache_home()?.join("rookscope/symbols")))?;
        Some(store.join(name).join(key).join(if is_packed {
            compressed_name(name)
        } else {
            name.into()
        }))
    }
}

impl fmt::Display for Wanted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start =
            if matches!(self, Wanted::DebugInfo { .. }) { "the debug info of " } else { "" };
        write!(f, "{start}{}", self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_dump_is_escaped_and_cannot_leave_the_folder() {
        let wanted = |name| Wanted::InStore { name, key: "AB1" };
        for name in ["", ".", "..", "..x", "../x", "a\\b", "C:x", "a\0", "a\r\nHost"] {
            assert!(!wanted(name).is_valid(), "{name:?}");
        }
        let odd = wanted("A b?#%.pdb");
        assert!(odd.is_valid());
        let requests = odd.requests(|| true);
        assert_eq!(requests[0].0, "A%20/A%20b%3F%23%25.pdb/AB1/A%20b%3F%23%25.pdb");
        assert_eq!(requests[5], ("a%20/a%20b%3F%23%25.pdb/ab1/a%20b%3F%23%25.pd_".into(), true));
    }
}
