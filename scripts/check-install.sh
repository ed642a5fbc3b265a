#!/bin/sh
# Installs the last commit globally, into a temporary prefix, and runs the main job with it from an empty directory.
# Usage: scripts/check-install.sh [tarball] [git]     (default: both)
set -eu
root=$(CDPATH='' cd -- "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
[ $# -gt 0 ] || set -- tarball git

# Nothing of the caller's keys or settings reaches the installed program.
annal() {
  (cd "$work/$way/empty" && env -i PATH="$PATH" HOME="$work/$way/home" "$work/$way/prefix/bin/annal" "$@")
}

clean_up() {
  [ ! -x "$work/${way:-}/prefix/bin/annal" ] || annal daemon stop >/dev/null || true
  rm -rf "$work"
}
trap clean_up EXIT

for way; do
  mkdir -p "$work/$way/empty" "$work/$way/home"
  case $way in
    tarball)
      git clone --quiet "$root" "$work/clone"
      (cd "$work/clone" && npm pack --silent --pack-destination "$work")
      rm -rf "$work/clone"
      package=$(echo "$work"/annal-*.tgz)
      ;;
    git) package="git+file://$root" ;;
    *) echo "usage: $0 [tarball] [git]" >&2 && exit 2 ;;
  esac
  (cd "$work" && JOBS=max npm install --global --prefix "$work/$way/prefix" "$package")
  reply=$(annal --model echo -p '/apple /grape 4127')
  annal verify >/dev/null
  annal daemon stop >/dev/null
  case $reply in
    *blueberry-4127*cherry-4127*) echo "installed from $way: ok" ;;
    *) echo "installed from $way: unexpected reply: $reply" >&2 && exit 1 ;;
  esac
done
