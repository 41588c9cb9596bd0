#compdef opgauge
# Completion of opgauge in zsh. The command itself gives the words, so this never needs an update.
_opgauge() {
  local -a lines candidates
  local found=1
  lines=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2> /dev/null)}")
  candidates=(${${lines[2,-1]//:/\\:}/$'\t'/:})
  compset -P '--*='
  _describe opgauge candidates && found=0
  if [[ $lines[1] == files ]]; then
    compset -P '*,'
    _files && found=0
  fi
  return found
}
if [[ $funcstack[1] == _opgauge ]]; then _opgauge "$@"; else compdef _opgauge opgauge; fi
