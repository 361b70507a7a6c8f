#!/usr/bin/env bash
# Make the files that test_promises.py opens, with the code of a release:
#
#     sudo tests/release/make_fixtures.sh 046d517 0.1
#
# Stored files name the folder that they were made in. So they are made in /refscene-<version>, which is no real
# machine's folder and is removed afterwards. The tests then also prove that the files open after a move.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
commit=$1 root=/refscene-$2 archive=$here/stored-$2.tar.xz

mkdir "$root"
trap 'rm -rf "$root"' EXIT
git clone --quiet "$here/../.." "$root/source"
git -C "$root/source" checkout --quiet "$commit"
python3 -m venv "$root/venv"
"$root/venv/bin/pip" install --quiet uv
"$root/venv/bin/uv" pip install --quiet --compile-bytecode --python "$root/venv" \
  --constraint "$root/source/constraints.txt" --editable "$root/source[dev]"
export PATH=$root/venv/bin:$PATH
mkdir "$root/stored"
cd "$root/stored"

python "$here/surface.py" > "$here/surface-$2.json"
cp -r ../source/examples/door door

# A run, and a keyed sweep that is frozen, exported, answered and scored.
cat > door.args <<'ARGS'
--config-dir door family=door engine=mujoco renderer=draft renderer.backend=scalar validation.limits.door_px=100
camera.left.width=160 camera.left.height=120 camera.right.width=160 camera.right.height=120
validation.limits.noise.erosion_px=1 family.appearances.wood.texture=null family.appearances.floor.texture=null
ARGS
read -ra door -d '' < door.args || true
refscene "${door[@]}" seed=1
refscene keygen test.key
refscene -m "${door[@]}" seed=0,1 secret_file=test.key output_root=held_out
refscene freeze held_out/sweeps/* --split test
refscene export held_out/splits/test.json --condition two_views-partial --to for_agent
mkdir answers
for package in for_agent/packages/*; do
  echo '{"theta": {"door.mass": 2.0, "hinge.joint_damping": 0.5, "hinge.joint_friction": 0.1}}' > "answers/${package##*/}.json"
done
refscene score for_agent answers --behaviour --json > scores.json

# A take with a recording, and an experiment.
listed=extension.extension_cfg_dict
refscene family=tabletop seed=848 engine=mujoco extension=record "$listed.benchmark.episode_num=1" \
  "$listed.data_collect.observer_cfgs.1.width=48" "$listed.record.record_fps=2" \
  "$listed.record.record_observer_names=[robot,wrist_cam]" "$listed.benchmark.required_observer_names=[robot]"
refscene experiment=improve output_root=improved 'improve.tasks=[instructed_pick]' improve.generations=1 \
  improve.candidates=1 improve.baseline=false 'improve.layouts={development:1,selection:1,test:1}' \
  'family.cubes.mass=[0.4,0.5]'

# The robot's meshes are not ours to keep, and textures are large. The tests make both again, and check their hashes.
tar --create --xz --file "$archive" --sort=name --owner=0 --group=0 --numeric-owner --hard-dereference \
  --exclude=cache --exclude=__pycache__ --exclude=.lock --exclude=logs --exclude='hidden/robot' --exclude='hidden/textures' .
