// Both scripts only ask `annal completion --line`, and fall back on file names. Nothing that it prints is evaluated.

const bash = `_annal() {
  local line=\${COMP_LINE:0:COMP_POINT} candidate
  local word=\${line##*[[:space:]]} before=\${line%"$2"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    if [[ $before == *[\\"\\'] ]]; then
      # Inside an open quote, nothing can be escaped.
      [[ $candidate == *[\\"\\'\\$\\\`\\\\!]* ]] && continue
    else
      # bash ends a word at a colon, and replaces only what follows it.
      [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && candidate=\${candidate#"\${word%:*}:"}
      printf -v candidate %q "$candidate"
    fi
    COMPREPLY+=("$candidate")
  done < <(annal completion bash --line "$line" 2>/dev/null </dev/null)
}
complete -o default -F _annal annal
`;

const zsh = `#compdef annal
_annal() {
  local -a candidates
  candidates=(\${(f)"$(annal completion zsh --line "\${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null </dev/null)"})
  compadd -a candidates || _files
}
if [[ $funcstack[1] == _annal ]]; then _annal "$@"; else compdef _annal annal; fi
`;

export const SCRIPTS = { bash, zsh };
