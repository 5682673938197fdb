"""Diablo puts this on PYTHONPATH, so that Python imports the code of the checkout it runs for.

An editable install names the folder that it was made in. This leads its path files and import
hooks to the same places in DIABLO_CHECKOUT.
"""

import os
import sys

_CHECKOUT = os.environ.get("DIABLO_CHECKOUT", "")
_ROOT = os.environ.get("DIABLO_ROOT", "")

# The folders that hold Diablo's checkouts, and how deep in each they lie.
_HOLDERS = [(os.environ.get("DIABLO_WORKTREES"), 1), (os.environ.get("DIABLO_LABS"), 2)]

# The places in this checkout that other checkouts' were replaced by.
diablo_redirected = []


def _within(path, folder):
    return (path + os.sep).startswith(folder + os.sep)


def _checkout_of(path):
    for holder, depth in _HOLDERS:
        if holder and _within(path, holder):
            return os.path.join(holder, *os.path.relpath(path, holder).split(os.sep)[:depth])
    return None


def _is_ignored(path):
    import subprocess

    return subprocess.call(["git", "-C", _ROOT, "check-ignore", "-q", path]) == 0


def _redirect(path):
    real = os.path.realpath(path)
    installed = {"site-packages", "dist-packages", ".diablo"}.intersection(real.split(os.sep))
    prefixes = [os.path.realpath(p) for p in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
    in_prefix = any(_within(real, p) and not _within(_ROOT, p) for p in prefixes)
    if not os.path.isabs(path) or installed or in_prefix or _within(real, _CHECKOUT):
        return path

    other = _checkout_of(real)
    if other:
        own = os.path.join(_checkout_of(_CHECKOUT) or _CHECKOUT, os.path.relpath(real, other))
    elif _within(real, _ROOT):
        own = os.path.join(_CHECKOUT, os.path.relpath(real, _ROOT))
    else:
        return path

    # What git ignores is a dependency that lives there, and not the project's code.
    own = os.path.normpath(own)
    if not os.path.exists(own) and not other and _is_ignored(real):
        return path
    diablo_redirected.append(own)
    return own


def _redirect_finder(finder):
    find_spec = finder.find_spec

    def find_own_spec(name, path=None, target=None):
        spec = find_spec(name, path, target)
        origin = getattr(spec, "origin", None)
        if not origin or _redirect(origin) == origin:
            return spec

        from importlib.util import spec_from_file_location

        own = _redirect(origin)
        return spec_from_file_location(name, own) if os.path.exists(own) else None

    finder.find_spec = find_own_spec


def _redirect_all():
    sys.path[:] = [_redirect(entry) for entry in sys.path]

    # setuptools keeps tables of paths beside its finder.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for table in (getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})):
                for key, at in table.items():
                    table[key] = list(map(_redirect, at)) if isinstance(at, list) else _redirect(at)

    for finder in sys.meta_path:
        is_built_in = getattr(finder, "__module__", "").startswith("_frozen_importlib")
        if hasattr(finder, "find_spec") and not is_built_in:
            _redirect_finder(finder)


def _load_shadowed():
    """Python loads one sitecustomize, and this one must not displace the user's."""
    from importlib.machinery import PathFinder

    others = [entry for entry in sys.path if not entry.endswith(os.path.join(".diablo", ".python"))]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if sys.version_info >= (3, 5):  # noqa: UP036 - it is loaded by whichever Python a command starts
    if _CHECKOUT and _ROOT and _CHECKOUT != _ROOT:
        _redirect_all()
    if os.environ.get("DIABLO_RESULTS"):
        __import__("diablo_results")
    _load_shadowed()
