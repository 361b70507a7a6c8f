"""Kinematics, mass and cameras against maths and published values."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from refscene.checks.record import Check, at_least, below, between, equals
from refscene.robot.ik import jacobian, solve_ik
from refscene.scene.camera import Camera
from refscene.scene.mass import inertia_tensor
from refscene.scene.parts import solid_mass, volume
from refscene.scene.pose import Pose, apply, axes_of_rpy, transform
from refscene.scene.schema import Shape
from refscene.scene.theta import Streams, uniform
from refscene.usd import primitives

seeds = st.integers(0, 2**32)
FRANKA_DH = [
    (0, 0.333, 0),
    (0, 0, -90),
    (0, 0.316, 90),
    (0.0825, 0, 90),
    (-0.0825, 0.384, -90),
    (0, 0, 90),
    (0.088, 0, 90),
    (0, 0.107, 0),
]
"""a, d and alpha in degrees of the modified Denavit-Hartenberg chain that Franka publishes."""


def turn(axis, angle):
    return transform(axes=Rotation.from_euler(axis, angle).as_matrix())


def random_arm(robot, seed):
    return np.random.default_rng(seed).uniform(robot.lower + 0.3, robot.upper - 0.3)


@given(seed=seeds)
def test_the_urdf_gives_frankas_published_chain(quick, seed):
    arm, pose = random_arm(quick.robot, seed), np.eye(4)
    for (a, d, alpha), angle in zip(FRANKA_DH, [*arm, -np.pi / 4], strict=True):
        pose = pose @ turn("x", np.radians(alpha)) @ transform((a, 0, d)) @ turn("z", angle)
    np.testing.assert_allclose(quick.robot.tcp_pose(arm), pose @ transform((0, 0, 0.1034)), atol=1e-8)


@given(seed=seeds)
def test_the_jacobian_matches_finite_differences(quick, seed):
    robot, arm = quick.robot, random_arm(quick.robot, seed)
    here, there = robot.tcp_pose(arm), robot.tcp_pose(arm + 1e-6 * np.eye(7))
    turns = Rotation.from_matrix(there[:, :3, :3] @ here[:3, :3].T).as_rotvec()
    expected = np.hstack([there[:, :3, 3] - here[:3, 3], turns]).T / 1e-6
    np.testing.assert_allclose(jacobian(robot, robot.chain_poses(arm)), expected, atol=1e-5)


@given(seed=seeds)
def test_ik_reaches_a_nearby_pose(quick, seed):
    robot, arm = quick.robot, random_arm(quick.robot, seed)
    result = solve_ik(robot, robot.tcp_pose(arm), arm + 0.1, quick.family.pull.ik)
    assert result.reached
    np.testing.assert_allclose(robot.tcp_pose(result.arm), robot.tcp_pose(arm), atol=0.01)


@given(seed=seeds)
def test_mass_properties_match_trimeshs_integrals(seed):
    random, shapes, meshes = np.random.default_rng(seed), [], []
    for index in range(3):
        pose = transform(random.uniform(-1, 1, 3), Rotation.random(random_state=random).as_matrix())
        size = tuple(random.uniform(0.05, 0.5, 3).tolist())
        shapes.append(Shape(name=f"s{index}", size=size, pose=Pose.from_matrix(pose), material="m"))
        meshes.append(trimesh.creation.box(size, pose))
    solid = trimesh.util.concatenate(meshes)
    mass = solid_mass(shapes, float(solid.volume))
    np.testing.assert_allclose(mass.center_of_mass, solid.center_mass, atol=1e-6)
    np.testing.assert_allclose(inertia_tensor(mass), solid.moment_inertia, atol=1e-5 * solid.moment_inertia.max())


@pytest.mark.parametrize(
    ("kind", "size", "triangles"),
    [
        ("box", (1.0, 2.0, 3.0), primitives.box((1, 2, 3))),
        ("box", (1.0, 2.0, 3.0), primitives.box((1, 2, 3), 0.01)),
        ("cylinder", (1.0, 1.0, 2.0), primitives.cylinder(0.5, 2)),
        ("sphere", (1.0, 1.0, 1.0), primitives.sphere(0.5)),
    ],
)
def test_primitives_enclose_their_volume_and_face_outwards(kind, size, triangles):
    mesh, shape = (
        trimesh.Trimesh(triangles.points, triangles.indices),
        Shape(name="s", kind=kind, size=size, material="m"),
    )
    assert mesh.volume == pytest.approx(volume(shape), rel=0.01)
    np.testing.assert_allclose(inertia_tensor(solid_mass([shape], volume(shape))), mesh.moment_inertia, 0.02, 1e-9)


@given(seed=seeds, fovy=st.floats(5, 120))
def test_a_camera_sees_its_target_in_the_middle_and_half_its_angle_at_the_top(seed, fovy):
    eye, target = (tuple(row) for row in np.random.default_rng(seed).normal(size=(2, 3)).tolist())
    camera = Camera(eye=eye, target=target, fovy_deg=fovy, width=200, height=100)
    top = apply(camera.usd_to_world(), (0, np.tan(np.radians(fovy / 2)), -1))
    np.testing.assert_allclose(camera.project([target, top]), [(100, 50), (100, 0)], atol=1e-6)


@given(seed=seeds, low=st.floats(1e-3, 1e3), width=st.floats(0, 10))
def test_a_draw_survives_single_precision(seed, low, width):
    value = uniform(Streams(seed).main(), (low, low + width))
    assert float(f"{np.float32(value):.6g}") == value


@given(seed=seeds)
def test_named_streams_are_apart(seed):
    streams = Streams(seed)
    draws = [random.random() for random in (streams.main(), streams.named("a"), streams.named("b"), streams.named("a"))]
    assert len(set(draws)) == 3
    assert draws[1] == draws[3]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_measurement_that_is_not_finite_fails_any_limit(value):
    assert Check.of("C", "c", below("x", value, 1)).failed
    assert Check.of("C", "c", at_least("x", value, 1)).failed


def test_a_margin_is_the_fraction_of_the_limit_that_is_left():
    criteria = (below("x", 1, 4), at_least("x", 1, 2), between("x", 9, 2, 10), equals("x", 1, 1))
    assert [criterion.margin for criterion in criteria] == [0.75, -0.5, 0.25, None]


_ANGLES = st.floats(-4, 4) | st.sampled_from([0.0, -0.0, np.pi / 2, -np.pi / 2, np.pi])


@given(st.tuples(_ANGLES, _ANGLES, _ANGLES))
def test_rotations_without_scipy_are_scipys(angles):
    turn = Rotation.from_euler("xyz", angles)
    assert axes_of_rpy(*angles) == pytest.approx(turn.as_matrix(), abs=1e-15)
    assert Pose(orientation=turn.as_quat(scalar_first=True).tolist()).matrix()[:3, :3] == pytest.approx(
        turn.as_matrix(), abs=1e-15
    )
