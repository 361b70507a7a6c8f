#!/usr/bin/env bash
# Isaac Sim's Python, for isaac.python=launchers/isaac_python.sh. Add what your site needs, such as a container.
#
#   launchers/isaac_python.sh --install     makes the environment (over 20 GB), in ISAAC_ENV or .venv-isaac
#
# Isaac Sim comes under NVIDIA's licence. If you accept it, export OMNI_KIT_ACCEPT_EULA=YES.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
environment=${ISAAC_ENV:-$project/.venv-isaac}

if [ "${1:-}" = --install ]; then
  python3.12 -m venv "$environment"
  "$environment/bin/python" -m pip install --upgrade 'pip>=25.1'
  exec "$environment/bin/python" -m pip install --group "$project/pyproject.toml:isaac" "${@:2}"
fi
unset PYTHONPATH PYTHONHOME
export PYTHONNOUSERSITE=1
exec "$environment/bin/python" "$@"
