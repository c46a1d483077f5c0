"""The build's IPython kernels, forked from one process that has done the slow imports for all.

_config.yml loads this extension first, so that the process warms up while Sphinx starts.
MyST-NB starts, watches and stops a small proxy in each kernel's place. The two hold a socket open
between them, and each ends when the other does.
"""

import gc
import os
import secrets
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from galmass.paths import exhibits_folder

#: A build's processes are short-lived, so they need seldom look for garbage.
GC_THRESHOLD = 200_000
PROXY = """
import os, signal, socket, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
(line := socket.socket(socket.AF_UNIX)).connect(sys.argv[1])
line.sendall(os.fsencode(f"{os.getcwd()}\\0{sys.argv[2]}"))
line.recv(1)
"""
OPTIONS = [
    "--log-level=ERROR",
    "--HistoryManager.enabled=False",
    "--InteractiveShell.system_raise_on_error=True",
    "--IPKernelApp.capture_fd_output=False",
    "--IPKernelApp.exec_lines=import galmass.book.page as _; _.join(get_ipython())",
]


def setup(app: Any) -> None:
    """Supply this build's kernels, which ignore the user's own IPython settings."""
    gc.set_threshold(GC_THRESHOLD)
    exhibits_folder(app).mkdir(parents=True, exist_ok=True)
    scratch = tempfile.TemporaryDirectory(prefix="galmass-")
    address = f"{scratch.name}/kernels"
    variables = os.environ | {
        "GALMASS_EXHIBITS": str(exhibits_folder(app)),
        "IPYTHONDIR": scratch.name,
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    }
    with socket.create_server(address, family=socket.AF_UNIX) as door:
        command = [sys.executable, "-Pm", __name__, str(door.fileno())]
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, env=variables, pass_fds=[door.fileno()], process_group=0
        )
    for ending in (server.kill, server.wait, scratch.cleanup):
        app.connect("build-finished", lambda *_, ending=ending: ending())

    import nbclient
    from jupyter_client import AsyncKernelManager

    class Kernels(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # Two kernels that start together could be dealt the same TCP port.
            super().__init__(transport="ipc", ip=f"{address}-{secrets.token_hex(4)}", **options)

        def format_kernel_cmd(self, extra_arguments: Any = None) -> list[str]:
            return [sys.executable, "-IS", "-c", PROXY, address, self.connection_file]

    nbclient.NotebookClient.kernel_manager_class = Kernels  # type: ignore[assignment]


def _serve(door: socket.socket) -> None:
    """Fork a kernel for each proxy that calls, until the build closes this process's input."""
    gc.set_threshold(GC_THRESHOLD)
    from ipykernel.kernelapp import IPKernelApp

    _warm_up()
    while sys.stdin not in select.select([door, sys.stdin], [], [])[0]:
        with door.accept()[0] as line:
            if os.fork() == 0:
                os.setsid()
                folder, connection = os.fsdecode(line.recv(65536)).split("\0")
                os.chdir(folder)
                threading.Thread(target=_end_with, args=[line, sys.stdin], daemon=True).start()
                IPKernelApp.launch_instance(["-f", connection, *OPTIONS])
                os._exit(0)


def _warm_up() -> None:
    """Do what nearly every chapter would: import and parse the package, and set a formula."""
    from galmass.book import beside
    from galmass.plots import panels, style
    from galmass.store.code import reached

    reached([beside.__name__, panels.__name__])
    figure, ax = style.subplots()
    ax.set_title("$x$")
    figure.savefig(os.devnull, format="svg")


def _end_with(*others: Any) -> None:
    """Kill this kernel, and any Stan that it has started, when its proxy or the build ends."""
    select.select(others, [], [])
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
