# shellcheck shell=bash
_aether() {
  mapfile -t COMPREPLY < <(aether __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _aether aether
