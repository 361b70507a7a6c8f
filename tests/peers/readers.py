"""Run by check.py with a peer's Python, which has no refscene."""

import sys
from importlib import metadata

import numpy as np


def lerobot(folder, expected):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    data, expected = LeRobotDataset("local/refscene", root=folder, video_backend="pyav"), dict(np.load(expected))
    assert (len(data), data.num_episodes) == (len(expected["actions"]), 3)
    for index, item in enumerate(map(data.__getitem__, range(len(data)))):
        assert np.allclose(item["action"], expected["actions"][index], atol=1e-6)
        assert np.allclose(item["observation.state"], expected["states"][index], atol=1e-6)
        picture = 255 * item["observation.images.wrist_cam"].permute(1, 2, 0).numpy()
        assert np.abs(picture - expected["images"][index]).mean() < 4
        assert item["task"] == expected["tasks"][index]
    assert np.allclose(data.meta.stats["action"]["mean"], expected["actions"].mean(axis=0), atol=1e-6)
    chunked = LeRobotDataset(
        "local/refscene", folder, delta_timestamps={"action": [0, 0.05, 0.1]}, video_backend="pyav"
    )
    assert np.allclose(chunked[40]["action"], expected["actions"][40:43], atol=1e-6)
    if not folder.endswith("v2.1"):
        from lerobot.datasets.dataset_tools import delete_episodes

        edited = delete_episodes(data, [0], f"{folder}-edited", "local/edited")
        assert np.allclose(
            edited.meta.stats["action"]["mean"], expected["actions"][-len(edited) :].mean(axis=0), atol=1e-6
        )
    print(f"LeRobot {metadata.version('lerobot')} read {len(data)} frames as they were recorded.")


def robomimic(folder, expected):
    from robomimic.utils import obs_utils
    from robomimic.utils.dataset import SequenceDataset

    keys = {"low_dim": ["state"], "rgb": ["wrist_cam_image"]}
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": keys})
    data = SequenceDataset(f"{folder}/demos.hdf5", ["state", "wrist_cam_image"], ["actions", "rewards", "dones"])
    expected = dict(np.load(expected))
    assert (len(data), data.n_demos) == (len(expected["actions"]), 3)
    for index, item in enumerate(map(data.__getitem__, range(len(data)))):
        assert np.allclose(item["actions"][0], expected["actions"][index], atol=1e-6)
        assert np.allclose(item["obs"]["state"][0], expected["states"][index], atol=1e-6)
        assert np.array_equal(item["obs"]["wrist_cam_image"][0], expected["images"][index])
        assert np.allclose(
            item["next_obs"]["state"][0], expected["states"][index + 1 - int(item["dones"][0])], atol=1e-6
        )
    parts = [
        SequenceDataset(f"{folder}/demos.hdf5", ["state"], ["actions"], filter_by_attribute=m)
        for m in ("train", "valid")
    ]
    assert [part.n_demos for part in parts] == [2, 1]
    print(f"robomimic {metadata.version('robomimic')} read {len(data)} frames as they were recorded.")


def openpi(pictures):
    from openpi_client import image_tools, msgpack_numpy
    from websockets.sync.server import serve

    pictures = np.load(pictures)
    assert np.array_equal(image_tools.resize_with_pad(pictures["picture"], 224, 224), pictures["padded"])

    def handle(socket):
        socket.send(msgpack_numpy.packb({}))
        for request in map(msgpack_numpy.unpackb, socket):
            image, state = request["observation/wrist_image"], request["observation/state"]
            assert (image.shape, image.dtype, image.std() > 5) == ((224, 224, 3), np.uint8, True)
            assert (state.shape, request["prompt"][:4]) == ((8,), "Pull")
            socket.send(msgpack_numpy.packb({"actions": np.tile(state + 0.01, (50, 1)), "time": np.float32(1)}))

    with serve(handle, "127.0.0.1", 0, compression=None, max_size=None) as server:
        print(server.socket.getsockname()[1], flush=True)
        server.serve_forever()


if __name__ == "__main__":
    {"lerobot": lerobot, "lerobot-v2.1": lerobot, "robomimic": robomimic, "openpi": openpi}[sys.argv[1]](*sys.argv[2:])
