# What publish and subscribe share. Both set dir to their checkout.
# shellcheck shell=bash

# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

dir=
branch=
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
# Under cron there is nobody to ask for a password.
[[ -t 0 ]] || export GIT_TERMINAL_PROMPT=0

# in_dir ARGUMENT... runs git on the checkout, and never on a repository above it.
# Shards are compressed already, and their bytes must not be converted. Git does
# not get the lock, which a child that outlives it would keep.
in_dir() {
  git -C "$dir" --git-dir=.git -c core.autocrlf=false -c core.compression=0 -c core.bigFileThreshold=1k \
    -c gc.auto=0 -c maintenance.auto=false "$@" 9>&-
}

# absolute ADDRESS prints a repository's address so that it holds in any folder.
absolute() {
  if [[ -e $1 ]]; then readlink -f -- "$1"; else printf '%s\n' "$1"; fi
}

# check_branch fails unless branch is empty or can name one.
check_branch() {
  [[ -z $branch ]] || git check-ref-format --branch "$branch" >/dev/null 2>&1 || fail 2 "'$branch' is not a branch name"
}

# drop_history removes every object that only an earlier commit held.
drop_history() {
  in_dir update-ref -d ORIG_HEAD
  in_dir reflog expire --expire=now --all
  in_dir gc --quiet --prune=now
}
