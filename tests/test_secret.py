import stat

import pytest
from helpers import SMALL_TABLETOP, cli, sample

import refscene
from refscene.scene.secret import Secret
from refscene.scene.theta import Streams

KEY = "000102030405060708090a0b0c0d0e0f"


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_text(KEY)
    return tmp_path / "key"


def test_keygen_writes_a_private_key_and_replaces_none(tmp_path):
    result = cli("keygen", "keys/one", cwd=tmp_path)
    text = (tmp_path / "keys/one").read_text()
    assert len(bytes.fromhex(text)) == 16
    assert text.strip() not in result.stdout
    assert stat.S_IMODE((tmp_path / "keys/one").stat().st_mode) == 0o600
    assert "never overwritten" in cli("keygen", "keys/one", cwd=tmp_path).stderr
    assert (tmp_path / "keys/one").read_text() == text != Secret.create(tmp_path / "two").key.hex() + "\n"


@pytest.mark.slow
def test_a_search_over_seeds_finds_theta_unless_there_is_a_key(load, key):
    attacker = load(*SMALL_TABLETOP)
    table = {}
    for seed in range(12):
        scene = sample(attacker.with_seed(seed)).scene
        statements = attacker.family.describe(scene.without_physics(), attacker.robot.spec.description)
        table[next(str(s) for s in statements if str(s).startswith("object_1:"))] = scene.theta

    def search(run):
        text = refscene.load_observation(run.folder, "text-none").text
        return [{k: p.value for k, p in theta.items()} for cube, theta in table.items() if cube in text]

    plain = refscene.make_scene(load(*SMALL_TABLETOP, "seed=7", "demo_views=false"))
    keyed = refscene.make_scene(load(*SMALL_TABLETOP, "seed=7", "demo_views=false", f"secret_file='{key}'"))
    assert search(plain) == [plain.theta]
    assert search(keyed) == []
    assert all(keyed.theta[name] != theta[name].value for theta in table.values() for name in theta)
    assert keyed.folder != plain.folder
    assert keyed.record.scene_id != plain.record.scene_id


def test_a_key_changes_every_stream_and_keeps_its_meaning(key):
    def draws(secret):
        streams = Streams(3, secret)
        return [int(random.integers(10**9)) for random in (streams.main(), streams.named("a"), streams.named("b"))]

    assert draws(Secret.read(key)) == [644345566, 71586691, 305965879]
    assert len({*draws(None), *draws(Secret.read(key)), *draws(Secret(key, bytes(16)))}) == 9


@pytest.mark.slow
def test_a_keyed_sweep_is_its_owners_alone_and_never_holds_the_key(bench, key):
    code, output = bench.run("-m", "seed=1,2", f"secret_file={key}")
    assert code == 0, output
    outputs, fingerprint = bench.folder / "outputs", Secret.read(key).fingerprint
    private = [bench.sweep.folder, *(run.folder for run in bench.sweep.runs), outputs / f"cache/key-{fingerprint}"]
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in private] == [0o700] * 4
    assert not any(path.stat().st_mode & 0o077 for path in private[1].rglob("*"))
    files = {path: path.read_bytes() for path in outputs.rglob("*") if path.is_file()}
    assert not [path for path, data in files.items() if KEY.encode() in data or bytes.fromhex(KEY) in data]
    assert KEY not in output
    assert fingerprint in (private[1] / "config.yaml").read_text()
    assert not [path for path, data in files.items() if "observation" in path.parts and fingerprint.encode() in data]


@pytest.mark.ci
def test_where_the_key_lies_and_how_it_was_saved_do_not_matter(load, key, tmp_path):
    (tmp_path / "copy").write_bytes(b"\xef\xbb\xbf" + KEY.upper().encode() + b" \r\n")
    assert load(f"secret_file='{tmp_path / 'copy'}'").folder == load(f"secret_file='{key}'").folder != load().folder


@pytest.mark.slow
@pytest.mark.parametrize(("text", "expected"), [(None, "cannot be read"), ("", "not a key"), (KEY[2:], "not a key")])
def test_a_key_that_cannot_be_read_stops_the_job(load, tmp_path, text, expected):
    if text is not None:
        (tmp_path / "bad").write_text(text)
    with pytest.raises(refscene.ConfigError, match=expected):
        load(f"secret_file='{tmp_path / 'bad'}'")


@pytest.mark.slow
@pytest.mark.parametrize("text", [None, "f" * 32], ids=["gone", "replaced"])
def test_a_worker_without_the_very_key_fails(bench, key, text):
    config = bench.config(f"secret_file='{key}'", "batch=2", "until=sample")
    key.write_text(text) if text else key.unlink()
    outcomes = refscene.run_sweep([config]).outcomes
    assert [outcome.cause for outcome in outcomes] == ["error"] * 2
    assert "secret_file" in outcomes[0].message
    assert bench.begun() == {}
