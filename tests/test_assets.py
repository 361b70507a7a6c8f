"""Background assets, from a folder and from a server on this machine."""

import functools
import http.server
import json
import shutil
import threading

import numpy as np
import pytest
from helpers import QUICK, edit, failures
from PIL import Image
from pxr import Usd, UsdPhysics, UsdUtils, UsdValidation

import refscene
from refscene.checks.static import check_files
from refscene.render.protocol import View
from refscene.storage.hashing import hash_tree
from refscene.usd.read_visuals import read_visuals

BOM = ".metadata/com.nvidia.simready.packaging.bom.json"
PANEL = """#usda 1.0
(defaultPrim = "Panel")
def Xform "Panel" {
    def Mesh "board" (prepend apiSchemas = ["MaterialBindingAPI", "PhysicsCollisionAPI"]) {
        point3f[] points = [(0, 0, 25), (0, 0, -25), (0, 90, -25), (0, 90, 25), (-40, 0, 25), (-40, 90, 25)]
        int[] faceVertexCounts = [4, 4]
        int[] faceVertexIndices = [0, 1, 2, 3, 4, 0, 3, 5]
        uniform token subdivisionScheme = "none"
        texCoord2f[] primvars:uv = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "faceVarying")
        int[] primvars:uv:indices = [0, 1, 2, 3, 0, 1, 2, 3]
        color3f[] primvars:displayColor = [(0, 0.5, 0)]
        uniform token subsetFamily:materialBind:familyType = "nonOverlapping"
        def GeomSubset "front" (prepend apiSchemas = ["MaterialBindingAPI"]) {
            uniform token elementType = "face"
            uniform token familyName = "materialBind"
            int[] indices = [0]
            rel material:binding = </Panel/paint>
        }
    }
    def Material "paint" {
        asset inputs:picture = @../textures/flag.png@
        token outputs:surface.connect = </Panel/paint/surface.outputs:surface>
        def Shader "surface" {
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = </Panel/paint/image.outputs:rgb>
            token outputs:surface
        }
        def Shader "image" {
            uniform token info:id = "UsdUVTexture"
            asset inputs:file.connect = </Panel/paint.inputs:picture>
            float2 inputs:st.connect = </Panel/paint/reader.outputs:result>
            float3 outputs:rgb
        }
        def Shader "reader" {
            uniform token info:id = "UsdPrimvarReader_float2"
            string inputs:varname = "uv"
            float2 outputs:result
        }
        def Shader "rtx" {
            uniform asset info:mdl:sourceAsset = @OmniPBR.mdl@
        }
    }
}
"""
CUPBOARD = """#usda 1.0
(defaultPrim = "Cupboard"; upAxis = "Y"; metersPerUnit = 0.01)
def Xform "Cupboard" (
    prepend apiSchemas = ["PhysicsArticulationRootAPI"]
    variants = {string PhysX = "Enabled"}; prepend variantSets = "PhysX"
) {
    variantSet "PhysX" = {
        "Disabled" {}
        "Enabled" {
            def Cube "proxy" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
                double size = 500
            }
        }
    }
    def Xform "left" (instanceable = true; references = @./parts/panel.usda@
        prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI"]) {}
    def Xform "right" (instanceable = true; references = @./parts/panel.usda@
        prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
        double3 xformOp:translate = (0, 0, -55)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def PhysicsRevoluteJoint "hinge" {
        rel physics:body0 = </Cupboard/left>
        rel physics:body1 = </Cupboard/right>
    }
    def PhysicsScene "own" {}
    def SphereLight "bulb" {}
}
"""


@pytest.fixture
def package(tmp_path):
    """Instanced, articulated and textured; y up, in centimetres."""
    folder = tmp_path / "served/cupboard"
    for name, text in {"cupboard.usda": CUPBOARD, "parts/panel.usda": PANEL, "LICENSE": "Free for all to use."}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "textures").mkdir()
    flag = Image.new("RGB", (64, 64), (0, 0, 188))
    flag.paste((188, 0, 0), (0, 0, 64, 32))
    flag.save(folder / "textures/flag.png")
    return folder


def listed(folder, **more):
    items = [{"relative_path": name, "hash": {"sha256": sha256}} for name, sha256 in (hash_tree(folder) | more).items()]
    (folder / ".metadata").mkdir()
    (folder / BOM).write_text(json.dumps({"items": items}))
    (folder / "com.nvidia.simready.packaging.json").write_text('{"license": "CC-BY-4.0"}')


@pytest.fixture
def server(package):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            served.asked.append(self.path)
            target.write(source.read(20 if self.path.endswith(served.cut) else -1))

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=package.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        served.asked, served.cut, served.address = [], (), f"http://127.0.0.1:{served.server_port}/cupboard"
        threading.Thread(target=served.serve_forever, args=(0.02,)).start()
        yield served
        served.shutdown()


def asset(source, name="back_counter", **keys):
    return [f"+assets.{name}.source='{source}'", *(f"+assets.{name}.{key}={value}" for key, value in keys.items())]


def sampled(tmp_path, *overrides):
    return refscene.make_scene(
        refscene.load_config(*QUICK, "until=sample", f"output_root='{tmp_path}/out'", *overrides)
    )


@pytest.mark.slow
def test_an_asset_renders_has_no_physics_and_changes_no_rollout(load, published, package, server):
    listed(package)
    config = load(*QUICK, "demo_views=false", *asset(server.address))
    run = refscene.make_scene(config)
    points = np.vstack([s.triangles.points for s in read_visuals(run.usd).surfaces if "back_counter" in s.name])
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([-1.4, -0.325, 0, -1.0, 0.725, 0.9])
    view = View.load(run.folder / "hidden/renders/A", "workspace")
    rows, _ = np.nonzero(mask := view.mask("back_counter/*"))
    red, blue = (view.rgb[mask][:, a] > 1.5 * view.rgb[mask][:, b] + 10 for a, b in ((0, 2), (2, 0)))
    assert min(red.sum(), blue.sum()) > 500
    assert rows[red].mean() < rows[blue].mean()
    with (
        np.load(run.folder / "hidden/demo/rollout_mujoco.npz") as own,
        np.load(published.folder / "hidden/demo/rollout_mujoco.npz") as plain,
    ):
        assert all(np.array_equal(own[name], plain[name]) for name in plain)
    stage = Usd.Stage.Open(str(run.usd))
    assert not [
        p
        for p in Usd.PrimRange(stage.GetPrimAtPath("/World/back_counter"))
        if "Phys" in f"{p.GetTypeName()}{p.GetMetadata('apiSchemas')}"
    ]
    validators = UsdValidation.ValidationContext(keywords=["UsdPhysicsValidators"])
    assert not validators.Validate(stage)
    assert UsdUtils.ComputeAllDependencies(str(run.usd))[2] in ([], ["OmniPBR.mdl"])
    attribution = (run.folder / "bundle/ATTRIBUTION.md").read_text()
    assert "CC-BY-4.0" in attribution and "Free for all to use." in attribution
    assert "CC-BY-4.0" in refscene.load_observation(run.folder, "one_view-none").manifest.credits[-1]
    server.asked.clear()
    assert (
        refscene.RunConfig.from_data(run.config_data).sha256
        == config.sha256
        == load(*QUICK, "demo_views=false", *asset(package)).sha256
    )
    assert server.asked == []


@pytest.mark.ci
def test_live_physics_in_an_asset_fails_its_gate(package, quick, tmp_path):
    run = sampled(tmp_path, *asset(package))
    assert not failures(check_files(run.usd.parent, run.scene, quick.robot, 1e-6)["scene.usda"])
    edit(run.usd, {"back_counter/model/Cupboard/left/board": UsdPhysics.CollisionAPI.Apply})
    assert (
        "board has PhysicsCollisionAPI"
        in failures(check_files(run.usd.parent, run.scene, quick.robot, 1e-6)["scene.usda"])["S10"]
    )


@pytest.mark.slow
def test_a_file_a_copy_and_a_usdz_give_the_same_furniture(package, tmp_path):
    (panel := package / "parts/panel.usda").write_text(panel.read_text().replace("@OmniPBR.mdl@", "@@"))
    UsdUtils.CreateNewUsdzPackage(str(package / "cupboard.usda"), str(tmp_path / "cupboard.usdz"))
    sources = (package / "cupboard.usda", shutil.copytree(package, tmp_path / "copy"), tmp_path / "cupboard.usdz")
    runs = [
        sampled(tmp_path / str(n), *asset(s, "extra", credit="me", position="[-3,1,0.5]", yaw_deg=90))
        for n, s in enumerate(sources)
    ]
    assert hash_tree(runs[0].usd.parent, ["assets", "scene.usda"]) == hash_tree(
        runs[1].usd.parent, ["assets", "scene.usda"]
    )
    assert len({read_visuals(run.usd).digest("workspace") for run in runs}) == 1
    colors = next(s.look.texture for s in read_visuals(runs[2].usd).surfaces if s.look.texture).colors()
    assert colors.max() == pytest.approx(0.503, abs=0.001)  # sRGB 188


def wrong_hash(package, server):
    listed(package)
    (package / "textures/flag.png").write_bytes(b"other")


def cut(package, server):
    listed(package)
    server.cut = "panel.usda"


def without(name):
    return lambda package, server: [(package / name).unlink(), listed(package)]


def referring_to(path):
    def change(package, server):
        (package / "cupboard.usda").write_text(CUPBOARD.replace("./parts/panel.usda", path))
        listed(package)

    return change


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (wrong_hash, r"flag\.png has the hash .* and the package's list has"),
        (cut, r"panel\.usda was cut"),
        (without("parts/panel.usda"), r"refers to \./parts/panel\.usda, which is missing"),
        (without("textures/flag.png"), r"refers to textures/flag\.png, which is missing"),
        (referring_to("../panel.usda"), "outside its folder"),
        (lambda package, server: listed(package, **{"../../../../escaped": "0" * 64}), "would lie outside"),
        (lambda package, server: listed(package, gone="0" * 64), "lists gone, and does not have it"),
        (lambda package, server: None, "has no list of hashes"),
    ],
)
def test_a_bad_package_is_refused(package, server, tmp_path, change, expected):
    change(package, server)
    with pytest.raises(refscene.ConfigError, match=f"assets.back_counter: .*{expected}"):
        sampled(tmp_path, *asset(server.address))
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["cache"]
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.slow
def test_a_cut_download_is_taken_up_again_and_a_damaged_cache_is_mended(package, server, tmp_path):
    (package / "SHA256SUMS").write_text("".join(f"{sha}  ./{name}\r\n" for name, sha in hash_tree(package).items()))
    server.cut = "flag.png"
    with pytest.raises(refscene.ConfigError, match="was cut"):
        sampled(tmp_path, *asset(server.address))
    server.cut = ()
    run = sampled(tmp_path, *asset(server.address))
    next(tmp_path.glob("out/cache/packages/*/parts/panel.usda")).write_text("damaged")
    assert sampled(tmp_path, *asset(server.address)).folder == run.folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("island", {}, "no asset can replace"),
        ("sofa", {}, "needs a position, or the name of what it replaces: .*dishwasher"),
        ("dishwasher", {"sha256": "a" * 64}, "not the sha256 that is configured"),
        ("dishwasher", {"scale": 100}, "105 m across"),
        ("dishwasher", {"usd": "other.usd"}, "has no file other.usd"),
    ],
)
def test_a_wrong_entry_is_refused(package, tmp_path, name, keys, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        sampled(tmp_path, *asset(package, name, **keys))


def test_an_asset_with_no_licence_needs_a_credit(package, tmp_path):
    (package / "LICENSE").unlink()
    with pytest.raises(refscene.ConfigError, match="no LICENSE file"):
        sampled(tmp_path, *asset(package))
