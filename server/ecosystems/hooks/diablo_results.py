"""Has pytest and unittest write each test's result into the folder DIABLO_RESULTS."""

import os
import sys

# Importing `typing` would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = "DIABLO_RESULTS"
_SELECTION = "DIABLO_SELECTION"


def _write(folder: str, tests: list) -> None:
    import json
    import tempfile

    handle, _ = tempfile.mkstemp(".json", dir=folder)
    with os.fdopen(handle, "w") as file:
        json.dump({"tests": tests}, file)


def _entry(name: str, result: str, message: str = "") -> dict:
    return {"name": name, "result": result, "message": message[-2000:]}


class _PytestPlugin:
    """It unsets the variable meanwhile, so that a runner which a test starts reports nothing."""

    def __init__(self) -> None:
        self.folder = os.environ.pop(_FOLDER)
        self.tests = []  # type: list
        self.note_status(0 if {"--version", "-V"} & set(sys.argv) else 1)

    def note_status(self, status: int) -> None:
        """Behind a pipe, nothing else shows that it died before its report."""
        if "DIABLO_TAPPED" in os.environ and "DIABLO_TRIAL" not in os.environ:
            with open(os.path.join(self.folder, "%d.status" % os.getpid()), "w") as file:
                file.write(str(status))

    def pytest_configure(self, config: "Any") -> None:
        """For a counter-example, pytest picks a cache folder that it may not write."""
        if "DIABLO_CASES" in os.environ:
            config.addinivalue_line("filterwarnings", "ignore::pytest.PytestCacheWarning")

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            self.tests.append(_entry(report.nodeid, "unloaded" if report.failed else "skipped"))

    def pytest_runtest_logreport(self, report: "Any") -> None:
        if report.failed:
            result = "failed" if report.when == "call" else "unloaded"
            self.tests.append(_entry(report.nodeid, result, report.longreprtext))
        elif report.skipped or hasattr(report, "wasxfail"):
            self.tests.append(_entry(report.nodeid, "skipped"))
        elif report.passed and report.when == "call":
            self.tests.append(_entry(report.nodeid, "passed"))

    def pytest_unconfigure(self) -> None:
        os.environ[_FOLDER] = self.folder
        _write(self.folder, self.tests)
        self.note_status(0)


def _watch_pytest(module: "Any") -> None:
    get_config = module.get_config

    def get_watched_config(*args: "Any", **kwargs: "Any") -> "Any":
        config = get_config(*args, **kwargs)
        if _FOLDER in os.environ:
            plugin, trial = _PytestPlugin(), os.environ.get("DIABLO_TRIAL")
            config.pluginmanager.register(plugin)
            if trial:
                config.pluginmanager.register(__import__("diablo_trials").Trials(trial, plugin))
            if _SELECTION in os.environ:
                selecting = __import__("diablo_selection")
                selection = selecting.read(os.environ[_SELECTION])
                config.pluginmanager.register(selecting.Narrowing(selection))
                if selection["watched"]:
                    config.pluginmanager.register(selecting.Watch(selection["watched"], plugin))
        return config

    module.get_config = get_watched_config


def _unittest_failure(test: "Any") -> str:
    if type(test).__name__ not in ("_FailedTest", "_ErrorHolder"):
        return "failed"

    # It wraps whatever an import raised in an ImportError, so this is a name that it did not find.
    return "absent" if isinstance(getattr(test, "_exception", None), AttributeError) else "unloaded"


def _unittest_entries(result: "Any") -> list:
    failed = result.failures + result.errors
    left_out = result.skipped + result.expectedFailures
    tests = [_entry(test.id(), "skipped") for test, _ in left_out]
    for test, trace in failed:
        tests.append(_entry(test.id(), _unittest_failure(test), trace))

    # It keeps no list of those that passed.
    return tests + [_entry("", "passed")] * (result.testsRun - len(tests))


def _watch_unittest(module: "Any") -> None:
    run = module.TextTestRunner.run

    def watched_run(self: "Any", test: "Any") -> "Any":
        folder = os.environ.pop(_FOLDER, None)
        if folder and _SELECTION in os.environ:
            selecting = __import__("diablo_selection")
            names = selecting.read(os.environ[_SELECTION])["names"]
            if names:
                test = sys.modules["unittest"].TestSuite(selecting.named(test, names))
        result = run(self, test)
        if folder:
            os.environ[_FOLDER] = folder
            _write(folder, _unittest_entries(result))
        return result

    module.TextTestRunner.run = watched_run


def _followed(first: "Any", second: "Any") -> "Any":
    def both(module: "Any") -> None:
        first(module)
        second(module)

    return both


class _Watcher:
    """Changes a runner once it is imported, so that no other program pays for that."""

    def __init__(self) -> None:
        self.waiting = {"_pytest.config": _watch_pytest, "unittest.runner": _watch_unittest}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        watch = self.waiting.pop(name, None)
        if not watch:
            return None

        from importlib.util import find_spec

        spec = find_spec(name)  # type: Any
        if spec:
            spec.loader.exec_module = _followed(spec.loader.exec_module, watch)
        return spec


sys.meta_path.insert(0, _Watcher())
