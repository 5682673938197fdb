"""What a probe in a changed line calls: it notes which test runs that line."""

import os
import sys


def _install() -> None:
    """Binds all that it uses, since a test may replace any of it."""
    seen = set()  # type: set
    environ, open_file, write, close = os.environ, os.open, os.write, os.close
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT

    def mark(path: str) -> None:
        test = environ.get("PYTEST_CURRENT_TEST", "")
        if (path, test) not in seen:
            seen.add((path, test))
            file = open_file(path, flags)
            write(file, (test + "\n").encode(errors="replace"))
            close(file)

    sys.__dict__["diablo_mark"] = mark


_install()
