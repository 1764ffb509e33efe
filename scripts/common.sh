# What the scripts in this folder share. It keeps to bash 3.2, which macOS has.
# shellcheck shell=bash

set -euo pipefail

self=$(readlink -f "$0")
name=${self##*/}
home=${self%/*/*}
verbose=

# Our commands have plain names such as merge, so our own folder comes first.
PATH=${GUILDPIPE_BIN:-$home/bin}:$PATH

say() { printf '%s: %s\n' "$name" "$*" >&2; }

# fail STATUS MESSAGE
fail() {
  say "$2"
  exit "$1"
}

# help prints the comment at the top of the running script.
help() { sed -n '2,/^$/s/^# \{0,1\}//p' "$self"; }

# need COMMAND... fails unless each is there to be run.
need() {
  local command
  for command; do
    command -v "$command" >/dev/null ||
      fail 1 "cannot find $command; run 'make build' in $home, or set GUILDPIPE_BIN to the folder that holds it"
  done
}

# read_flags ARGUMENT... takes the flags that concern every stage and leaves the
# others in the array rest. It sets db to the archive's path.
read_flags() {
  rest=()
  while (($#)); do
    case $1 in
      -h | -help | --help) help && exit 0 ;;
      -version | --version) exec load --version ;;
      -verbose | --verbose) verbose=--verbose ;;
      -db=* | --db=*) set -- --db "${1#*=}" "${@:2}" && continue ;;
      -db | --db)
        [[ ${2-} ]] || fail 2 "--db needs a file"
        export GUILDPIPE_DB=$2
        shift
        ;;
      *) rest+=("$1") ;;
    esac
    shift
  done
  local data=${XDG_DATA_HOME-}
  [[ $data == /* ]] || data=${HOME-}/.local/share
  db=${GUILDPIPE_DB:-$data/guildpipe/archive.db}
}

# lock FILE ends the script, with success, if an earlier run still holds FILE.
# The kernel lets go when the last stage is gone, so a kill leaves no stale lock.
lock() {
  lock_file=$1
  (umask 077 && mkdir -p -- "$(dirname -- "$1")" && : >>"$1") ||
    fail 1 "cannot write $1; choose a folder that you may write to"
  exec 9>>"$1"
  local status=0
  if command -v flock >/dev/null; then
    flock -n 9 || status=$?
  else
    perl -MFcntl=:flock -e 'flock(STDIN, LOCK_EX | LOCK_NB) or exit($!{EWOULDBLOCK} ? 1 : 2)' <&9 || status=$?
  fi
  case $status in
    0) : >"$1" ;;
    1)
      if [[ -t 2 || $verbose ]]; then say "an earlier run is still at work, so this one does nothing"; fi
      exit 0
      ;;
    *) fail 1 "cannot lock $1; this takes flock or perl, and a file system with locks" ;;
  esac
}

# first_failure STATUS... returns the status of the stage that failed first.
# One that died of a closed pipe (141) only followed a later stage, and one that
# finished with problems (3) must not hide a stage that did not finish.
first_failure() {
  local status lesser=0
  for status; do
    case $status in
      0) ;;
      3) ((lesser)) || lesser=3 ;;
      141) lesser=141 ;;
      *) return "$status" ;;
    esac
  done
  return "$lesser"
}

# ingest SOURCE... runs SOURCE | admit | project | load under the lock, and exits.
ingest() {
  need "$1" admit project load
  lock "$db.$name.lock"
  interrupted=
  trap 'interrupted=yes' INT TERM
  stages "$@" &
  local pipeline=$! status=0
  wait "$pipeline" || status=$?
  if [[ $interrupted ]]; then
    stop_source "$pipeline"
    exit 130
  fi
  exit "$status"
}

# stages runs in the background, since bash takes no signal while it waits for a
# pipeline. The source leaves its process id in the lock file.
stages() {
  set +e
  trap : INT TERM
  # shellcheck disable=SC2016 # The inner shell expands these.
  sh -c 'echo $$ >&9 && exec "$@"' sh "$@" ${verbose:+"$verbose"} | admit | project | load ${verbose:+"$verbose"}
  first_failure "${PIPESTATUS[@]}"
}

# stop_source PID waits for the pipeline PID to end. A terminal or a service
# manager signals every stage, and a second signal would kill them, so they get
# a second to stop. After that the source is told to, and the others drain.
stop_source() {
  local tries
  for ((tries = 0; tries < 10; tries++)); do
    kill -0 "$1" 2>/dev/null || return 0
    sleep 0.1 || true
  done
  kill -TERM "$(<"$lock_file")" 2>/dev/null || true
  wait "$1" || true
}
