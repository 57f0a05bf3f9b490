"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal

import distributed
import pandas as pd
import pytest
from toys import normal_table

import ihml

X = normal_table(2000, 4)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def product(rows):
    return rows["x0"] * rows["x1"] + rows["x2"]


def tables(model, **options):
    ex = ihml.Explainer(model, X, product(X), effort=0.2, **options)
    return pd.concat([ihml.ice(ex, ["x0", "x1"]).table, ihml.permutation_importance(ex).table]).drop(
        columns="model"
    )


def test_each_worker_gets_the_model_once_and_gives_the_local_numbers(cluster, tmp_path):
    class Counted:
        def __init__(self):
            self.log = tmp_path / "arrivals"

        def __setstate__(self, state):
            vars(self).update(state)
            with self.log.open("a") as file:
                print(os.getpid(), file=file)

        def __call__(self, rows):
            return rows["x0"] * rows["x1"] + rows["x2"]

    pd.testing.assert_frame_equal(tables(Counted(), scheduler=cluster.scheduler_address), tables(product))
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert len(arrivals) == len(set(arrivals) - {str(os.getpid())}) == 2


def test_a_worker_that_is_killed_midway_changes_nothing(cluster, tmp_path):
    home, first = os.getpid(), tmp_path / "killed"

    def fatal_once(rows):
        if os.getpid() != home and not first.exists():
            first.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows["x0"] * rows["x1"] + rows["x2"]

    pd.testing.assert_frame_equal(tables(fatal_once, scheduler=cluster.scheduler_address), tables(product))
    assert first.exists()


def test_a_book_from_the_cluster_has_the_local_tables(cluster, tmp_path):
    ex = ihml.Explainer(lambda rows: rows["x0"] * rows["x1"], X[:200], features=list(X))
    for name, scheduler in (("here", None), ("there", cluster.scheduler_address)):
        ihml.build_report(ex, tmp_path / name, chapters=["ice"], scheduler=scheduler)
    assert (tmp_path / "here/manifest.json").read_text() == (tmp_path / "there/manifest.json").read_text()


def test_a_scheduler_that_was_shut_down_is_named(cluster):
    address = cluster.scheduler_address
    ex = ihml.Explainer(product, X, scheduler=address)
    ihml.ale(ex, "x0")
    cluster.close()
    for call in (lambda: ihml.ale(ex, "x1"), lambda: ihml.Explainer(product, X, scheduler=address)):
        with pytest.raises(ihml.IhmlError, match=f"No Dask scheduler answers at {address}"):
            call()
