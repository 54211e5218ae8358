# Sourced by the scripts beside it. Everything goes into .venv and .tools in this folder, so it
# also works where the system Python refuses `pip install`.
cd "$(dirname "$0")/.."

# Installs Debian packages, where that is possible.
system_install() {
    command -v apt-get >/dev/null || return 1
    echo "Installing $* with apt-get." >&2
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq && $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

uv_from_venv() {
    python3 -m venv --clear .tools >/dev/null 2>&1 && .tools/bin/pip install -q uv
}

PATH="$PATH:$PWD/.tools/bin"
if ! command -v uv >/dev/null; then
    uv_from_venv ||
        python3 -m pip install -q --upgrade --target .tools uv 2>/dev/null ||
        { system_install python3-venv && uv_from_venv; } ||
        { echo "Install uv, or Python 3.11 with its venv module, and run this again." >&2; exit 1; }
fi
# From 3.14 on, one dependency has no wheel and needs a C++ compiler.
[ -x .venv/bin/python ] || uv venv -q --python '>=3.11,<3.14' .venv 2>/dev/null ||
    uv venv -q --python '>=3.11' .venv

install() {
    echo "Installing into .venv." >&2
    uv pip install -q --python .venv "$@"
}
