"""The explorer on a script, in a terminal."""
import os
import pty
import re
import select
import subprocess
import sys
import termios

from wavepong.program import binary

PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, arguments, folder):
        self.outside, inside = pty.openpty()
        termios.tcsetwinsize(inside, (40, 160))
        self.process = subprocess.Popen([binary(), *arguments, "--theme", "plain", "--python", sys.executable],
                                        cwd=folder, stdin=inside, stdout=inside, stderr=inside)
        os.close(inside)

    def wait_for(self, word):
        """The explorer draws only the cells that change, so the word must be new where it stands."""
        seen = b""
        while word.encode() not in re.sub(rb"\x1b\[[0-9;?]*[a-zA-Z]", b"", seen):
            assert select.select([self.outside], [], [], PATIENCE_SECONDS)[0], seen
            seen += os.read(self.outside, 1 << 16)


def test_a_saved_script_runs_again(script, tmp_path):
    name = script('added(torch.zeros(64, device="cuda"))')
    terminal = Terminal([name, "--quick-check"], tmp_path)
    try:
        terminal.wait_for("gfx942")
        script("while True: pass")
        terminal.wait_for("running")
        script('raise KeyError("ZZZZ")')
        terminal.wait_for("ZZZZ")
        script('added(torch.zeros(128, device="cuda"))')
        terminal.wait_for("reloaded")
        os.write(terminal.outside, b"q")
        assert terminal.process.wait(PATIENCE_SECONDS) == 0
    finally:
        terminal.process.kill()
