"""Other versions of glibc than the system's. They are unpacked into the cache, never installed."""

import os
from pathlib import Path

from harness import cached, missing, run, tool

# Between them, these have each form of arena, thread cache and mapped chunk.
USUAL = ["2.17", "2.28", "forky"]
ALL = [*USUAL, "2.34", "2.39", "trixie", "sid", "experimental"]
WANTED = os.environ.get("ROOKSCOPE_GLIBCS", "usual" if os.environ.get("CI") else "")
VERSIONS = {"": USUAL, "usual": USUAL, "all": ALL}.get(WANTED) or WANTED.split()


def _from_conda(version):
    def make(folder):
        options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        package = f"sysroot_linux-64={version}"
        run(tool("micromamba"), "create", *options, "--prefix", folder / "root", package)

    sysroot = cached("glibc", [version], make) / "root/x86_64-conda-linux-gnu/sysroot"
    # An old library lacks symbols that the system's start-up files need, so it brings its own.
    options = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/lib64"]
    return sysroot / "lib64", options


def _from_debian(suite):
    def make(folder):
        listed = run(tool("apt-get"), "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
        if not listed.stdout:
            missing("apt knows no Debian mirror: run apt-get update")
        keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
        source = f"deb [signed-by={keys}] {listed.stdout.split()[0]} {suite} main\n"
        (folder / "sources.list").write_text(source)
        for part in ("lists/partial", "cache/archives/partial"):
            (folder / part).mkdir(parents=True)
        settings = {
            "Dir::Etc::sourcelist": folder / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": folder / "lists",
            "Dir::Cache": folder / "cache",
            "Acquire::Languages": "none",
        }
        apt = [tool("apt-get"), "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
        run(*apt, "update")
        run(*apt, "download", f"libc6/{suite}", cwd=folder)
        run(tool("dpkg-deb"), "-x", *folder.glob("libc6_*.deb"), folder / "root")

    return cached("glibc", [suite], make) / "root/usr/lib/x86_64-linux-gnu", []


def flags_for(version):
    """The flags with which a C program runs on conda-forge's version, or a Debian suite's."""
    if version == "system":
        return []
    if not WANTED:
        missing("other versions of glibc are downloaded only with ROOKSCOPE_GLIBCS=usual or all")
    libraries, options = (_from_conda if version[0].isdigit() else _from_debian)(version)
    loader = Path(libraries, "ld-linux-x86-64.so.2")
    return [*options, f"-Wl,--dynamic-linker={loader},-rpath,{libraries},--disable-new-dtags"]
