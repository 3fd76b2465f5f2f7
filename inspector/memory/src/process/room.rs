//! How much memory we may take without pushing anything else out.

use std::fs;
use std::path::Path;

/// The files of a control group's limit and usage, and the name in `memory.stat` of the cached pages
/// that it can drop, in version 2 and in version 1.
const GROUP_FILES: [[&str; 3]; 2] = [
    ["memory.max", "memory.current", "inactive_file"],
    ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"],
];

/// The bytes that the system has available, or fewer if our control group has a limit. `root` is `/`.
pub(super) fn available(root: &Path) -> Option<u64> {
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default();
    let of_system = field(&read("proc/meminfo"), "MemAvailable:").map(|it| it.saturating_mul(1024));
    let mut rooms = Vec::from_iter(of_system);
    for line in read("proc/self/cgroup").lines() {
        let (mount, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.join("sys/fs/cgroup"), group),
            [_, "memory", group] => (root.join("sys/fs/cgroup/memory"), group),
            _ => continue,
        };
        // A group's parents limit it too, and in a container only the topmost is there.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        rooms.extend(groups.filter_map(|group| room_in_group(&mount.join(group))));
    }
    rooms.into_iter().min()
}

fn room_in_group(folder: &Path) -> Option<u64> {
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
    GROUP_FILES.iter().find_map(|[limit, usage, cache]| {
        let number = |name: &str| read(name).trim().parse::<u64>().ok();
        let (limit, usage) = (number(limit)?, number(usage)?);
        let cached = field(&read("memory.stat"), cache).unwrap_or(0);
        Some(limit.saturating_sub(usage.saturating_sub(cached)))
    })
}

/// The number after the word `name`.
fn field(text: &str, name: &str) -> Option<u64> {
    text.split_ascii_whitespace().skip_while(|&word| word != name).nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        assert_eq!(available(root.path()), None);
        write("proc/meminfo", "MemFree: 1 kB\nMemAvailable: 9 kB\n");
        write("proc/self/cgroup", "4:memory:/old\n0::/outer/inner\n");
        write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
        assert_eq!(available(root.path()), Some(9216));
        write("sys/fs/cgroup/outer/memory.max", "8000\n");
        write("sys/fs/cgroup/outer/memory.current", "3000\n");
        write("sys/fs/cgroup/outer/memory.stat", "anon 2500\ninactive_file 500\n");
        assert_eq!(available(root.path()), Some(5500));
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n");
        write("sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n");
        assert_eq!(available(root.path()), Some(400));
    }
}
