#!/usr/bin/env bash
# Install the last commit outside the checkout, from a wheel and from a git URL, and run the demo in each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" clone
python3 -m pip wheel --quiet --no-deps ./clone
rm -rf clone
for source in "$work"/hdm_desktop-*.whl "git+file://$root"; do
    python3 -m venv --clear venv
    venv/bin/pip install --quiet -c "$root/constraints.txt" "$source"
    venv/bin/hdm demo demo --no-window | grep "set: " >/dev/null
    venv/bin/hdm export report demo report.html
    rm -r demo
    echo "The demo runs from $source"
done
