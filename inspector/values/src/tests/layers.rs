//! Holds the folders to the order that the crate's introduction gives.

use std::path::Path;

/// Lowest first. A folder may import only from itself and from those before it.
const ORDER: [&str; 11] = [
    "base", "types", "memory", "bound", "catalog", "bind", "eval", "layouts", "value", "render",
    "command",
];

fn check(path: &Path, allowed: &[&str]) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| check(&entry.unwrap().path(), allowed));
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    // A macro's `$crate::` is resolved where the macro is used.
    for line in code.filter(|line| !line.contains("$crate::")) {
        for rest in line.split("crate::").skip(1) {
            let name = rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
            // An exported macro lives at the crate's root.
            assert!(allowed.contains(&name) || name == "message", "{}: {line}", path.display());
        }
    }
}

#[test]
fn imports_run_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in source.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match ORDER.iter().position(|&folder| folder == name) {
            Some(position) => check(&entry.path(), &ORDER[..=position]),
            None => assert!(["lib.rs", "inspector.rs", "tests"].contains(&&name[..]), "{name}"),
        }
    }
}
