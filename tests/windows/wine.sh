#!/usr/bin/env bash
# Installs autotune for conda-forge's Windows Python, and runs this folder's tests under Wine.
# It needs wine, wine64, binutils and micromamba. Any arguments replace pytest's.
# WINE_WORK names a folder in which to keep the installation for the next time.
set -euo pipefail

# Debian's Wine has no preloader to reserve the addresses that Windows fixes. So about one process
# in 5,000 finds its randomly placed heap on one of them, and cannot start (WinError 1359). Docker's
# default profile does not let a process turn the randomisation off.
if [ -z "${WINE_FIXED_LAYOUT:-}" ]; then
    if setarch --addr-no-randomize true; then
        WINE_FIXED_LAYOUT=1 exec setarch --addr-no-randomize "$0" "$@"
    fi
    echo "Addresses stay random, so a test may now and then fail with WinError 1359." >&2
fi
cd "$(dirname "$0")/../.."

python=${PYTHON:-python3}
work=${WINE_WORK:-$(mktemp -d)}
mkdir -p "$work"
export WINEPREFIX=$work/prefix WINEDEBUG=-all LC_ALL=C.UTF-8
# The C runtime is Microsoft's own, which conda-forge ships, because Wine's lacks functions that
# numpy calls. Wine's debugger and its installers of Mono and Gecko stay off.
export WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d'
unset DISPLAY PYTHONPATH PYTHONDONTWRITEBYTECODE
# Python under Wine cannot start if its output goes straight to a file.
exec </dev/null > >(cat) 2>&1

finish() {
    wineserver --kill || true # This ends only the processes of WINEPREFIX.
    wineserver --wait
    [ -n "${WINE_WORK:-}" ] || rm -rf "$work"
}
trap finish EXIT

c=$WINEPREFIX/drive_c
scripts=$c/venv/Scripts

set_up_wine() {
    wineboot --init
    winecfg -v win10
    # Windows 10 has this DLL, and Wine 8 does not. Whatever is written in Rust needs it.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/random.def"
    ld -m i386pep --shared --entry 0 -o "$c/windows/system32/bcryptprimitives.dll" "$work/random.def"
    # The studies lie on another drive than Python. The share is a local folder too.
    mkdir -p "$work/d" "$work/share" "$WINEPREFIX/dosdevices/unc/server"
    ln -sfn "$work/d" "$WINEPREFIX/dosdevices/d:"
    ln -sfn "$work/share" "$WINEPREFIX/dosdevices/unc/server/share"
}

set_up_python() {
    # Later versions of Python ask WMI for the platform, at which Wine 8 aborts.
    micromamba create --quiet --yes --prefix "$c/python" --platform win-64 \
        --override-channels --channel conda-forge python=3.11 zstd
    wine "$c/python/python.exe" -m venv 'C:\venv'
    # A virtual environment's own folder is searched for the C runtime, as System32 is.
    cp "$c/python/ucrtbase.dll" "$c/windows/system32/"
}

install_autotune() {
    rm -rf "$work/wheel"
    "$python" -m pip wheel --quiet --no-deps --wheel-dir "$work/wheel" .
    local wheel=("$work"/wheel/*.whl)
    # This machine's pip is the faster, but it skips what is marked as for Windows only.
    if ! cmp -s pyproject.toml "$work/installed.toml"; then
        "$python" -m pip install --quiet --upgrade --no-compile --target "$c/venv/Lib/site-packages" \
            --platform win_amd64 --python-version 3.11 --only-binary :all: \
            "${wheel[0]}" colorama tzdata pytest hypothesis
        cp pyproject.toml "$work/installed.toml"
    fi
    wine "$scripts/python.exe" -m pip uninstall --quiet --yes opencl-autotune
    wine "$scripts/python.exe" -m pip install --quiet --no-index "Z:${wheel[0]}[pocl]"
}

if [ ! -e "$scripts/python.exe" ]; then
    set_up_wine
    set_up_python
fi
install_autotune

wine --version
# Without `pythonpath`, the tests use the installed package and not the source beside them.
WINEPATH='C:\python\Library\bin' TEST_SHARE='\\server\share' \
    timeout 900 wine "$scripts/python.exe" -P -m pytest -o pythonpath= -p no:cacheprovider \
    --basetemp 'D:\tests' "${@:-tests/windows}"
