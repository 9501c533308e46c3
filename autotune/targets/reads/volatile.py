"""Knows the files that change by themselves, or whenever any package is installed."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

_PATTERNS = (
    # These are pseudo-files, apart from shared memory and the places where disks are mounted.
    r"/(proc|sys)/.*",
    r"/dev/(?!shm/).*",
    r"/dev/shm/(sem\.|__KMP_REGISTERED_LIB_|cuda\.shm\.|nccl-).*",
    r"(/var)?/run/(?!media/|mnt/|shm/|user/\d+/(gvfs|doc)/).*",
    # These describe the network, the accounts, the clock and the mounts.
    r"/etc/(resolv\.conf|hosts|hostname|host\.conf|gai\.conf|nsswitch\.conf|machine-id)",
    r"/etc/(passwd|group|shadow|gshadow|subuid|subgid|localtime|timezone|adjtime|mtab)",
    r"/mnt/wsl/resolv\.conf|/var/lib/(dbus/machine-id|sss/.*)|/var/(cache|db)/nscd/.*",
    r"/var/log/([uwb]tmp|lastlog)",
    r".*/share/zoneinfo/.*",
    # Package managers rewrite these.
    r"/etc/(ld\.so\.cache|mime\.types|mailcap|shells|debian_version|lsb-release|locale\.alias)",
    r"/(etc|usr/lib)/os-release",
    r"/etc/(ssl/certs|pki/ca-trust|pki/tls/certs|ca-certificates|fonts)/.*",
    r"/var/lib/(dpkg|apt|rpm|pacman)/.*|/usr/lib/sysimage/.*|/var/cache/(ldconfig|man|apt)/.*",
    r"/usr/(lib|lib64|share)/locale(-langpack)?/.*|/usr/share/(mime|fontconfig)/.*",
    r".*/(gconv-modules|loaders|immodules|giomodule|icon-theme|mimeinfo)\.cache",
    r".*/gschemas\.compiled|.*/fontconfig/(cache/)?[^/]*\.cache-\d+",
    # Python reads these at every start. A `.pth` file anywhere else may hold a model's weights.
    r".*/(site|dist)-packages/([^/]*\.(pth|egg-link)|__editable__[^/]*|_virtualenv\.py)",
    r".*/(site|dist)-packages/_distutils_hack/.*",
    r".*\.(dist|egg)-info(/.*)?",
    # These caches and session files are known by their names, wherever they lie.
    r".*/__pycache__/.*|.*/fontlist-v[\w.]+\.json|.*/tex\.cache/.*",
    r".*/(\.pytest_cache|torchinductor_[^/]+|hsperfdata_[^/]+)/.*",
    r".*/\.git/.*",  # A build that asks for its version must not be outdated by each commit.
    r".*/\.(Xauthority|ICEauthority|bash_history|python_history|sqlite_history)",
)
_VOLATILE = re.compile("|".join(_PATTERNS), re.DOTALL)
_SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")

_IN_CACHE_HOME = (
    *("pocl", "nvidia", "comgr", "miopen", "neo_compiler_cache", "libsycl_cache"),
    *("mesa_shader_cache", "mesa_shader_cache_db", "mesa_shader_cache_sf", "radv_builtin_shaders"),
    *("ccache", "sccache", "go-build", "zig", "clang", "torch/kernels", "numba"),
    *("pyopencl", "pytools", "pycuda", "matplotlib", "fontconfig"),
)
_IN_HOME = (".nv", ".ccache", ".triton/cache", ".cupy/kernel_cache", ".fontconfig")
_VARIABLES = (
    *("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH", "OPTIX_CACHE_PATH"),
    *("MESA_SHADER_CACHE_DIR", "MESA_GLSL_CACHE_DIR", "AMD_COMGR_CACHE_DIR"),
    *("MIOPEN_CUSTOM_CACHE_DIR", "NEO_CACHE_DIR", "cl_cache_dir", "SYCL_CACHE_DIR"),
    *("CCACHE_DIR", "CCACHE_TEMPDIR", "SCCACHE_DIR", "GOCACHE", "NUMBA_CACHE_DIR"),
    *("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR", "PYCUDA_CACHE_DIR"),
)


def is_volatile(path: str) -> bool:
    if _VOLATILE.fullmatch(path.replace(os.sep, "/")):
        return True
    # SQLite keeps these beside a database, and even a reader creates and removes them.
    return path.endswith(_SQLITE_SUFFIXES) and Path(path.rpartition("-")[0]).is_file()


def cache_folders(environment: Mapping[str, str]) -> list[Path]:
    """The caches of compilers and drivers. The rest of `~/.cache` often holds data sets."""
    home = Path(environment.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111
    roots = [home / ".cache", home / "Library/Caches"]
    roots += filter(Path.is_absolute, [Path(environment.get("XDG_CACHE_HOME", ""))])
    folders = [root / name for root in roots for name in _IN_CACHE_HOME]
    folders += [home / name for name in _IN_HOME]
    folders.append(Path(environment.get("TRITON_HOME") or home, ".triton/cache"))
    # A variable that names the whole home or temporary folder would hide the user's inputs too.
    shared = (home, Path(tempfile.gettempdir()))
    for folder in (Path(environment.get(name, "")) for name in _VARIABLES):
        if folder.is_absolute() and not any(path.is_relative_to(folder) for path in shared):
            folders.append(folder)
    return folders
