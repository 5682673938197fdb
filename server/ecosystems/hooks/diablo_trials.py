"""Has one pytest try many wrong versions, each in a fork and against the tests that run its line.

The file DIABLO_TRIAL lists them. A version that cannot be tried in this way gets no report, and
Diablo then runs the whole command on it.
"""

import gc
import json
import os
import re
import resource
import signal
import sys
import time
from types import CodeType, FunctionType
from typing import Any, Iterator, Optional

_MOST_FAILURES = 5
_ASSERTED = re.compile(r"AssertionError|^E +(assert |Failed: )", re.MULTILINE)


def _codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes(constant)


def _twin(code: CodeType, source: CodeType) -> CodeType:
    place = (code.co_name, code.co_firstlineno, code.co_freevars)
    (twin,) = [c for c in _codes(source) if (c.co_name, c.co_firstlineno, c.co_freevars) == place]
    return twin


def _last_line(code: CodeType) -> int:
    import dis

    lines = [line for one in [code, *_codes(code)] for _, line in dis.findlinestarts(one) if line]
    return max(lines, default=code.co_firstlineno)


def _write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


class Trials:
    def __init__(self, path: str, results: Any) -> None:
        with open(path, encoding="utf-8") as file:
            self.plan = json.load(file)
        self.folder = os.path.dirname(path)
        self.results = results
        self.functions = {}  # type: dict
        self.catchers = set()  # type: set
        self.items = {}  # type: dict

    def pytest_configure(self, config: Any) -> None:
        if self.plan["versions"] and hasattr(config.option, "numprocesses"):
            config.option.dist, config.option.tx, config.option.numprocesses = "no", [], 0

    def pytest_runtest_logfinish(self) -> None:
        if self._is_caught():
            self.session.shouldfail = "a test has noticed"

    def pytest_runtestloop(self, session: Any) -> Optional[bool]:
        self.session = session
        if not self.plan["versions"]:
            return None

        self.items = {item.nodeid: item for item in session.items}
        for function in gc.get_objects():
            if type(function) is FunctionType:
                self.functions.setdefault(function.__code__.co_filename, []).append(function)
        share_ends = time.monotonic() + self.plan["shareSeconds"]
        for version in self.plan["versions"]:
            if self.catchers and time.monotonic() > share_ends:
                break
            if all(test in self.items for test in version["tests"]):
                print("\n" + version["label"], flush=True)
                tests = self._outcome(version)
                if tests:
                    report = os.path.join(self.folder, version["report"])
                    _write(report, json.dumps({"tests": tests}).encode())
        return True

    def _is_caught(self) -> bool:
        """A crash may prove to be no catch, so only an assertion ends a trial at once."""
        failed = [test for test in self.results.tests if test["result"] == "failed"]
        return len(failed) >= _MOST_FAILURES or any(
            _ASSERTED.search(test["message"]) for test in failed
        )

    def _outcome(self, version: dict) -> Optional[list]:
        """A failure counts only if those tests alone pass on the right code, and fail again."""
        names = sorted(version["tests"], key=lambda name: name not in self.catchers)
        if version["isShared"]:
            names = list(dict.fromkeys(names + list(self.items)))

        tests = self._on_wrong_code(version, names)
        failed = [test["name"] for test in tests or [] if test["result"] == "failed"]
        if not failed:
            return tests

        if not self.catchers.issuperset(failed):
            control = self._in_a_fork(failed, [])
            if not control or any(test["result"] != "passed" for test in control):
                return None
        if failed != names[:1] or failed[0] not in version["new"]:
            tests = self._on_wrong_code(version, failed)
            if not any(test["result"] == "failed" for test in tests or []):
                return None
        self.catchers.update(failed)
        return tests

    def _on_wrong_code(self, version: dict, names: list) -> Optional[list]:
        """The file changes too, for later imports and for the programs that tests start."""
        path = version["path"]
        with open(path, "rb") as file:
            right = file.read()
        wrong = right[: version["start"]] + version["text"].encode() + right[version["end"] :]
        try:
            patches = self._patches(path, right, wrong, right.count(b"\n", 0, version["start"]) + 1)
        except (SyntaxError, ValueError):
            return None

        _write(path, wrong)
        try:
            return self._in_a_fork(names, patches)
        finally:
            _write(path, right)

    def _patches(self, path: str, right: bytes, wrong: bytes, line: int) -> list:
        """New code for each loaded function around the line."""
        patches = []
        for name, functions in self.functions.items():
            if os.path.basename(name) != os.path.basename(path) or os.path.realpath(name) != path:
                continue
            before, after = (
                compile(text, name, "exec", dont_inherit=True) for text in (right, wrong)
            )
            around = [
                f for f in functions if f.__code__.co_firstlineno <= line <= _last_line(f.__code__)
            ]
            if not around or any(
                _twin(f.__code__, before).co_code != f.__code__.co_code for f in around
            ):
                raise ValueError("the loaded code is not that of the file")
            patches += [(function, _twin(function.__code__, after)) for function in around]
        return patches

    def _in_a_fork(self, names: list, patches: list) -> Optional[list]:
        """A loop without end is known by CPU time, which a busy machine does not stretch."""
        report = os.path.join(self.folder, "fork.json")
        child = os.fork()
        if child == 0:
            try:
                self._run(names, patches, report)
            finally:
                os._exit(1)

        deadline = time.monotonic() + self.plan["hangSeconds"]
        while time.monotonic() < deadline:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended and os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGXCPU:
                with open(report) as file:
                    return [{"name": file.read(), "result": "failed", "message": ""}]
            if ended and status == 0:
                with open(report) as file:
                    return json.load(file)
            if ended:
                return None
            time.sleep(0.002)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return None

    def _run(self, names: list, patches: list, report: str) -> None:
        """Until it has ended, the report names the test at work."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(
            resource.RLIMIT_CPU, (self.plan["cpuSeconds"], self.plan["cpuSeconds"] + 1)
        )
        for function, code in patches:
            function.__code__ = code
        self.session.config.option.tbstyle = "short"

        items = [self.items[name] for name in names]
        for item, following in zip(items, items[1:] + [None]):
            _write(report, item.nodeid.encode())
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._is_caught():
                self.session._setupstate.teardown_exact(None)
                break
        _write(report, json.dumps(self.results.tests).encode())
        sys.stdout.flush()
        os._exit(0)
