# Shared by the scripts here: installs what is missing, and says so first. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# The lines of a list such as packages.txt, without its comments.
listed() { sed -e 's/#.*//' -e '/^[[:space:]]*$/d' "$1"; }

# Installs those of these Debian packages that are missing. Fails if it cannot.
install_packages() {
    local package missing=() as_root=()
    if ! have apt-get; then
        say "This system has no apt. Install its equivalents of: $*"
        return 1
    fi
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" != 0 ]; then
        have sudo || { say "As root, run: apt-get install ${missing[*]}"; return 1; }
        as_root=(sudo)
    fi
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null && return
    # One package that this release lacks should not cost the others.
    local status=0
    for package in "${missing[@]}"; do
        "${apt[@]}" install -y --no-install-recommends "$package" >/dev/null || status=1
    done
    return $status
}

# Installs these programs, where they are not on PATH, from the packages of the same names.
need_programs() {
    local program missing=()
    for program; do have "$program" || missing+=("$program"); done
    [ ${#missing[@]} -eq 0 ] || install_packages "${missing[@]}"
}

need_rust() {
    local wanted found
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    have rustup || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    found=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) || true
    if have cargo && [ "$(printf '%s\n' "$wanted" "$found" | sort -V | head -n 1)" = "$wanted" ]; then
        return
    elif have rustup; then
        say "Installing Rust $wanted with rustup; your default toolchain stays as it is"
        rustup toolchain install "$wanted" --profile minimal --no-self-update
        export RUSTUP_TOOLCHAIN=$wanted
    else
        have curl || install_packages curl ca-certificates
        say "Installing Rust with rustup, in ${CARGO_HOME:-$HOME/.cargo}"
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --profile minimal
    fi
}

# Puts a virtual environment that holds these requirement files first on PATH.
need_python() {
    local venv=$target/venv file
    if [ ! -x "$venv/bin/pip" ]; then
        say "Making a Python environment in $venv"
        python3 -m venv --clear "$venv"
    fi
    for file; do
        cmp -s "$file" "$venv/${file##*/}" && continue
        say "Installing with pip:" $(listed "$file")
        "$venv/bin/pip" install --quiet -r "$file"
        cp "$file" "$venv"
    done
    PATH=$venv/bin:$PATH
}

# Gets Rust's library for Windows, and sets windows_sysroot to the folder that has it. Fails if it cannot.
need_windows_library() {
    local triple=x86_64-pc-windows-msvc
    for windows_sysroot in "${ROOKSCOPE_WINDOWS_SYSROOT:-$target/windows-sysroot}" "$(rustc --print sysroot)"; do
        [ ! -d "$windows_sysroot/lib/rustlib/$triple" ] || return 0
    done
    if have micromamba; then
        say "Installing Rust's library for Windows with micromamba, in $target/windows-sysroot"
        micromamba create --quiet --yes --no-deps --prefix "$target/windows-sysroot" --channel conda-forge \
            "rust-std-$triple=$(rustc --version | cut -d ' ' -f 2)" >/dev/null &&
            windows_sysroot=$target/windows-sysroot && return
    fi
    say "Installing Rust's library for Windows with rustup"
    rustup target add "$triple"
}
