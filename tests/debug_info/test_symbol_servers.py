"""Symbol servers: Debian's debuginfod and a static store, both started here on loopback."""

import functools
import http.server
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from test_debug_search import SOURCES, build_id, stripped, take_debug_info

from harness import Program, cached, cxx, rookscope, run, tool, windows
from harness.command import environment

PROXIES = [name for name in os.environ if name.lower().endswith("_proxy")]
NO_NETWORK = dict.fromkeys([*PROXIES, "DEBUGINFOD_URLS", "_NT_SYMBOL_PATH"], "")


@pytest.fixture
def ask(tmp_path):
    """Runs rookscope with no server but the test's own, and with its caches under `tmp_path`."""
    caches = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "DEBUGINFOD_CACHE_PATH": ""}

    def ask(*arguments, status=0, **variables):
        settings = {**NO_NETWORK, **caches, "HOME": str(tmp_path), **variables}
        return rookscope(*arguments, status=status, env=settings)

    return ask


def cached_files(tmp_path):
    files = (file for file in (tmp_path / "cache").rglob("*") if file.is_file())
    names = (str(file.relative_to(tmp_path / "cache")) for file in files)
    return sorted(name for name in names if re.match("debuginfod_client|rookscope/symbols", name))


class Store(http.server.SimpleHTTPRequestHandler):
    """Serves a folder. The server's `fault` spoils each file that it has."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.on_request()
        if self.server.fault == "error":
            self.send_error(500)
        elif self.server.fault == "silent":
            self.server.has_ended.wait()
        else:
            super().do_GET()

    def copyfile(self, source, output):
        data = source.read()
        output.write(data[: len(data) // 2] if self.server.fault else data)
        if self.server.fault == "stalled":
            self.server.has_ended.wait()

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, fault=None, certificate=None):
    handler = functools.partial(Store, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.asked, server.fault, server.has_ended = [], fault, threading.Event()
        server.on_request = lambda: None
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.has_ended.set()
            server.shutdown()


def put(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, path)
    return path


@pytest.fixture
def elf(tmp_path):
    """The crash of a stripped program, and where a server's folder has its debug info."""
    full, crash = stripped()
    served = tmp_path / "served/buildid" / build_id(full) / "debuginfo"
    take_debug_info(full, served)
    return crash, served


def test_a_server_is_asked_only_when_the_user_says_so_and_only_once(ask, elf, tmp_path):
    crash, served = elf
    question = ("export", crash.core, "hidden")
    with serving(tmp_path / "served") as server:
        ask(*question, status=2, DEBUGINFOD_URLS=server.url)
        assert server.asked == []
        done = ask(*question, "--download", DEBUGINFOD_URLS=f"{server.url}/absent {server.url}/")
        assert done.stdout == "12\n" and "downloading the debug info of app" in done.stderr
        assert cached_files(tmp_path) == [f"debuginfod_client/{served.parent.name}/debuginfo"]
        server.asked.clear()
        assert ask(*question, "--symbols", server.url).stdout == "12\n"
        assert not any(served.parent.name in path for path in server.asked)
    assert ask(*question).stdout == "12\n"


def test_a_live_process_is_not_stopped_while_a_server_is_asked(ask, tmp_path):
    program, tracers = cxx("targets/copied.cpp", "-pthread"), set()
    with program.running(tmp_path, 1, "plain") as running, serving(tmp_path / "served") as server:
        status = Path(f"/proc/{running.process.pid}/status")
        server.on_request = lambda: tracers.update(
            re.findall(r"TracerPid:\s*(\d+)", status.read_text())
        )
        ask("print", running.target, "in_no_module", "--symbols", server.url, status=2)
    assert tracers == {"0"}


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ("missing", None),
        ("wrong", "its build ID is"),
        ("short", "it is damaged"),
        ("cut", "the download ended after"),
        ("stalled", "stalled for 1 s"),
        ("silent", "not asked again: it stalled"),
        ("error", "HTTP status 500"),
    ],
)
def test_a_bad_reply_is_not_kept_and_the_next_server_is_tried(ask, elf, tmp_path, fault, warning):
    crash, served = elf
    bad = tmp_path / "bad" / served.relative_to(tmp_path / "served")
    put(served, bad)
    if fault == "missing":
        bad.unlink()
    elif fault == "wrong":
        take_debug_info(cxx(SOURCES, "-O1").exe, bad)
    elif fault == "short":
        os.truncate(bad, bad.stat().st_size // 2)
    in_transfer = fault if fault in ("cut", "stalled", "silent", "error") else None
    with serving(tmp_path / "bad", in_transfer) as first, serving(tmp_path / "served") as second:
        with_password = first.url.replace("://", "://ada:hunter2@")
        done = ask("threads", crash.core, "--symbols", with_password, DEBUGINFOD_TIMEOUT="1")
        assert "main" in done.stdout and "hunter2" not in done.stderr
        assert warning in done.stderr if warning else first.url not in done.stderr
        assert cached_files(tmp_path) == []
        if fault == "silent":
            assert len(first.asked) == 1
        elif fault != "stalled":
            both = ("--symbols", first.url, "--symbols", second.url)
            assert ask("export", crash.core, "hidden", *both).stdout == "12\n"


def test_https_needs_a_certificate_that_the_system_trusts(ask, elf, tmp_path):
    def certify(name, *options):
        files = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        request = (tool("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", *options)
        run(*request, "-out", files[0], "-keyout", files[1])
        return files

    (authority, key), (other, _) = certify("authority"), certify("other")
    leaf = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
    certificate = certify("store", "-CA", authority, "-CAkey", key, *leaf)
    with serving(tmp_path / "served", certificate=certificate) as server:
        question = ("export", elf[0].core, "hidden", "--symbols", server.url)
        assert "certificate" in ask(*question, status=2, SSL_CERT_FILE=str(other)).stderr
        assert ask(*question, SSL_CERT_FILE=str(authority)).stdout == "12\n"


@contextmanager
def debuginfod(folder):
    """Debian's own, which would listen on every address. This makes it listen on loopback."""
    library = cxx("debug_info/loopback_only.cpp", "-shared", "-fPIC").exe
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [tool("debuginfod"), "-p", str(port), "-d", ":memory:", "-c", "1", "-F", folder]
    settings = environment(**NO_NETWORK, LD_PRELOAD=str(library))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=settings, **quiet) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def wait_until_served(url):
    direct, deadline = (
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
        time.time() + 120,
    )
    while True:
        try:
            return direct.open(url).close()
        except OSError:
            assert time.time() < deadline, f"debuginfod never served {url}"
            time.sleep(0.1)


def test_the_real_debuginfod_supplies_the_program_its_debug_info_and_dwzs_file(ask, tmp_path):
    full = cxx(SOURCES, "-O1").exe

    def package(folder):
        for name in ("app.debug", "twin.debug"):
            take_debug_info(full, folder / name)
        run(tool("dwz"), "-m", "common", "-M", "/absent", "app.debug", "twin.debug", cwd=folder)
        run(tool("objcopy"), "--strip-debug", full, folder / "app")

    folder = cached("packaged", [full], package)
    exe = put(folder / "app", tmp_path / "elsewhere/app")
    core = Program(exe).crash().core
    exe.unlink()
    program, common = build_id(full), build_id(folder / "common")
    files = sorted([f"{program}/debuginfo", f"{program}/executable", f"{common}/debuginfo"])
    with debuginfod(folder) as url:
        for file in files:
            wait_until_served(f"{url}/buildid/{file}")
        done = ask("export", core, "hidden", "--download", DEBUGINFOD_URLS=url)
    assert done.stdout == "12\n" and "warning" not in done.stderr
    assert cached_files(tmp_path) == [f"debuginfod_client/{file}" for file in files]
    # debuginfod's own client finds the file in that cache, and needs no server for it.
    offline = {**NO_NETWORK, "XDG_CACHE_HOME": str(tmp_path / "cache"), "DEBUGINFOD_URLS": url}
    found = run(
        tool("debuginfod-find"), "debuginfo", program, env={**offline, "HOME": str(tmp_path)}
    )
    assert found.stdout == f"{tmp_path}/cache/debuginfod_client/{program}/debuginfo\n"


@pytest.fixture
def minidump(tmp_path):
    """A small dump whose program and PDB are not where it says, and each file by its store key."""
    built = windows.cxx("zoo/windows.cpp", "-O0", "-fexceptions")
    folder = built.exe.parent.name
    for name, file in [
        ("crash.dmp", built.crash("null_chain", full=False).small),
        ("built/zoo.exe", built.exe),
    ]:
        data = file.read_bytes()
        for encoding in ("utf-8", "utf-16-le"):
            data = data.replace(folder.encode(encoding), folder[::-1].encode(encoding))
        put(file, tmp_path / name).write_bytes(data)
    headers = run(tool("llvm-readobj"), "--file-headers", built.exe).stdout
    stamp = int(re.search(r"TimeDateStamp: .*\(0x(\w+)\)", headers)[1], 16)
    size = int(re.search(r"SizeOfImage: (\d+)", headers)[1])
    summary = run(tool("llvm-pdbutil"), "dump", "--summary", built.pdb).stdout
    guid, age = re.search(r"GUID: \{(.*)\}", summary)[1], re.search(r"Age: (\d+)", summary)[1]
    keys = {
        f"{stamp:08X}{size:x}": tmp_path / "built/zoo.exe",
        f"{guid.replace('-', '')}{int(age):X}": built.pdb,
    }
    return tmp_path / "crash.dmp", keys


@pytest.mark.parametrize("layout", ["plain", "lower case", "two tiers", "compressed"])
def test_a_windows_store_over_http_and_as_a_folder(ask, minidump, tmp_path, layout):
    (dump, keys), store = minidump, tmp_path / "store"
    for key, file in keys.items():
        folder = store / ("zo" if layout == "two tiers" else "") / file.name
        stored = put(file, folder / (key.lower() if layout == "lower case" else key) / file.name)
        if layout == "two tiers":
            (store / "index2.txt").touch()
        elif layout == "compressed":
            run(tool("gcab"), "--create", "--zip", "--nopath", f"{str(stored)[:-1]}_", stored)
            stored.unlink()
    answer = "squad.rig->skin is null"
    assert answer not in ask("explain", dump).stdout
    assert answer in ask("explain", dump, "--symbols", store).stdout
    with serving(store) as server:
        path = f"srv*{tmp_path}/own*{server.url}"
        assert answer in ask("explain", dump, "--download", _NT_SYMBOL_PATH=path).stdout
        assert cached_files(tmp_path) == []
        assert answer in ask("explain", dump, "--symbols", server.url).stdout
    assert [name[-6:-1] for name in cached_files(tmp_path)] == ["oo.ex", "oo.pd"]
    # Libraries that are not on the stack are not asked for.
    assert "msvcrt.dll".encode("utf-16-le") in dump.read_bytes()
    assert not any("msvcrt" in path for path in server.asked)
    assert answer in ask("explain", dump, "--symbols", tmp_path / "own").stdout
    assert answer in ask("explain", dump).stdout


def test_a_truncated_file_in_a_store_is_not_kept(ask, minidump, tmp_path):
    dump, keys = minidump
    for key, file in keys.items():
        stored = put(file, tmp_path / "store" / file.name / key / file.name)
        os.truncate(stored, file.stat().st_size // 2)
    with serving(tmp_path / "store") as server:
        warnings = ask("explain", dump, "--symbols", server.url).stderr
        exe = tmp_path / "built/zoo.exe"
        warnings += ask("explain", dump, "--symbols", server.url, "--exe", exe).stderr
    assert len(re.findall(r"zoo\.(exe|pdb) from http\S* is not used: .*truncated", warnings)) == 2
    assert cached_files(tmp_path) == []


def test_a_name_in_a_dump_is_escaped_and_stays_in_the_cache(ask, minidump, tmp_path):
    exe = tmp_path / "built/zoo.exe"
    data = exe.read_bytes()
    with serving(tmp_path) as server:
        for name in (b"a?# .pd", b"abcd/.."):
            exe.write_bytes(data.replace(b"zoo.pdb", name))
            ask("threads", minidump[0], "--exe", exe, "--symbols", server.url)
    assert any(path.startswith("/a%3F%23%20.pd/") for path in server.asked)
    assert not any(".." in path for path in server.asked)
