"""Turns what a unittest result is told into events."""

import collections
import contextlib
import functools
import os
import sys
import traceback
import unittest
from time import monotonic

from .protocol import ONLY, ROOT, SHARD, SKIP, is_wanted
from .session import FAILED, NO_TEST_CODE, PASSED, SKIPPED, Session, Subtests, message_of
from .shard import in_shard

__unittest = True  # keeps this module's frames out of a failure's trace

_RANK = {None: 0, PASSED: 1, SKIPPED: 2, FAILED: 3}
_FIRST_FOLDER = os.getcwd()


class Run:
    """One session."""

    def __init__(self) -> None:
        self.is_in_suite = False
        self._session = Session("unittest")
        self._has_watched = False
        self._was_cut_short = False
        self._has_left_out = bool(ONLY or SKIP)

    @contextlib.contextmanager
    def watching(self, suite: unittest.TestSuite, result: unittest.TestResult) -> "Iterator[None]":
        """Selects a suite's tests, and reports them while it runs."""
        listener = None
        if isinstance(result, unittest.TestResult):
            self._has_watched = True
            listener = _Listener(self._session, self._choose(suite), result)
        self.is_in_suite = self._was_cut_short = True
        try:
            yield
            self._was_cut_short = False
        finally:
            self.is_in_suite = False
            if listener:
                listener.close()

    def _choose(self, suite: unittest.TestSuite) -> list:
        tests = _select(suite, is_wanted)
        if not SHARD:
            return tests
        ours = _select(suite, in_shard([name for name, _, _ in tests]))
        self._has_left_out = self._has_left_out or len(ours) < len(tests)
        return ours

    def end(self, error: "BaseException | None") -> None:
        """Takes the exception with which the runner has ended, if any. That is a SystemExit in most good runs too."""
        is_exit = isinstance(error, SystemExit)
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)] if error else []
        was_loading = any(frame.f_globals.get("__name__") == "unittest.loader" for frame in frames)
        if error and (self._was_cut_short or was_loading or not is_exit):
            self._session.error("unittest", _describe((type(error), error, error.__traceback__)))
        elif not self._has_watched:  # --help, or a runner with results of its own
            self._session.discard()
            return
        elif is_exit and error.code == NO_TEST_CODE and self._has_left_out:
            error.code = 0
        self._session.end()


def _select(suite: unittest.TestSuite, keeps: "Callable[[str], bool]") -> list:
    """Takes the unwanted tests out of a suite. It returns the name, the module and the class of each of the rest."""
    kept, unwanted = [], set()
    # A suite that makes its tests as it goes can be gone through only once. Django's parallel one has subsuites.
    children = getattr(suite, "subsuites", None) or getattr(suite, "_tests", None)
    if not isinstance(children, list):
        return kept
    for child in children:
        if isinstance(child, unittest.BaseTestSuite):
            kept += _select(child, keeps)
        elif isinstance(child, unittest.TestCase):
            name = _name_of(child)
            if keeps(name):
                kept.append((name, type(child).__module__, _class_name(child)))
            else:
                unwanted.add(id(child))
    if unwanted:
        children[:] = [child for child in children if id(child) not in unwanted]
    return kept


def _class_name(test: unittest.TestCase) -> str:
    return "%s.%s" % (type(test).__module__, type(test).__qualname__)


def _stands_for_module(test: unittest.TestCase) -> bool:
    """Reports whether the loader has made a test up, for a module that it could not import or that is skipped."""
    return type(test).__module__ == "unittest.loader"


def _name_of(test: unittest.TestCase) -> str:
    if _stands_for_module(test):
        return test._testMethodName
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if not file.startswith("/") and file:  # a script's, before Python 3.9
        file = os.path.join(_FIRST_FOLDER, file)
    file = os.path.normpath(file)
    place = file[len(ROOT) + 1:] if file.startswith(ROOT + "/") and "-packages/" not in file else module
    try:
        identity = str(test.id())
    except Exception:  # a project's own id() may need setUp
        identity = unittest.TestCase.id(test)
    prefix = _class_name(test) + "."
    if identity.startswith(prefix):
        return "%s::%s::%s" % (place, type(test).__qualname__, identity[len(prefix):])
    return "%s::%s" % (place, identity)


def _belongs_to_unittest(frame: "FrameType") -> bool:
    """Looks at the path too, as a frame from one of Django's workers has lost its globals."""
    return "__unittest" in frame.f_globals or frame.f_code.co_filename.startswith(os.path.dirname(unittest.__file__))


def _describe(error: tuple, heading: str = "") -> str:
    try:
        kind, value, trace = error
        frames = [step for step in traceback.walk_tb(trace) if not _belongs_to_unittest(step[0])]
        cause = "".join(traceback.format_exception_only(kind, value))
        lines = "".join(traceback.StackSummary.extract(iter(frames)).format())
    except Exception:  # Django's workers send a stand-in for the trace
        return message_of(heading + repr(error))
    return message_of(heading + cause, lines.replace('"%s/' % ROOT, '"'))


class _Listener:
    """Hears each call of a result's methods, until it is closed."""

    _METHODS = (
        "startTest", "stopTest", "addSuccess", "addError", "addFailure", "addSkip", "addSubTest",
        "addExpectedFailure", "addUnexpectedSuccess",
    )

    def __init__(self, session: Session, tests: list, result: unittest.TestResult) -> None:
        self._session = session
        self._tests = tests
        self._result = result
        self._own_methods = {name: vars(result)[name] for name in self._METHODS if name in vars(result)}
        self._outcomes = {}  # of the tests under way, by name: the outcome and the message
        self._started = {}
        self._subtests = collections.defaultdict(Subtests)
        for name in self._METHODS:
            if getattr(result, name, None):
                setattr(result, name, self._tap(getattr(result, name), getattr(self, name)))

    @staticmethod
    def _tap(original: "Callable", listen: "Callable") -> "Callable":
        @functools.wraps(original)
        def method(*args: object, **kwargs: object) -> object:
            try:
                listen(*args, **kwargs)
            except Exception:  # a call that is not as expected must not change the test
                pass
            return original(*args, **kwargs)

        return method

    def close(self) -> None:
        for name in self._METHODS:
            vars(self._result).pop(name, None)
        vars(self._result).update(self._own_methods)
        for name, (outcome, message) in self._outcomes.items():
            self._session.test(name, outcome, message)

    def startTest(self, test: unittest.TestCase) -> None:
        name = _name_of(test)
        self._started[name] = monotonic()
        self._session.begin_test(name)

    def stopTest(self, test: unittest.TestCase) -> None:
        name = _name_of(test)
        seconds = monotonic() - self._started.pop(name, monotonic())
        outcome, message = self._outcomes.pop(name, (None, ""))
        subtests = self._subtests.pop(name, Subtests())
        if outcome == FAILED and _stands_for_module(test):
            self._session.error(name, message)
        elif outcome:
            self._session.test(name, outcome, message, seconds, subtests.failed())

    def addSuccess(self, test: unittest.TestCase, **_: object) -> None:
        self._note(test, PASSED)

    def addFailure(self, test: unittest.TestCase, err: tuple = None, **_: object) -> None:
        self._note(test, FAILED, _describe(err))
        if isinstance(test, unittest.TestCase):
            self._subtests[_name_of(test)].add_own_failure()

    addError = addFailure

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: "tuple | None") -> None:
        if err:
            self._note(test, FAILED, _describe(err, "%s\n" % subtest))
        self._subtests[_name_of(test)].add(subtest._subDescription() if err else "", bool(err))

    def addSkip(self, test: unittest.TestCase, reason: str = "", **_: object) -> None:
        self._note(test, SKIPPED, message_of(str(reason)))

    def addExpectedFailure(self, test: unittest.TestCase, *_: object, **__: object) -> None:
        self._note(test, SKIPPED, "expected failure")

    def addUnexpectedSuccess(self, test: unittest.TestCase, **_: object) -> None:
        self._note(test, FAILED, "it passed, and is marked as an expected failure")

    def _note(self, test: unittest.TestCase, outcome: str, message: str = "") -> None:
        """Keeps a test's worst outcome, of its own and its subtests'."""
        if type(test).__name__ == "_ErrorHolder":
            self._note_fixture(test.id(), outcome, message)
            return
        name = _name_of(test.test_case if type(test).__name__ == "_SubTest" else test)
        if _RANK[outcome] > _RANK[self._outcomes.get(name, (None,))[0]]:
            self._outcomes[name] = (outcome, message)

    def _note_fixture(self, description: str, outcome: str, message: str) -> None:
        """Takes a description such as "setUpClass (tests.Case)". If that fails, so do the tests that need it."""
        method, _, owner = description.rstrip(")").partition(" (")
        held_up = [test[0] for test in self._tests if method.startswith("setUp") and owner in test[1:]]
        if outcome == FAILED and held_up:
            self._tests = [test for test in self._tests if owner not in test[1:]]
            for name in held_up:
                self._session.test(name, FAILED, "%s: %s" % (method, message))
        elif outcome == FAILED:
            self._session.error(description, message)
        else:  # unittest counts this as one skipped test
            self._session.test("%s::%s" % (owner, method), outcome, message)
