"""`pytest --wavepong` runs a kernel library's tests on the emulator, and fails those whose launches have a fault."""
from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any, Generator

import pytest

from .program import Error, require, triton_version

if TYPE_CHECKING:
    from .launches import CaughtCall


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("wavepong", "Triton kernels on an emulated AMD GPU").addoption
    add("--wavepong", action="store_true", help="emulate an AMD GPU, and fail the tests whose launches have a fault")
    add("--wavepong-arch", metavar="GPU", help="the GPU to emulate (default: gfx942)")
    add("--wavepong-output", metavar="DIR", help="keep each launch that has a fault in a folder of DIR")
    add("--wavepong-max-steps", metavar="N", type=int, help="the most steps that one workgroup may take")
    add("--wavepong-allow", metavar="KIND", action="append", default=[],
        help="list the faults of this kind, such as wait-states, and fail no test for them")
    add("--wavepong-strict", action="store_true", help="also fail the tests whose launches could not be checked")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import kernels, or ask for the GPU."""
    start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    """A plugin that a conftest.py names comes too late for the hook above."""
    start(config, config.option)


def start(config: pytest.Config, options: argparse.Namespace) -> None:
    if options.wavepong and not config.pluginmanager.has_plugin("wavepong-checker"):
        try:
            config.pluginmanager.register(Checker(options), "wavepong-checker")
        except Error as error:
            raise pytest.UsageError(f"wavepong: {error}") from None


class Checker:
    def __init__(self, options: argparse.Namespace) -> None:
        triton_version()
        require("torch", "PyTorch")
        from .emulation import Emulation
        from .keeper import Keeper

        self._is_strict = options.wavepong_strict
        self._allowed = tuple(f"{kind}:" for kind in options.wavepong_allow)
        self._keeper = Keeper(os.path.abspath(options.wavepong_output)) if options.wavepong_output else None
        # For each distinct launch, its faults and what could not be checked.
        self._reports: dict[str, dict[str, list[str]]] = {}
        # The launches that no test has answered for yet.
        self._unreported: dict[str, dict[str, list[str]]] = {}
        # The verdict on each launch, from the tests' reports, which may come from other processes.
        self._verdicts: dict[str, str] = {}
        self._remarks: dict[str, None] = {}
        Emulation(options.wavepong_arch, options.wavepong_max_steps, self._check, needs_every_input=True).start()

    def _check(self, call: CaughtCall, is_trial: bool) -> None:
        """The autotuner's trials count too, since a real GPU may choose any of them."""
        if call.key not in self._reports:
            report = call.ask("check")
            report["allowed"] = [line for line in report["findings"] if line.startswith(self._allowed)]
            report["findings"] = [line for line in report["findings"] if line not in report["allowed"]]
            name = call.launch.name + (" (a configuration that the autotuner tried)" if is_trial else "")
            self._reports[call.key] = {kind: [f"{name}: {line}" for line in lines] for kind, lines in report.items()}
            if report["findings"] and self._keeper is not None:
                self._keeper.keep(call)
        self._unreported[call.key] = self._reports[call.key]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        """Fails the test inside its call, so that `xfail` and other plugins see an ordinary failure."""
        outcome = yield
        if self._failures() and (outcome.excinfo is None or outcome.excinfo[0] is pytest.skip.Exception):
            outcome.force_exception(pytest.fail.Exception("\n".join(self._failures()), pytrace=False))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # What a fixture has launched, or a module as it was imported, counts for the call that follows.
        if call.when == "setup":
            return
        failures = "\n".join(self._failures())
        if failures and call.when == "teardown" and report.passed:
            report.outcome, report.longrepr = "failed", failures
        elif failures and failures not in report.longreprtext:
            report.sections.append(("Faults that wavepong found", failures))
        report.wavepong, self._unreported = self._unreported, {}

    def _failures(self) -> list[str]:
        lines = []
        for report in self._unreported.values():
            lines += report["findings"]
            if self._is_strict:
                lines += [f"not checked: {reason}" for reason in report["not_checked"]]
        return list(dict.fromkeys(lines))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for key, launch in getattr(report, "wavepong", {}).items():
            has_faults = launch["findings"] or launch["allowed"]
            self._verdicts[key] = "found" if has_faults else "not checked" if launch["not_checked"] else "none"
            for kind in ("allowed", "not_checked"):
                self._remarks.update(dict.fromkeys(f"{kind.replace('_', ' ')}: {line}" for line in launch[kind]))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        verdicts = list(self._verdicts.values())
        terminalreporter.section("wavepong")
        for remark in self._remarks:
            terminalreporter.line(remark)
        terminalreporter.line(f"distinct launches: {len(verdicts)}, with faults: {verdicts.count('found')}, "
                              f"not checked: {verdicts.count('not checked')}")
