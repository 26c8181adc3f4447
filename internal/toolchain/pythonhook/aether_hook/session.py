"""One session of a runner, and its file of events."""

import os
import re

from .protocol import append, encode, posix
from .startup import REPORTS

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
NO_TEST_CODE = 5

_IN_RUNNER = "AETHER_IN_RUNNER"
_COLOUR = r"\x1b\[[0-9;]*m"
# What is new in each run, in the name of a parameter: an object's address, and a name made by tempfile.
_UNSTEADY = re.compile(r"(?<= at 0x)[0-9a-f]{6,}|(?<=/tmp/tmp)\w{8}")


def is_in_runner() -> bool:
    """Reports whether a session is under way in this process, or in one that has started it."""
    if os.environ.get(_IN_RUNNER):
        return True
    pid = posix.getpid()
    try:  # a test may have cleared the environment
        while pid > 0:
            if posix.access(_marker(pid), os.F_OK):
                return True
            with open("/proc/%d/stat" % pid, "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, ValueError, IndexError):
        pass
    return False


def _marker(pid: int) -> str:
    return "%s/python-%d.running" % (REPORTS, pid)


def steady(name: str) -> str:
    """Returns a test's name as it is in every run."""
    return _UNSTEADY.sub("...", name)


def message_of(cause: str, trace: str = "", output: str = "") -> str:
    """Joins the start of a failure's cause with the ends of its trace and its output."""
    cause, trace, output = (re.sub(_COLOUR, "", part).strip("\n") for part in (cause, trace, output))
    parts = [_shorten(cause, 30, 15, 2000), _shorten(trace, 0, 16, 1200), _shorten(output, 0, 15, 700)]
    return "\n\n".join(filter(None, parts))


def _shorten(text: str, first_lines: int, last_lines: int, size: int) -> str:
    """Cuts between lines or words, so that aether can still recognise a credential."""
    lines = text.split("\n")
    if len(lines) > first_lines + last_lines:
        text = "\n".join(lines[:first_lines] + ["..."] + lines[-last_lines:])
    if len(text) <= size:
        return text
    head_size = size * first_lines // (first_lines + last_lines)
    head = re.sub(r"\S+\Z", "", text[:head_size])
    tail = re.sub(r"\A\S+", "", text[head_size - size:])
    return head + "..." + tail


class Subtests:
    """Keeps track of which subtests of one test have failed."""

    def __init__(self) -> None:
        self._count = 0
        self._failed = []

    def add(self, description: str, has_failed: bool) -> None:
        self._count += 1
        if has_failed:
            self._failed.append({"index": self._count, "name": steady(description)})

    def add_own_failure(self) -> None:
        self._failed.append({"index": self._count + 1, "name": ""})

    def failed(self) -> list:
        """Returns them for the test's event. A test that has run no subtest has none."""
        return self._failed if self._count else []


class Session:
    """Starts when it is made. A forked copy of it writes nothing."""

    def __init__(self, runner: str) -> None:
        self._pid = posix.getpid()
        self._path = "%s/%s-%s.jsonl" % (REPORTS, runner, posix.urandom(8).hex())
        self._size = 0  # of the events that are final
        self._has_provisional_event = False
        os.environ[_IN_RUNNER] = "1"
        append(_marker(self._pid), b"", create=True)
        self._write(event="start", runner=runner)

    def begin_test(self, name: str) -> None:
        """Records a test as failed until the next event, in case it takes the process down."""
        if posix.getpid() == self._pid:
            self._take_back()
            message = "the process ended while this test was running"
            append(self._path, encode(event="test", name=name, outcome=FAILED, message=message))
            self._has_provisional_event = True

    def test(self, name: str, outcome: str, message: str = "", seconds: float = 0, subtests: "list | None" = None) -> None:
        if subtests and len(subtests) > 1:  # the message is the first one's
            others = ["also fails: " + (one["name"] or "the test itself") for one in subtests[1:]]
            message += "\n\n" + _shorten("\n".join(others), 5, 5, 500)
        self._write(event="test", name=name, outcome=outcome, message=message, ms=seconds * 1000, subtests=subtests or [])

    def error(self, name: str, message: str) -> None:
        self._write(event="error", name=name, message=message)

    def end(self) -> None:
        self._write(event="end", no_test_code=NO_TEST_CODE)
        self._leave(_marker(self._pid))

    def discard(self) -> None:
        """Ends what has turned out to be no session, such as a listing of the tests."""
        self._leave(_marker(self._pid), self._path)

    def _leave(self, *files: str) -> None:
        if posix.getpid() != self._pid:
            return
        os.environ.pop(_IN_RUNNER, None)
        for path in files:
            try:
                posix.unlink(path)
            except OSError:
                pass

    def _write(self, **event: object) -> None:
        if posix.getpid() == self._pid:
            self._take_back()
            line = encode(**event)
            append(self._path, line, create=True)
            self._size += len(line)

    def _take_back(self) -> None:
        if self._has_provisional_event:
            self._has_provisional_event = False
            try:
                posix.truncate(self._path, self._size)
            except OSError:
                pass
