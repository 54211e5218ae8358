import json
import logging
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from earful.broker.inbox import Inbox
from earful.cli.common.scoring import choose_model
from earful.config import Settings
from earful.errors import EarfulError
from earful.learning import live_model, registry
from earful.learning.live_model import LiveModel
from earful.learning.retraining import base_of
from earful.model.folder import BUNDLED, GRAPH, WEIGHTS, read_config, write_config
from earful.storage.admin.backup import back_up, refuse_unless_empty, restore
from earful.storage.admin.workers import beat
from earful.storage.database import open_database
from earful.types import Comment
from earful.workers.scheduler import periodic_jobs, scheduled_roles
from earful.workers.scoring_roles import scoring_roles
from tests.retraining.common import variant
from tests.support.database import put, rows
from tests.support.machine import wait_for


@pytest.fixture
def cli(engine, inline):
    return lambda *words: inline(*words).stdout


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    """Installs an earful that bundles a tiny model of that name: at first, `old`."""

    def install(version):
        folder = tmp_path / f"release-{version}"
        monkeypatch.setattr(registry, "BUNDLED", variant(folder, version))
        monkeypatch.setattr(registry, "bundled_version", lambda: version)

    install("old")
    return install


@pytest.fixture
def model(tmp_path):
    return lambda version, **changes: variant(tmp_path / version, version, **changes)


def states(cli):
    listed = json.loads(cli("models", "list", "--format", "json"))
    return {row["version"]: row["state"] for row in listed}


def started(engine, settings):
    return LiveModel(engine, settings).analyzer.version


def test_a_model_comes_out_as_it_went_in_and_never_changes(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr("earful.storage.learning.models.PART_BYTES", 1000)
    (model("mine") / "notes.pickle").write_text("not part of a model")
    cli("models", "import", "mine")
    cli("models", "import", "mine")
    assert states(cli) == {"mine": "kept", "old": "live"}
    cli("models", "export", "mi", "out")
    exported = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert exported == {name: (tmp_path / "mine" / name).read_bytes() for name in registry.FILES}

    (model("cut") / GRAPH).write_bytes(b"")
    for words, message in [
        (["import", variant(tmp_path / "other", "mine", threshold=0.9)], "never changes"),
        (["import", variant(tmp_path / "odd", "../up")], "cannot be called"),
        (["import", "cut"], "damaged"),
        (["import", "nowhere"], "not an earful model"),
        (["export", "mine", "out"], "exists already"),
        (["activate", "yours"], "No model is called"),
        (["rollback"], "no earlier model"),
    ]:
        with pytest.raises(EarfulError, match=message):
            cli("models", *words)


def test_rollback_goes_ever_further_back_and_pruning_spares_its_target(cli, model, monkeypatch):
    for version in "abcde":
        cli("models", "import", model(version), "--activate")
    kept = {"e": "live", "d": "rollback's target", "c": "kept", "b": "kept", "old": "kept"}
    assert states(cli) == kept | {"a": "gone"}
    with pytest.raises(EarfulError, match="no longer kept"):
        cli("models", "activate", "a")
    with pytest.raises(EarfulError, match="is live"):
        cli("models", "remove", "e")
    cli("models", "remove", "c")
    assert [cli("models", "rollback").split()[1] for _ in range(3)] == ["d", "b", "old"]

    monkeypatch.setenv("EARFUL_KEEP_MODELS", "0")
    cli("models", "activate", "b")
    cli("models", "import", "a", "--activate")
    gone = dict.fromkeys("cde", "gone")
    assert states(cli) == gone | {"a": "live", "b": "rollback's target", "old": "kept"}


def test_the_base_of_a_retrained_model_is_not_pruned(engine, settings, go_live, model):
    go_live(model("mine"))
    with engine.begin() as connection:
        for version in "abc":
            registry.add(connection, model(version), "retrained", "mine")
            registry.activate(connection, replace(settings, keep_models=0), version, "retraining")
    stored = rows(engine, "SELECT DISTINCT version FROM earful.model_files ORDER BY 1")
    assert stored == [("b",), ("c",), ("mine",)]


def test_an_upgrade_brings_its_model_to_those_who_have_no_other(engine, settings, release):
    assert started(engine, settings) == "old"
    assert rows(engine, "SELECT 1 FROM earful.activations") == []
    release("new")
    assert started(engine, settings) == started(engine, settings) == "new"
    assert rows(engine, "SELECT version, cause FROM earful.activations") == [("new", "upgrade")]
    assert rows(engine, "SELECT 1 FROM earful.model_files") == []


def test_an_upgrade_leaves_a_users_own_model(engine, settings, release, model, cli, caplog):
    with engine.begin() as connection:
        registry.settle(connection, settings)
        registry.add(connection, model("mine"), "retrained", "old")
        registry.activate(connection, settings, "mine", "retraining")
    release("new")
    assert started(engine, settings) == "mine"
    assert "new bundled model, new. Your own, mine, stays live" in caplog.text
    with engine.connect() as connection:
        assert base_of(connection, registry.find(connection, "live")).version == "new"
    cli("models", "rollback")
    assert started(engine, settings) == "old"
    cli("models", "activate", "bundled")
    assert started(engine, settings) == "new"


def test_the_model_setting_counts_when_it_changes(engine, settings, model, go_live):
    first, second = (replace(settings, model=str(model(name))) for name in ("first", "second"))
    assert started(engine, first) == started(engine, settings) == "first"
    go_live(model("later"))
    assert started(engine, first) == "later"
    assert [started(engine, each) for each in (second, first)] == ["second", "first"]


def test_a_running_scheduler_does_not_undo_a_later_setting(engine, settings, model):
    first, second = (replace(settings, model=str(model(name))) for name in ("first", "second"))
    scheduled_roles(engine, first)
    jobs = {job.name: job for job in periodic_jobs(engine, first)}
    assert started(engine, settings) == "first"
    assert started(engine, second) == "second"
    put(engine, Comment("shop", "1", "the strap is great ."))
    jobs["rescore the latest days"].work(threading.Event())
    assert rows(engine, "SELECT model_version FROM reporting.comments") == [("second",)]
    assert started(engine, settings) == "second"


def test_a_worker_that_cannot_load_a_model_keeps_its_own_and_says_so(
    engine, settings, model, go_live, cli, caplog, monkeypatch
):
    monkeypatch.setattr(live_model, "RETRY_SECONDS", 0)
    go_live(model("good"))
    worker = LiveModel(engine, settings)
    go_live(folder := model("bad"))
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE earful.model_files SET data = '' WHERE version = 'bad'")
    with caplog.at_level(logging.WARNING):
        worker.refresh()
        worker.refresh()
    assert caplog.text.count("Cannot load the live model, bad, so good is used") == 1
    (reading,) = worker.read([("shop", "the strap is great .")])
    assert (reading.model_version, reading.aspects[0].term) == ("good", "strap")
    assert started(engine, settings) == "good"
    with engine.begin() as connection:
        beat(connection, "one", "good", "cpu", 0, worker.problem)
    assert "checksum is wrong" in cli("status")

    cli("models", "import", folder)
    worker.refresh()
    assert (worker.analyzer.version, worker.problem) == ("bad", None)


def test_the_cache_mends_itself_and_forgets_removed_models(engine, settings, model, go_live, cli):
    go_live(model("mine"))
    started(engine, settings)
    (weights,) = settings.model_cache.glob(f"*/{WEIGHTS}")
    weights.unlink()
    assert started(engine, settings) == "mine"
    assert weights.exists()
    cli("models", "rollback")
    cli("models", "remove", "mine")
    assert not weights.parent.exists()


def test_a_worker_forgets_a_model_that_was_removed_on_another_machine(
    engine, settings, model, go_live, cli, tmp_path
):
    go_live(model("mine"))
    elsewhere, stop = replace(settings, home=str(tmp_path / "elsewhere")), threading.Event()
    heartbeat, _ = scoring_roles(engine, elsewhere, Inbox(engine))
    (weights,) = elsewhere.model_cache.glob(f"*/{WEIGHTS}")
    cli("models", "rollback")
    cli("models", "remove", "mine")
    with ThreadPoolExecutor() as pool:
        pool.submit(heartbeat, stop)
        try:
            wait_for(lambda: not weights.exists())
        finally:
            stop.set()


def test_a_backup_carries_the_live_model_and_the_way_back(
    engine, settings, model, go_live, new_database, tmp_path
):
    for version in "ab":
        go_live(model(version))
    back_up(engine, path := tmp_path / "backup")
    with open_database(Settings(database_url=new_database())) as other, path.open("rb") as file:
        restore(other, file)
        assert started(other, settings) == "b"
        with other.begin() as connection:
            registry.activate(
                connection, settings, registry.rollback_target(connection), "rollback"
            )
        assert started(other, settings) == "a"


def test_a_command_without_a_database_says_which_model_it_uses(settings, model, go_live, capsys):
    go_live(model("mine"))
    assert choose_model(settings, live=True).version == "mine"
    assert choose_model(settings, live=False).version != "mine"
    assert "Add --live" in capsys.readouterr().err


def test_a_restore_does_not_drop_imported_models(engine, settings, cli, model, tmp_path):
    started(engine, settings)
    refuse_unless_empty(engine)
    cli("models", "import", model("mine"))
    (tmp_path / "backup").touch()
    with pytest.raises(EarfulError, match="in use"):
        cli("database", "restore", "backup")
    assert states(cli)["mine"] == "kept"


def test_looking_does_not_switch_the_model(engine, cli, model, release, monkeypatch):
    monkeypatch.setenv("EARFUL_MODEL", str(model("named")))
    for words in ("status", "models runs", "models export live out"):
        cli(*words.split())
    cli("evaluate", "--live", "--general-check")
    release("new")
    cli("status")
    assert states(cli) == {"old": "live"}


def test_commands_say_what_follows_a_switch(cli, model, monkeypatch):
    assert "15 days follow" in cli("models", "import", model("mine"), "--activate")
    assert cli("models", "import", "mine") == "Model mine is live already.\n"
    monkeypatch.setattr("earful.model.analyzer._has_torch", lambda: False)
    assert "retraining needs earful's" in cli("status")


def test_a_model_whose_vectors_are_in_another_space_is_refused(settings, tmp_path, monkeypatch):
    config = read_config(folder := shutil.copytree(BUNDLED, tmp_path / "mine"))
    write_config(folder, replace(config, space="another"))
    monkeypatch.setattr(registry, "BUNDLED", BUNDLED)
    with pytest.raises(EarfulError, match="cannot be compared"):
        registry.load(folder, settings)


def test_evaluate_and_domains_name_the_live_models_embeddings(inline, go_live, tmp_path):
    config = read_config(folder := shutil.copytree(BUNDLED, tmp_path / "mine"))
    *domains, last = config.domains
    write_config(
        folder, replace(config, version="mine", domains=domains, sources=[last], space=None)
    )
    go_live(folder)
    (tmp_path / "one.jsonl").write_text('{"text": "Fine.", "aspects": []}')
    said = inline("evaluate", "--general-check", "--live").stderr
    assert "model mine and the embedding of domain general. Add --source" in said
    said = inline("evaluate", "one.jsonl", "--live", "--source", last).stderr
    assert said.endswith(f"the embedding of source {last!r}.\n")
    assert f"source {last}" in inline("domains", "--live").stdout
