"""The plug-in for pytest. It is registered directly, so no option hides it and the header does not list it."""

import functools
import os
import sys
import traceback

from _pytest.config import hookimpl

from .protocol import ONLY, SHARD, SKIP, is_wanted
from .session import FAILED, NO_TEST_CODE, PASSED, SKIPPED, Session, Subtests, is_in_runner, message_of, steady
from .shard import in_shard

# With these options pytest goes through the tests, and runs none.
_LISTING_OPTIONS = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan", "cacheshow")
# The key by which an xdist worker knows that it works for the session that reports.
_WORKER_KEY = "aether"


def patch_config(module: "ModuleType") -> None:
    original = module.get_config

    @functools.wraps(original)
    def get_config(*args: object, **kwargs: object) -> "Config":
        config = original(*args, **kwargs)
        callers = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        is_main = any(f.f_globals is vars(module) and f.f_code.co_name in ("main", "_main") for f in callers)
        if is_main and not is_in_runner():
            config.pluginmanager.register(_Reporter(), "aether")
        elif not is_main and (ONLY or SKIP or SHARD) and "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(_Worker(), "aether")
        return config

    module.get_config = get_config


class _Selector:
    """Leaves out the tests that aether does not want."""

    def __init__(self) -> None:
        self._files = {os.path.basename(name.partition("::")[0]) for name in ONLY} | {"__init__.py"}

    @hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, config: "Config", items: list) -> "Iterator[None]":
        yield  # other plug-ins may still change the names
        unwanted = [item for item in items if not is_wanted(steady(item.nodeid))]
        if unwanted:
            items[:] = [item for item in items if is_wanted(steady(item.nodeid))]
            config.hook.pytest_deselected(items=unwanted)

    def _ignores(self, path: str) -> "bool | None":
        """Spares a retry the import of all the other test files."""
        is_needless = ONLY and "" not in self._files and os.path.basename(path) not in self._files
        return True if is_needless and path.endswith(".py") and os.path.isfile(path) else None

    if getattr(sys.modules["_pytest"], "__version__", "").split(".")[0] in ("3", "4", "5", "6"):

        def pytest_ignore_collect(self, path: object) -> "bool | None":
            return self._ignores(str(path))

    else:

        def pytest_ignore_collect(self, collection_path: object) -> "bool | None":
            return self._ignores(str(collection_path))


class _Splitter:
    """Leaves out the files that other shards run."""

    def __init__(self) -> None:
        self.has_left_out = False

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: "Config", items: list) -> "Iterator[None]":
        yield  # other plug-ins must choose from all the tests, as they would in one sandbox
        worker = getattr(config, "workerinput", {}).get("workerid", "gw0")
        is_ours = in_shard([item.nodeid for item in items], tells=worker == "gw0")
        others = [item for item in items if not is_ours(item.nodeid)]
        if others:
            items[:] = [item for item in items if is_ours(item.nodeid)]
            config.hook.pytest_deselected(items=others)
            self.has_left_out = True
            getattr(config, "workeroutput", {})[_WORKER_KEY] = True  # tells an xdist worker's controller

    @hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: "WorkerController") -> None:
        self.has_left_out = self.has_left_out or _WORKER_KEY in getattr(node, "workeroutput", {})

    def pytest_sessionfinish(self, session: "pytest.Session") -> None:
        if self.has_left_out and session.exitstatus == NO_TEST_CODE:
            session.exitstatus = 0


def _select_tests(config: "Config") -> None:
    """Has pytest run only the tests that aether asks for."""
    config.pluginmanager.register(_Splitter() if SHARD else _Selector(), "aether-selector")


class _Worker:
    """Selects tests in an xdist worker. Its controller reports them."""

    def pytest_sessionstart(self, session: "pytest.Session") -> None:
        if getattr(session.config, "workerinput", {}).get(_WORKER_KEY):
            _select_tests(session.config)


class _Reporter:
    def __init__(self) -> None:
        self._session = None
        self._has_begun = False
        self._has_workers = False
        self._reports = {}  # of the tests under way, by name and xdist worker

    @hookimpl(hookwrapper=True, trylast=True)  # an old pluggy drops the outer wrappers when an inner one raises
    def pytest_cmdline_parse(self) -> "Iterator[None]":
        self._session = Session("pytest")  # no conftest.py has been loaded yet
        outcome = yield
        if outcome.excinfo:
            self._session.error("pytest", _describe_exception(outcome.excinfo[1]))
            self._session.end()

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: "Config") -> "Iterator[None]":
        is_listing = any(getattr(config.option, name, None) for name in _LISTING_OPTIONS)
        outcome = yield
        if is_listing or not (self._has_begun or outcome.excinfo or outcome.get_result()):
            self._session.discard()
            return
        for (name, _), reports in self._reports.items():
            self._report(name, reports)
        if outcome.excinfo:
            self._session.error("pytest", _describe_exception(outcome.excinfo[1]))
        self._session.end()

    @hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: "pytest.Session") -> None:
        self._has_begun = True
        if ONLY or SKIP or SHARD:
            _select_tests(session.config)

    @hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: "WorkerController") -> None:
        self._has_workers = True
        getattr(node, "workerinput", {})[_WORKER_KEY] = True

    def pytest_sessionfinish(self, session: "pytest.Session") -> None:
        if (ONLY or SKIP) and session.exitstatus == NO_TEST_CODE:
            session.exitstatus = 0

    def pytest_collectreport(self, report: "CollectReport") -> None:
        name = report.nodeid or "pytest"
        if report.failed:
            self._session.error(name, _describe_collection_error(report))
        elif report.skipped and is_wanted(name) and in_shard([name])(name):
            self._session.test(name, SKIPPED, _reason_for_skip(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._has_workers:  # xdist itself reports a worker's crash
            self._session.begin_test(steady(nodeid))

    @hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: "TestReport") -> None:
        name = steady(report.nodeid)
        key = (name, id(getattr(report, "node", None)))
        reports = self._reports.setdefault(key, [])
        if report.when == "setup":  # a plug-in may be trying the test again
            del reports[:]
        elif report.when == "call" and not _is_subtest(report):
            reports[:] = filter(_is_final, reports)
        reports.append(report)
        if report.when not in ("setup", "call") and all(map(_is_final, reports)):
            self._report(name, self._reports.pop(key))

    def pytest_keyboard_interrupt(self, excinfo: "ExceptionInfo") -> None:
        if excinfo.typename != "Interrupted":  # that is pytest's own way to stop, as after -x
            self._session.error("pytest", "it was stopped early by " + _describe_exception(excinfo.value))

    def pytest_internalerror(self, excinfo: "ExceptionInfo") -> None:
        self._session.error("pytest", _describe_exception(excinfo.value))

    def _report(self, name: str, reports: list) -> None:
        failed = [report for report in reports if report.failed or not _is_final(report)]
        skipped = [report for report in reports if report.skipped]
        seconds = sum(getattr(report, "duration", 0) for report in reports if not _is_subtest(report))
        if failed:
            self._session.test(name, FAILED, _describe_failure(failed[0]), seconds, _failed_subtests(reports))
        elif skipped:
            self._session.test(name, SKIPPED, _reason_for_skip(skipped[0]), seconds)
        elif any(report.when != "setup" for report in reports):
            self._session.test(name, PASSED, "", seconds)
        elif not self._has_workers:  # after -x, xdist may not wait for the tests under way
            self._session.test(name, FAILED, "pytest stopped while this test was running", seconds)


def _is_final(report: "TestReport") -> bool:
    """Reports whether an outcome is one of pytest's own, and not a plug-in's "rerun"."""
    return report.outcome in (PASSED, FAILED, SKIPPED)


def _is_subtest(report: "TestReport") -> bool:
    return type(report).__name__.lower() == "subtestreport"


def _failed_subtests(reports: list) -> list:
    subtests = Subtests()
    for report in reports:
        if _is_subtest(report):
            subtests.add(report.head_line[len(report.location[2]):].strip(), report.failed)
        elif report.failed and not isinstance(report.longrepr, str):  # a string says only that subtests have failed
            subtests.add_own_failure()
    return subtests.failed()


def _reason_for_skip(report: "TestReport") -> str:
    if isinstance(report.longrepr, (tuple, list)):
        return message_of(str(report.longrepr[-1]))
    return message_of(str(getattr(report, "wasxfail", "")))


def _describe_failure(report: "TestReport") -> str:
    output = report.capstdout + report.capstderr
    try:
        cause = report.longrepr.reprcrash.message
        trace = []
        for entry in report.longrepr.reprtraceback.reprentries:
            if getattr(entry, "reprfileloc", None):
                source = next((line for line in entry.lines if line.startswith(">")), "".join(entry.lines[:1]))
                trace.append("%s:%s: %s" % (entry.reprfileloc.path, entry.reprfileloc.lineno, source[1:].strip()))
    except AttributeError:  # a doctest, or a plug-in's own kind of test
        return message_of(report.longreprtext, output=output)
    if _is_subtest(report):
        cause = "%s\n%s" % (report.head_line, cause)
    return message_of(cause, "\n".join(trace), output)


def _describe_collection_error(report: "CollectReport") -> str:
    lines = report.longreprtext.split("\n")
    cause = [line[4:] for line in lines if line.startswith("E   ")]
    trace = [line for line in lines if not line.startswith("E   ")]
    return message_of("\n".join(cause), "\n".join(trace))


def _describe_exception(error: BaseException) -> str:
    if type(error).__name__ == "ConftestImportFailure":
        error = error.__cause__ or error
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(part in f.filename for part in ("/_pytest/", "/pluggy/", "<frozen "))]
    cause = traceback.format_exception_only(type(error), error)
    return message_of("".join(cause), "".join(traceback.format_list(own)))
