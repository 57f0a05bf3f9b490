"""Send a black box's model calls to a Dask cluster. Its machines need ihml and the model's libraries."""

import pickle
import threading
import uuid
import weakref
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError
from ihml.core.rows import Floats
from ihml.engines.workers import Build, Workers, answer, in_order, thread_safe
from ihml.models.model import Model
from ihml.models.pickling import dumps

try:
    import distributed
except ImportError as error:
    raise IhmlError('A scheduler needs Dask. Install it with: pip install "ihml[dask]"') from error

CONNECT_SECONDS = 3
IDLE_SECONDS = 60  # for which a cluster may be without workers


class Shipment(distributed.WorkerPlugin):
    """The scheduler hands this once to each worker, also to those that join later."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload

    def setup(self, worker: Any) -> None:
        self.model = pickle.loads(self.payload)
        self.turn: Any = nullcontext() if thread_safe(self.model.source) else threading.Lock()


def answer_on_worker(name: str, *arguments: Any) -> Floats:
    shipment: Any = distributed.get_worker().plugins[name]
    with shipment.turn:
        return answer(shipment.model, *arguments)


def connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise unreachable(address) from error


def unreachable(address: str) -> IhmlError:
    return IhmlError(f"No Dask scheduler answers at {address}. Start it, or leave the scheduler out.")


def disconnect(client: Any, name: str) -> None:
    with suppress(Exception):  # the scheduler may be gone, and the model with it
        if client.status == "running":
            client.sync(
                client.scheduler.unregister_worker_plugin, name=name, callback_timeout=CONNECT_SECONDS
            )
        client.close()


class Cluster(Workers):
    """Dask runs a lost worker's batches again, so the answers never depend on who computed them."""

    def __init__(self, model: Model, address: str) -> None:
        super().__init__(model, None)
        self.address = address

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        client, name = connect(self.address), f"ihml-{uuid.uuid4().hex}"
        weakref.finalize(self, disconnect, client, name)
        shipment = Shipment(dumps(self.model))
        try:
            client.register_plugin(shipment, name=name)
        except Exception as error:
            raise IhmlError(
                f"The Dask workers cannot load the model: {error}. Install ihml and its libraries there."
            ) from error
        return client, name

    def _run(self, build: Build, batches: list[slice], question: tuple[Scale, Any]) -> list[Floats]:
        client, name = self._connection
        try:
            futures = (
                client.submit(answer_on_worker, name, build(batch), *question, pure=False)
                for batch in batches
            )
            return in_order(futures, 2 * max(1, self._threads()), self._result)
        except distributed.KilledWorker as error:
            raise IhmlError("Dask workers keep dying on the model. Give them more memory.") from error
        except (OSError, CancelledError) as error:
            del self._connection
            raise unreachable(self.address) from error

    def _threads(self) -> int:
        client, _ = self._connection
        if client.status != "running":
            raise ConnectionError
        return sum(client.nthreads(callback_timeout=10 * CONNECT_SECONDS).values())

    def _result(self, future: Any) -> Floats:
        idle = 0
        while idle < IDLE_SECONDS:
            with suppress(TimeoutError):
                return future.result(timeout=1)
            idle = 0 if self._threads() else idle + 1
        raise IhmlError(f"The Dask cluster at {self.address} has no workers. Start some.")
