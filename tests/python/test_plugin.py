"""The pytest plugin, on a library's tests."""
import re
import subprocess
import sys

LIBRARY = """
    import pytest

    def launch(races):
        shift[(2, )](torch.zeros(128, device="cuda"), races)

    def test_sound():
        assert added(torch.zeros(64, device="cuda")).sum() == 64 and torch.cuda.get_device_capability() == (9, 5)

    @pytest.mark.parametrize("time", [1, 2])
    def test_races(time):
        launch(1)

    @pytest.mark.xfail(strict=True)
    def test_known_race():
        launch(1)

    def test_sound_after_a_race():
        launch(0)
"""


def run_pytest(folder, *flags):
    command = [sys.executable, "-m", "pytest", "-p", "wavepong.pytest_plugin", "-p", "no:cacheprovider", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout


def test_each_test_whose_launch_races_fails(script, tmp_path):
    script(LIBRARY, "test_library.py")
    printed = run_pytest(tmp_path, "--wavepong", "--wavepong-arch=gfx950", "--wavepong-output=faults")
    assert "2 failed, 2 passed, 1 xfailed" in printed, printed
    assert "FAILED test_library.py::test_races[1]" in printed and "FAILED test_library.py::test_races[2]" in printed
    assert "distinct launches: 3, with faults: 1, not checked: 0" in printed
    assert len(list(tmp_path.glob("faults/*/shift.launch.json"))) == 1

    kind = re.search(r"shift: ([a-z-]+):", printed)[1]
    printed = run_pytest(tmp_path, "--wavepong", f"--wavepong-allow={kind}", "-k", "test_races")
    assert "2 passed" in printed and f"allowed: shift: {kind}:" in printed, printed


def test_without_its_flag_the_plugin_imports_nothing(tmp_path):
    (tmp_path / "test_other.py").write_text("import sys\ndef test(): assert not {'torch', 'triton'} & set(sys.modules)")
    assert "1 passed" in run_pytest(tmp_path)
