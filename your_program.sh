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

# A folder counts too, since its time changes when a file leaves it.
changed() {
  for annal_path; do
    [ "$annal_path" -nt "$annal_program" ] && return 0
    case $annal_path in
      *.ts | *.mjs | *.sql) ;;
      *) [ -d "$annal_path" ] && changed "$annal_path"/* && return 0 ;;
    esac
  done
  return 1
}

if ! command -v node >/dev/null; then
  echo 'annal: node is not on PATH. Install Node.js 20 or later.' >&2
  exit 1
fi

# The same list as SOURCES in scripts/build/digest.mjs.
if [ ! -f "$annal_program" ] || [ ! -d "$annal_root/node_modules/better-sqlite3" ] ||
  changed "$annal_root/client" "$annal_root/daemon" "$annal_root/shared" "$annal_root/migrations" \
    "$annal_root/scripts/build" "$annal_root/package.json" "$annal_root/package-lock.json" "$annal_root/tsconfig.json"; then
  annal_program=$(CDPATH='' cd -P -- "$annal_root" 2>/dev/null && node scripts/setup.mjs --print-client </dev/null) || exit 1
fi

exec node -- "$annal_program" "$@"
