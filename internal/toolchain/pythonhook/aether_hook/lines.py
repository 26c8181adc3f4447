"""Records which lines of the measured files run.

Each file has one report, which all processes share. A line is written when it first runs, so nothing is lost when
a process forks, is killed or calls os._exit.
"""

import atexit
import sys

from .protocol import MEASURE, ROOT, append, encode, posix
from .startup import REPORTS

_MAX_FILES = 2000  # each takes two files of the reports' folder, whose size is bounded
_LOADED = 0  # in the place of a line: the lines that can run have been listed

_CodeType = type((lambda: None).__code__)


class File:
    """A file that is measured."""

    def __init__(self, index: int, path: str) -> None:
        self.index = index
        self.path = path
        self._report = "%s/python-lines-%d.jsonl" % (REPORTS, index)
        self._written = "%s/python-lines-%d.written" % (REPORTS, index)  # a byte for each line

    def claim(self) -> None:
        append(self._report, encode(event="measured", paths=[self.path]), create=True)

    def give_up(self) -> None:
        """Takes back all that is said of the file, as some of it runs unseen."""
        try:
            posix.unlink(self._report)
        except OSError:
            pass

    def can_run(self, lines: "Iterable[int]") -> None:
        self._write_once(_LOADED, encode(event="lines", path=self.path, missed=sorted(lines)))

    def ran(self, line: int, *more: int) -> None:
        self._write_once(line, encode(event="lines", path=self.path, run=sorted({line, *more})))

    def _write_once(self, line: int, event: bytes) -> None:
        """Keeps the report small, however many processes the tests start."""
        try:
            descriptor = posix.open(self._written, posix.O_RDWR | posix.O_CREAT, 0o644)
            try:
                if posix.pread(descriptor, 1, line) != b"1":
                    append(self._report, event)
                    posix.pwrite(descriptor, b"1", line)
            finally:
                posix.close(descriptor)
        except OSError:
            pass


FILES = [File(index, path) for index, path in enumerate(path for path in MEASURE if path.endswith(".py"))]
_by_real_path = {ROOT + "/" + file.path: file for file in FILES}
_base_names = {file.path.rpartition("/")[2] for file in FILES}


def file_named(name: str) -> "File | None":
    """Returns the measured file that a path leads to, through any links."""
    if name.rpartition("/")[2] not in _base_names:
        return None
    try:
        descriptor = posix.open(name, posix.O_PATH)
        try:  # os.path may be a test's mock
            path = posix.readlink("/proc/self/fd/%d" % descriptor)
        finally:
            posix.close(descriptor)
    except (OSError, ValueError):
        path = name
    return _by_real_path.get(path)


def lines_in(code: _CodeType) -> set:
    """Returns the lines that can run in a code object, and in those inside it."""
    if code.co_name == "__annotate__":  # it runs only if a program asks for the annotations
        return set()
    if hasattr(code, "co_lines"):
        lines = {line for _, _, line in code.co_lines() if line}
    else:
        from dis import findlinestarts

        lines = {line for _, line in findlinestarts(code)}
    return lines.union(*(lines_in(inner) for inner in code.co_consts if isinstance(inner, _CodeType)))


def measure() -> None:
    if len(FILES) > _MAX_FILES:
        return
    claimed = REPORTS + "/python-lines.claimed"
    if not posix.access(claimed, posix.F_OK):
        for file in FILES:
            file.claim()
        append(claimed, b"", create=True)
    try:
        if hasattr(sys, "monitoring"):
            _monitor()
        else:
            from . import probes

            probes.install()
    except Exception:  # as before Python 3.8
        for file in FILES:
            file.give_up()


def _monitor() -> None:
    """Uses sys.monitoring, which calls back once for each function and each measured line."""
    monitoring = sys.monitoring
    tool = next(tool for tool in (4, 3) if monitoring.get_tool(tool) is None)  # the others are spoken for
    files = {}  # by the name that their code has

    def on_start(code: _CodeType, _offset: int) -> object:
        name = code.co_filename
        if name not in files:
            files[name] = file_named(name)
        if files[name]:
            if code.co_name == "<module>":
                files[name].can_run(lines_in(code))
            monitoring.set_local_events(tool, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def on_line(code: _CodeType, line: int) -> object:
        file = files.get(code.co_filename)
        if file and line > 0:
            file.ran(line)
        return monitoring.DISABLE

    def stop() -> None:
        """Runs before Python takes this module apart."""
        monitoring.set_events(tool, 0)
        monitoring.register_callback(tool, monitoring.events.LINE, None)

    atexit.register(stop)
    monitoring.use_tool_id(tool, "aether")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.set_events(tool, monitoring.events.PY_START)
