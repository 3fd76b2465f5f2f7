"""Drives the real binary in a tmux of its own."""

import re
import shlex
import time
from contextlib import contextmanager

import pytest

from harness import binary, run, tool

# On the screen while work goes on in the background.
BUSY = re.compile(r"reading…|Reading…|Working|Analysing|being analysed|\d%( ·|\s*$)", re.M)


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *arguments, **options):
        command = [tool("tmux"), "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return run(
            *command, env={"LC_ALL": "C.UTF-8", "NO_COLOR": "", "TMUX": ""}, **options
        ).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def state(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait(self, pattern, timeout=90, settle=True):
        """The screen, once it matches and nothing more is being read."""
        deadline = time.monotonic() + timeout
        before = None
        while True:
            screen = self.screen()
            # tmux can be caught in the middle of a frame, so a settled screen is one seen twice.
            is_settled = screen == before and not BUSY.search(screen)
            if re.search(pattern, screen, re.M) and (is_settled or not settle):
                return screen
            before = screen
            if time.monotonic() > deadline:
                pytest.fail(f"{pattern!r} never appeared:\n{screen}", pytrace=False)
            time.sleep(0.05)

    def press(self, keys, then, **options):
        """Sends keys by tmux's names for them, and waits for a pattern."""
        self.tmux("send-keys", *keys.split())
        return self.wait(then, **options)

    def answer(self, key, text, then, **options):
        """Opens a prompt, replaces what is in it, and confirms."""
        self.press(f"{key} C-u", r":\s*\Z")
        self.tmux("send-keys", "-l", text)
        return self.press("Enter", then, **options)

    def click(self, column, row, then):
        self.tmux("send-keys", "-l", f"\x1b[<0;{column + 1};{row + 1}M")
        return self.wait(then)


@contextmanager
def inspector(folder, *arguments, size=(80, 24), prefix="", settle=True):
    """Starts rookscope from a shell with job control, in `folder`."""
    terminal = Terminal(folder / "tmux")
    shell = "env PS1='$ ' HISTFILE=/dev/null bash --norc"
    terminal.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, shell)
    try:
        terminal.tmux("set-option", "-s", "set-clipboard", "on")
        terminal.tmux("send-keys", "-l", prefix + shlex.join(map(str, [binary(), *arguments])))
        terminal.tmux("send-keys", "Enter")
        terminal.wait("1 Overview", settle=settle)
        yield terminal
    finally:
        terminal.tmux("kill-server", status=None)
