#!/usr/bin/env bash
# Installs Sojourn with no extras, from a built wheel and from a git URL, and runs the demo's commands
# outside the checkout from a read-only copy.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

"${PYTHON:-python3}" -m venv env
pip="env/bin/pip --quiet --disable-pip-version-check"
$pip wheel --no-deps --wheel-dir dist "$root"
$pip install --no-compile dist/*.whl
package=$(env/bin/python -c "import sojourn; print(sojourn.__path__[0])")

if git -C "$root" rev-parse HEAD >/dev/null 2>&1; then
    $pip install --no-deps --target from-git "git+file://$root"
    PYTHONPATH=from-git env/bin/python -m sojourn list --json | grep -q four-rooms
fi

# Root ignores permissions, so each place where numba would cache is also blocked by a file.
find "$package" -name __pycache__ -prune -exec rm -r {} \; -exec touch {} \;
chmod -R a-w "$package"
touch no-home
export HOME="$work/no-home" XDG_CACHE_HOME="$work/no-home" MPLCONFIGDIR="$work/matplotlib"
env/bin/sojourn solve actor-example | grep "3.7175632"
env/bin/sojourn train actor-example --agent actor --steps 100000 | grep "The optimum is"
env/bin/sojourn train four-rooms --agent oc-sqo --out rooms | grep "The optimum is"
env/bin/sojourn report rooms
{ env/bin/sojourn train CartPole-v1 --agent ppo 2>&1 || true; } | grep "pip install"
