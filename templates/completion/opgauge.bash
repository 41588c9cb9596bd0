# Completion of opgauge in bash. The command itself gives the words, so this never needs an update.
_opgauge() {
  local word=$2 kind='' candidate
  COMPREPLY=()
  [[ $word == = ]] && word=
  {
    read -r kind
    while IFS=$'\t' read -r candidate _; do COMPREPLY+=("$candidate"); done
  } < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2> /dev/null)
  [[ $kind == files ]] || return 0
  if ((${#COMPREPLY[@]} == 0)); then
    compopt -o default
  else
    compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}
complete -F _opgauge opgauge
