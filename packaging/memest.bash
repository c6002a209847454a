# Completion for bash. The words come from the program, so they are never out of date.
_memest() {
  local program=$1 word=$2 previous=$3 words
  if [[ $word == -* ]]; then
    words=$("$program" --help | grep -oE '^  --[a-z-]+')
  elif [[ $previous == --set ]]; then
    compopt -o nospace 2>/dev/null
    words=$("$program" fields | sed -n '/^## Derived/q; s/^| `\([a-z0-9_]*\)`.*/\1=/p')
  elif [[ $previous == hooks ]]; then
    words=$("$program" --help | sed -n 's/^  hooks \([a-z]*\).*/\1/p')
  elif ((COMP_CWORD == 1)); then
    words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\).*/\1/p' | uniq)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _memest memest
