#!/usr/bin/env bash
# Try a Linux bundle as a hospital would: unpacked elsewhere, with no Python on the path and no network.
#   packaging/smoke.sh dist/hdm-desktop-*.tar.gz DATA
# DATA is the folder of public data, for its DICOM files. The bundle must hold the demo's two models:
#   packaging/build.py --model dinov2-small --model HuggingFaceTB/SmolVLM-256M-Instruct
# Needs unshare, ip, Xvfb and xdotool.
set -euo pipefail
if [ -z "${SMOKE_OFFLINE:-}" ]; then
    SMOKE_OFFLINE=1 exec unshare --map-root-user --net "$0" "$@"
fi
archive=$(realpath "$1") data=$(realpath "$2") work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
step() { printf '%4d s  %s\n' "$SECONDS" "$*"; }
fail() { echo "FAILED: $*" >&2; exit 1; }

ip link set lo up
step "checksums"
(cd "$(dirname "$archive")" && sha256sum --quiet -c SHA256SUMS)
mkdir "$work/another place" "$work/home"
tar -xf "$archive" -C "$work/another place"
(cd "$work/another place/hdm-desktop" && sha256sum --quiet -c SHA256SUMS)
cd "$work"
Xvfb -displayfd 3 -screen 0 1366x768x24 3>display 2>/dev/null &
for _ in $(seq 100); do [ -s display ] || sleep 0.1; done
export DISPLAY=":$(cat display)"
bare=(env -i PATH=/nonexistent HOME="$work/home" USER=smoke DISPLAY="$DISPLAY" "$work/another place/hdm-desktop/hdm")
hdm() { "${bare[@]}" "$@"; }

step "the worker, the plugins that come with it, and those of the docs"
plugins=$(hdm doctor | sed -n 's/^Plugin folder *//p')
mkdir -p "$plugins"
awk -v to="$plugins" '/^```python/ {file = to "/example" ++n ".py"; next} /^```/ {file = ""} file {print > file}' \
    "another place/hdm-desktop/docs/plugins.md"
hdm doctor >doctor.txt
grep -q '^Plugins *openai, xrv, example1.py, example2.py, example3.py$' doctor.txt || fail "$(cat doctor.txt)"
{ hdm new p --task chest && hdm model p xrv; } >/dev/null 2>xrv.txt && fail "it downloaded with no network"
grep -q "could not be downloaded" xrv.txt || fail "$(cat xrv.txt)"

step "one file of each transfer syntax"
for file in MR_small_implicit MR_small MR_small_bigendian image_dfl MR_small_RLE xrv_chest JPGExtended JPEG-LL \
    MR_small_jpeg_ls_lossless RG1_JLSN MR_small_jp2klossless RG1_J2KI HTJ2KLossless_08_RGB HTJ2K_08_RGB; do
    hdm render "$data/dicom/$file.dcm" "$file.png"
done
for twin in implicit bigendian RLE jpeg_ls_lossless jp2klossless; do
    cmp MR_small.png "MR_small_$twin.png"
done

step "scoring with a plugin, and with the demo's model"
hdm import images p "$data/dicom/xrv_chest.dcm" >/dev/null
hdm model p bright >/dev/null
hdm score p | grep -q "Scored 1 case"
hdm demo demo --no-window | grep "set: " >/dev/null

step "guidance"
hdm guide demo phantom-001 --label Pneumothorax --json 2>/dev/null | grep -q '"for": "[^"]'

step "the window, signing with the keyboard"
"${bare[@]}" "$data/dicom/RG1_J2KI.dcm" &
window=$(timeout 60 xdotool search --sync --onlyvisible --name "Chest radiographs")
personal=$(sed -n 's/^Personal project *//p' doctor.txt)
for _ in $(seq 20); do
    xdotool windowfocus "$window" sleep 1 key Return sleep 0.5
    hdm export reads "$personal" reads.csv | grep -q "1 row" && break
done
grep -q '^RG1_J2KI,smoke,' reads.csv || fail "nothing was signed in the window"

step "signing on the command line, and every export"
hdm sign demo phantom-001 --label Pneumothorax >/dev/null
for out in decisions:xlsx decisions:jsonl decisions:txt reads:json reads:pdf reads:dcm report:html; do
    hdm export "${out%:*}" demo "out.${out#*:}" --case phantom-001 --case phantom-100 --reader smoke >/dev/null
    [ -s "out.${out#*:}" ] || fail "$out is empty"
done

step "the PostgreSQL and PACS clients, against closed ports on loopback"
for command in "move p postgresql://a@127.0.0.1:9/a" "pacs add a https://127.0.0.1:9" "pacs add a dicoms://A@127.0.0.1:9"; do
    read -ra words <<<"$command"
    said=$(hdm "${words[@]}" 2>&1 </dev/null) && fail "$command"
    [[ $said == *"cannot be reached"* ]] || fail "$said"
done
step "passed"
