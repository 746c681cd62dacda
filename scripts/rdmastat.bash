# Bash completion for rdmastat. Commands and options come from its own help.
# shellcheck shell=bash

_rdmastat_commands() {
  "$1" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]\{1,\}\) .*/\1/p'
}

# Prints each option of a command as "-d, --device NAME", without its description.
_rdmastat_options() {
  "$1" help "$2" 2>/dev/null | sed -nE 's/^ {2,6}(-[^ ]+( [^ ]+)*).*/\1/p'
}

_rdmastat() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]}
  local words options argument
  COMPREPLY=()

  if ((COMP_CWORD == 1)); then
    words="$(_rdmastat_commands "$program") help --help --version"
  elif [[ $command == help ]]; then
    words=$(_rdmastat_commands "$program")
  else
    [[ $command != -* ]] || command=top
    options=$(_rdmastat_options "$program" "$command")
    if [[ $previous =~ ^--?[a-zA-Z_-]+$ ]]; then
      argument=$(sed -nE "s/^(.*, )?$previous(, [^ ]+)? ([A-Z][^ ]*).*/\3/p" <<<"$options")
    fi
    case ${argument:+$previous $argument} in
    *\ DIR | *\ PATH | *\ ROOT) compopt -o default 2>/dev/null ;;
    -d\ NAME* | --device*) words=$(command ls /sys/class/infiniband 2>/dev/null) ;;
    ?*) ;;
    *)
      if [[ $current == -* ]]; then
        words="$(grep -oE -- '--[a-z][a-z0-9_-]*' <<<"$options" | grep -vx -- --help) --help"
      else
        compopt -o default 2>/dev/null
      fi
      ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _rdmastat rdmastat
