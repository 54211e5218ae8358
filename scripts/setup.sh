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
echo "Installing into .venv." >&2
[ -x .venv/bin/python ] || uv venv -q --python '>=3.11' .venv

# Faust has no wheel for Linux on ARM.
if [ "$(uname -sm)" = "Linux aarch64" ] && ! command -v gcc >/dev/null; then
    system_install gcc python3-dev || true
fi

install() {
    uv pip install -q --python .venv "$@"
}

# The usual build of torch brings gigabytes of CUDA libraries, which only a GPU can use.
install_with_torch() {
    if [ -z "${UV_TORCH_BACKEND:-}" ] && ! nvidia-smi -L >/dev/null 2>&1; then
        install --torch-backend cpu "$@" 2>/dev/null && return
        echo "The small build of torch cannot be had here, so the usual one is installed." >&2
    fi
    install "$@"
}
