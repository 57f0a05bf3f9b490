"""The one Jupyter kernel in which papermill runs every chapter."""

import ast
import contextlib
import importlib
import json
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from jupyter_client import AsyncKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import run_sync

from ihml.core.errors import IhmlError
from ihml.report.run import memory
from ihml.report.run.session import Session, exited
from ihml.report.watchdog import start_watchdog

LONGEST_SOCKET_FOLDER = 80
OUT_OF_MEMORY = re.compile("MemoryError|bad_alloc|allocate memory|map segment|start new thread")


class Kernel:
    def __init__(self, manager: KernelManager, client: Any, session: Session) -> None:
        self.manager, self.client, self.session = manager, client, session
        self.parameters = parameters = session.parameters
        self.book = f"__import__('ihml').open_book(**{dict(parameters)!r})"  # an expression
        process, scratch = manager.provisioner.pid, os.path.dirname(manager.connection_file)  # type: ignore[union-attr]
        self.watchdog = start_watchdog(process, scratch)

    def stop(self) -> None:
        if self.manager.has_kernel:
            with self.watchdog:
                self.watchdog.kill()
            self.manager.shutdown_kernel(now=True)
            self.client.stop_channels()

    def start_loading(self) -> None:
        """Have the kernel load the model and data, without waiting for it."""
        # Frozen objects are left out of every later garbage collection.
        code = (
            "import gc, ihml.report.run.session; gc.disable(); "
            f"ihml.report.run.session.begin(get_ipython().kernel)\ntry: {self.book}\nfinally: gc.freeze(); "
            "gc.enable()"
        )
        message = self.client.session.msg("execute_request", {"code": code, "silent": True})
        self.client.shell_channel.send({**message, "buffers": [pickle.dumps(self.session)]})
        self._loading = message["header"]["msg_id"]

    def finish_loading(self) -> None:
        importlib.import_module("ihml.report.run.papermill_engine")  # while the kernel is busy
        self._reply(self._loading, "Loading the model and data")

    def evaluate(self, expression: str, doing: str) -> Any:
        """The value, which JSON must be able to hold."""
        code, wanted = f"_value = {expression}", {"value": "__import__('json').dumps(_value, default=int)"}
        reply = self._reply(self.client.execute(code, silent=True, user_expressions=wanted), doing)
        return json.loads(ast.literal_eval(reply["user_expressions"]["value"]["data"]["text/plain"]))

    def _reply(self, request: str, doing: str) -> Any:
        async def wait() -> Any:
            while not await self.client.shell_channel.socket.poll(200):
                if not self.manager.is_alive():
                    raise died(doing)
            return await self.client.get_shell_msg()

        while (message := run_sync(wait)())["parent_header"].get("msg_id") != request:
            pass
        content = message["content"]
        if content["status"] != "ok":
            raise failure(doing, content["ename"], content["evalue"], content["traceback"])
        return content

    def run(self, notebook: Any, name: str, after_cell: Callable[[], None]) -> Any:
        """Inject the parameters and execute, with no variable left over from another chapter."""
        import papermill
        from nbclient.exceptions import DeadKernelError

        from ihml.report.run import papermill_engine

        doing = f"The chapter {name!r}"
        # A reset collects garbage. What survives one is left out of the next.
        self.evaluate("get_ipython().reset(new_session=False), __import__('gc').freeze()", doing)
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                dict(self.parameters),
                engine_name=papermill_engine.NAME,
                progress_bar=False,
                km=self.manager,
                kc=self.client,
                after_cell=after_cell,
            )
        except papermill.PapermillExecutionError as error:
            doing += f", in the cell that starts `{error.source.strip().splitlines()[0]}`,"
            raise failure(doing, error.ename, error.evalue, error.traceback) from None
        except DeadKernelError:
            raise died(doing) from None
        # papermill takes sys.exit() for the notebook's regular end.
        for output in (output for cell in executed.cells for output in cell.get("outputs", ())):
            if output.get("ename") == "SystemExit":
                raise failure(doing, output.ename, output.evalue, output.traceback)
        return executed


def failure(doing: str, kind: str, message: str, traceback: list[str]) -> IhmlError:
    if kind in ("IhmlError", "NotApplicable"):
        error = IhmlError(message)
    elif kind == "SystemExit":
        error = exited(doing, message)
    elif kind == "KeyboardInterrupt" or OUT_OF_MEMORY.search(f"{kind} {message}"):
        # Nobody interrupts the kernel but OpenBLAS, when it cannot start its threads.
        error = IhmlError(f"{doing} ran out of memory. {memory.MEND}")
    else:
        mend = "Free some space." if "No space left" in message else "`--traceback` shows where."
        error = IhmlError(f"{doing} failed with {kind}: {message[:1000].rstrip('.')}. {mend}")
    error.add_note(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback)))
    return error


def died(doing: str) -> IhmlError:
    return IhmlError(
        f"{doing} stopped because the kernel died: the model crashed or memory ran out. "
        "Try the model on its own, fewer rows, or a lower effort."
    )


@contextlib.contextmanager
def started_kernel(session: Session) -> Iterator[Kernel]:
    """A kernel of this very interpreter, which can import what this process can, and is killed at the end.

    It runs in this process's folder, so a model finds its files, and what it writes stays out of the report.
    """
    with tempfile.TemporaryDirectory(prefix="ihml-") as scratch:
        manager = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_factory=AsyncKernelClient,
            connection_file=f"{scratch}/kernel.json",
        )
        if os.name == "posix" and len(scratch) < LONGEST_SOCKET_FOLDER:
            manager.transport, manager.ip = "ipc", f"{scratch}/socket"
        environment = {
            # Idle threads would spin on the core that the figures need.
            "OMP_WAIT_POLICY": "passive",
            "OPENBLAS_THREAD_TIMEOUT": "4",
            **os.environ,
            "PYTHONPATH": os.pathsep.join(os.path.abspath(folder) for folder in sys.path),
            "PYTHONHASHSEED": "0",
            "IPYTHONDIR": scratch,  # so that the user's start-up files do not run
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        }
        with open(os.devnull, "wb") as nowhere:
            manager.start_kernel(
                env=environment,
                extra_arguments=["--HistoryManager.enabled=False", "--InteractiveShellApp.ignore_cwd=True"],
                stdout=nowhere,
                stderr=nowhere,
            )
        kernel = Kernel(manager, manager.client(), session)
        kernel.client.allow_stdin = False
        try:
            kernel.client.start_channels(hb=False, stdin=False, control=False)
            yield kernel
        finally:
            kernel.stop()
