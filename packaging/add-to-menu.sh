#!/usr/bin/env bash
# Put this folder's program into the applications menu: everyone's when run as root, else your own.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
menu=${XDG_DATA_HOME:-$HOME/.local/share}/applications
[ "$(id -u)" != 0 ] || menu=/usr/local/share/applications
mkdir -p "$menu"
entry=$(<"$here/hdm-desktop.desktop")
printf '%s\n' "${entry//\/opt\/hdm-desktop/"$here"}" >"$menu/hdm-desktop.desktop"
echo "$menu/hdm-desktop.desktop"
