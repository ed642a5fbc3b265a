#!/bin/sh
# Installs the last commit globally, into a temporary prefix, and uses its command and its library from elsewhere.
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

# A project that has the installed package imports it as either kind of module, and its types hold.
check_library() {
  mkdir -p "$work/$way/app/node_modules"
  cd "$work/$way/app"
  ln -s "$work/$way/prefix/lib/node_modules/annal" node_modules/annal
  for kind in mts cts; do cp "$root/tests/clients/uses-library.ts" "main.$kind"; done
  "$root/node_modules/.bin/tsc" --strict --module node16 --target es2022 main.mts main.cts
  for kind in mjs cjs; do env -i PATH="$PATH" HOME="$work/$way/home" node "main.$kind" | grep -q blueberry-4127; done
  cd "$root"
}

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
  check_library
  annal verify >/dev/null
  annal daemon stop >/dev/null
  case $reply in
    *blueberry-4127*cherry-4127*) echo "installed from $way: ok" ;;
    *) echo "installed from $way: unexpected reply: $reply" >&2 && exit 1 ;;
  esac
done
