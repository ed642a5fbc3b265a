#!/bin/sh
# Runs Annal from a checkout, installing and building first if that is needed.
# This runs before every call, so up to the `exec` it uses shell builtins only, unless it is a symlink or must build.

case $0 in
  */*) annal_self=$0 ;;
  *) annal_self=./$0 ;;
esac
while [ -L "$annal_self" ]; do
  annal_link=$(readlink "$annal_self")
  case $annal_link in
    /*) annal_self=$annal_link ;;
    *) annal_self=${annal_self%/*}/$annal_link ;;
  esac
done
annal_root=${annal_self%/*}
annal_program=$annal_root/dist/annal.cjs
annal_stamp=$annal_root/dist/.sources

# The stamp calls this with every file and folder that the last build read.
unchanged() {
  for annal_path; do
    [ "$annal_root/$annal_path" -nt "$annal_stamp" ] && return 1
  done
  return 0
}

if ! command -v node >/dev/null; then
  echo 'annal: node is not on PATH. Install Node.js 20 or later.' >&2
  exit 1
fi

if ! { [ -d "$annal_root/node_modules" ] && [ -f "$annal_program" ] && [ -f "$annal_stamp" ] && . "$annal_stamp"; }; then
  annal_program=$(CDPATH='' cd -P -- "$annal_root" 2>/dev/null && node scripts/setup.mjs --print-client </dev/null) ||
    exit 1
fi

exec node -- "$annal_program" "$@"
