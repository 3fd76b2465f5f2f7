//! Targets that change while they are open.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use rookscope_memory::{Cause, Options, Target, measure_files, open, shrunk_file};

fn holds(target: &dyn Target, text: &str) -> bool {
    target.regions().iter().filter(|region| region.permissions.write).any(|region| {
        let mut bytes = vec![0; (region.range.end - region.range.start) as usize];
        target.read(region.range.start, &mut bytes).is_ok()
            && bytes.windows(text.len()).any(|it| it == text.as_bytes())
    })
}

#[test]
fn a_copy_stays_as_it_was_while_the_process_runs_on() {
    let script = "while read -r line; do echo \"$line\"; done";
    let mut shell = Command::new("sh")
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (shell.stdin.take().unwrap(), BufReader::new(shell.stdout.take().unwrap()).lines());
    let mut echo = move |text: &str| {
        writeln!(input, "{text}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), text);
    };
    let spec = format!("pid:{}", shell.id());

    echo("said before the copy");
    let copies = [false, true].map(|copy_to_file| {
        open(&spec, &Options { copy_process: true, copy_to_file, ..Options::default() }).unwrap()
    });
    echo("said after the copy");
    assert!(holds(&*open(&spec, &Options::default()).unwrap(), "said after the copy"));
    echo("it runs again once the target is dropped");
    drop(echo);
    assert!(shell.wait().unwrap().success());

    for copy in copies {
        assert!(copy.facts().paused.is_some());
        assert!(holds(&*copy, "said before the copy") && !holds(&*copy, "said after the copy"));
        assert_eq!(copy.threads()[0].id, u64::from(shell.id()));
        assert!(copy.modules()[0].is_main && copy.modules()[0].file.is_some());
    }
}

#[test]
fn a_file_that_shrinks_gives_a_fault_and_not_a_signal() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&vec![7; 1 << 20]).unwrap();
    let target = open(file.path(), &Options { raw: true, ..Options::default() }).unwrap();
    assert_eq!(target.read_uint(900_000, 1), Ok(7));
    assert_eq!(shrunk_file(), None);

    file.as_file().set_len(10).unwrap();
    assert_eq!(target.read_uint(900_000, 1).unwrap_err().cause, Cause::FileShrank);
    assert_eq!(target.bytes_at(0), None);
    assert_eq!(shrunk_file().as_deref(), Some(file.path()));
    drop(target);
    assert_eq!(shrunk_file(), None);

    // A cut within the last page raises no signal.
    let target = open(file.path(), &Options { raw: true, ..Options::default() }).unwrap();
    file.as_file().set_len(5).unwrap();
    measure_files();
    assert_eq!(shrunk_file().as_deref(), Some(file.path()));
    assert_eq!(target.read_uint(9, 1).unwrap_err().cause, Cause::FileShrank);
}
