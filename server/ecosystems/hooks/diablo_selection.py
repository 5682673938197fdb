"""Narrows pytest and unittest to the tests that the file DIABLO_SELECTION asks for, and finds
those that come nowhere near the lines which it watches.
"""

import json
import os
import sys
from typing import Any, Iterator

# Through these, a test may run the code in another process.
_LEAVES = ("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system")
_CALLS = ("socket.connect", "socket.sendto")
_TOOL = 4


def read(path: str) -> dict:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def named(suite: Any, names: list) -> Iterator[Any]:
    """The tests of a unittest suite that have those names."""
    for test in suite:
        if hasattr(test, "__iter__"):
            yield from named(test, names)
        elif test.id().rpartition(".")[2] in names:
            yield test


class Narrowing:
    def __init__(self, selection: dict) -> None:
        self.files = set(selection["files"])
        self.names = set(selection["names"])
        self.only = set(selection["only"])
        self.spared = set(selection["spared"])

    def pytest_collection_modifyitems(self, items: list) -> None:
        items[:] = filter(self._is_wanted, items)

    def _is_wanted(self, item: Any) -> bool:
        return (
            (not self.files or str(getattr(item, "path", None) or item.fspath) in self.files)
            and (not self.names or item.name.partition("[")[0] in self.names)
            and (not self.only or item.nodeid in self.only)
            and item.nodeid not in self.spared
        )


class Watch:
    """It changes no code, so it may look on at the run that decides whether the tests pass."""

    def __init__(self, watched: dict, results: Any) -> None:
        self.lines = {}  # type: dict
        for path, lines in watched.items():
            self.lines.setdefault(os.path.basename(path), []).extend(lines)
        self.endings = tuple("/".join(path.split("/")[-2:]) for path in watched)
        self.results = results
        self.is_near = self.is_running = False
        self.near_code = set()  # type: set
        self.wait = getattr(os, "waitid", None)

    def pytest_sessionstart(self) -> None:
        self.monitoring = getattr(sys, "monitoring", None)  # type: Any
        if self.monitoring and not self.monitoring.get_tool(_TOOL):
            events = self.monitoring.events
            self.monitoring.use_tool_id(_TOOL, "diablo")
            for event in (events.PY_START, events.PY_RESUME):
                self.monitoring.register_callback(_TOOL, event, self._entered)
            self.monitoring.set_events(_TOOL, events.PY_START | events.PY_RESUME)
            sys.addaudithook(self._audited)

    def pytest_runtest_setup(self) -> None:
        """Under xdist, this process runs no test and sees none."""
        self.is_running = bool(self.monitoring) and self.monitoring.get_tool(_TOOL) == "diablo"
        self.is_near |= self._has_children()

    def pytest_runtest_logstart(self) -> None:
        self.is_near = self.is_running = False

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        last = self.results.tests[-1:]
        if self.is_running and not self.is_near and last and last[0]["name"] == nodeid:
            last[0]["isAloof"] = True

    def _has_children(self) -> bool:
        try:
            if self.wait:
                self.wait(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True

    def _lines_in(self, path: str) -> list:
        is_a_library = "/lib/python" in path and not path.endswith(self.endings)
        return [] if is_a_library else self.lines.get(path.rpartition("/")[2], [])

    def _entered(self, code: Any, _: int) -> Any:
        if code not in self.near_code:
            lines = self._lines_in(code.co_filename)
            last = max(end or 0 for _, end, _, _ in code.co_positions()) if lines else 0
            if not any(code.co_firstlineno <= line <= last for line in lines):
                return self.monitoring.DISABLE
            self.near_code.add(code)
        self.is_near = True
        return None

    def _audited(self, event: str, arguments: tuple) -> None:
        if event == "open":
            self.is_near |= isinstance(arguments[0], str) and bool(self._lines_in(arguments[0]))
        elif event.startswith(_LEAVES) or event in _CALLS:
            self.is_near = True
