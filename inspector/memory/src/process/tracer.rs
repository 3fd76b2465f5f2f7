//! Stops every thread of a process, and resumes them afterwards.
//!
//! `PTRACE_SEIZE` and `PTRACE_INTERRUPT` send no signal, so the kernel resumes the threads by itself
//! if the inspector dies. Stops are observed with `WNOWAIT` and never consumed, so a signal that a
//! thread was about to take stays with that thread. The kernel ties tracing to the thread that
//! attached, so one thread of ours does nothing else.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, io, mem, ptr, thread};

use crate::OpenError;
use crate::elf::notes;

/// How long to wait for threads that are in the kernel and cannot be interrupted.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// The mask of AArch64's pointer authentication, which debuggers need in a snapshot.
const ARM_PAC_MASK: u32 = 0x406;
const REGISTER_SETS: [u32; 6] = [
    notes::PRSTATUS,
    notes::FPREGSET,
    notes::PRXFPREG,
    notes::I386_TLS,
    notes::ARM_TLS,
    ARM_PAC_MASK,
];

pub(super) struct StoppedThread {
    pub(super) id: u32,
    /// By note type. Empty if the thread did not stop in time.
    pub(super) register_sets: Vec<(u32, Vec<u8>)>,
}

/// Holds the process stopped until dropped.
pub(super) struct Tracer {
    release: mpsc::Sender<()>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Tracer {
    /// Stops the process. It returns at least one thread, and the main one comes first if it is
    /// still alive.
    pub(super) fn stop(pid: u32) -> Result<(Tracer, Vec<StoppedThread>), OpenError> {
        let ((report, result), (release, released)) = (mpsc::channel(), mpsc::channel());
        let trace = move || {
            let mut stopped = StoppedThreads::default();
            _ = report.send(stopped.stop_all(pid));
            _ = released.recv();
        };
        let failed = |error: &dyn std::fmt::Display| {
            OpenError::Process(format!("cannot attach to {pid}: {error}"))
        };
        let thread = thread::Builder::new()
            .name("tracer".to_owned())
            .spawn(trace)
            .map_err(|error| failed(&error))?;
        let tracer = Tracer { release, thread: Some(thread) };
        Ok((tracer, result.recv().map_err(|error| failed(&error))?.map_err(OpenError::Process)?))
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        _ = self.release.send(());
        _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

/// The stopped threads, each with the signal that it was about to take, or 0.
#[derive(Default)]
struct StoppedThreads(Vec<(u32, i32)>);

enum State {
    Running,
    Stopped { signal: i32 },
    Gone,
}

impl StoppedThreads {
    fn stop_all(&mut self, pid: u32) -> Result<Vec<StoppedThread>, String> {
        let (mut seen, mut running) = (BTreeSet::new(), Vec::new());
        let (deadline, mut pause) = (Instant::now() + STOP_TIMEOUT, Duration::from_micros(50));
        // A thread that still runs may start another, so list them until all were stopped before the listing.
        loop {
            let were_all_stopped = running.is_empty();
            let new: Vec<u32> =
                thread_ids(pid)?.into_iter().filter(|&id| seen.insert(id)).collect();
            if were_all_stopped && new.is_empty() {
                break;
            }
            for id in new {
                match request(libc::PTRACE_SEIZE as _, id, 0, ptr::null_mut()) {
                    Ok(()) => running.push(id),
                    Err(_) if has_exited(id) => continue,
                    Err(error) => return Err(explain_refusal(pid, id, &error)),
                }
                _ = request(libc::PTRACE_INTERRUPT as _, id, 0, ptr::null_mut());
            }
            running.retain(|&id| match state(id) {
                State::Running => true,
                State::Stopped { signal } => {
                    self.0.push((id, signal));
                    false
                }
                State::Gone => false,
            });
            if !running.is_empty() {
                if Instant::now() > deadline {
                    break;
                }
                thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(10));
            }
        }
        let ids = self.0.iter().map(|stopped| stopped.0).chain(running);
        let mut threads: Vec<_> =
            ids.map(|id| StoppedThread { id, register_sets: register_sets(id) }).collect();
        threads.sort_by_key(|thread| (thread.id != pid, thread.id));
        if threads.is_empty() { Err(format!("process {pid} has exited")) } else { Ok(threads) }
    }
}

impl Drop for StoppedThreads {
    /// Resumes the threads. One that never stopped cannot be detached; the kernel releases it when
    /// the tracing thread ends.
    fn drop(&mut self) {
        for &(id, signal) in &self.0 {
            _ = request(
                libc::PTRACE_DETACH as _,
                id,
                0,
                ptr::without_provenance_mut(signal as usize),
            );
        }
    }
}

fn request(what: libc::c_long, id: u32, address: usize, data: *mut c_void) -> io::Result<()> {
    // SAFETY: the only request here that follows `data` is `PTRACE_GETREGSET`, whose caller passes a valid `iovec`.
    let result =
        unsafe { libc::syscall(libc::SYS_ptrace, what, id as libc::c_long, address, data) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn state(id: u32) -> State {
    let flags = libc::WSTOPPED | libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` fills in the fields that are read.
    let (result, child, code, status) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (
            libc::waitid(libc::P_PID, id, &mut info, flags),
            info.si_pid(),
            info.si_code,
            info.si_status(),
        )
    };
    match (result, child, code) {
        // A main thread's exit is not reported while other threads live.
        (0, 0, _) if !has_exited(id) => State::Running,
        // The high byte names an event, such as our interrupt. Without one, a signal is being delivered.
        (0, 1.., libc::CLD_TRAPPED | libc::CLD_STOPPED) => {
            State::Stopped { signal: if status >> 8 == 0 { status } else { 0 } }
        }
        _ => State::Gone,
    }
}

fn register_sets(id: u32) -> Vec<(u32, Vec<u8>)> {
    let read = |kind: u32| {
        let mut bytes = vec![0u8; 1024];
        let mut buffer = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        request(libc::PTRACE_GETREGSET as _, id, kind as usize, ptr::from_mut(&mut buffer).cast())
            .ok()?;
        bytes.truncate(buffer.iov_len);
        Some((kind, bytes))
    };
    REGISTER_SETS.into_iter().filter_map(read).collect()
}

fn thread_ids(pid: u32) -> Result<Vec<u32>, String> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))
        .map_err(|_| format!("there is no process {pid}. `ps` lists those that are running"))?;
    Ok(entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}

/// A thread of the process that has not exited, which the main one may have.
pub(super) fn live_thread(pid: u32) -> Result<u32, String> {
    let found = thread_ids(pid)?.into_iter().find(|&id| !has_exited(id));
    found.ok_or_else(|| format!("process {pid} has exited"))
}

fn status_field(id: u32, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{id}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

fn has_exited(id: u32) -> bool {
    status_field(id, "State").is_none_or(|state| state.starts_with(['Z', 'X']))
}

pub(super) fn explain_refusal(pid: u32, id: u32, error: &io::Error) -> String {
    let advice = match status_field(id, "TracerPid").filter(|tracer| tracer != "0") {
        _ if pid == std::process::id() => "A process cannot inspect itself".to_owned(),
        Some(tracer) => {
            format!("It is already being traced by {tracer}: detach that debugger first")
        }
        None => scope_advice(
            fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default().trim(),
        ),
    };
    format!("cannot attach to process {pid}: {error}. {advice}")
}

fn scope_advice(scope: &str) -> String {
    let advice = match scope {
        "1" => {
            "is 1, so only a process's ancestors may attach. Use sudo, or `sudo sysctl kernel.yama.ptrace_scope=0`"
        }
        "2" => "is 2, so attaching takes CAP_SYS_PTRACE. Use sudo",
        "3" => {
            "is 3, which forbids attaching until the next boot. Have the program dump core instead"
        }
        _ => {
            "is not the cause. Run as the process's user or with sudo; in a container, add the capability SYS_PTRACE"
        }
    };
    format!("kernel.yama.ptrace_scope {advice}")
}

#[cfg(test)]
mod tests {
    use super::scope_advice;

    #[test]
    fn each_ptrace_scope_gets_its_own_way_out() {
        for (scope, way_out) in
            [("1", "ptrace_scope=0"), ("2", "sudo"), ("3", "dump core"), ("", "process's user")]
        {
            assert!(scope_advice(scope).contains(way_out), "{scope}");
        }
    }
}
