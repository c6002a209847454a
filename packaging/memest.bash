# Completion for bash. The words come from the program, so they are never out of date.
_memest() {
  local program=$1 word=$2 previous=$3 words first=1
  while [[ ${COMP_WORDS[first]} == --* ]] && ((first < COMP_CWORD)); do
    [[ ${COMP_WORDS[first]} == --hooks-dir ]] && ((++first))
    ((++first))
  done
  if [[ $word == -* ]]; then
    words=$("$program" --help | grep -oE '^  --[a-z-]+')
  elif [[ $previous == --set ]]; then
    compopt -o nospace 2>/dev/null
    words=$("$program" fields | sed -n '/^## Derived/q; s/^| `\([a-z0-9_]*\)`.*/\1=/p')
  elif [[ $previous == hooks ]]; then
    words=$("$program" --help | sed -n 's/^  hooks \([a-z]*\).*/\1/p')
  elif [[ $previous == list ]] && ((COMP_CWORD == first + 1)); then
    words='devices formats models'
  elif [[ $previous == --kind ]]; then
    words='model chip framework'
  elif [[ $previous == min ]]; then
    words='devices'
  elif [[ $previous == max ]]; then
    words='seq micro_batch'
  elif ((COMP_CWORD == first)); then
    words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\).*/\1/p' | uniq)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _memest memest
