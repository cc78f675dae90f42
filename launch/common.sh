# shellcheck shell=bash disable=SC2034
# What the launch scripts share. Like them, it keeps to the bash 3.2 of macOS.

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=python3
[[ ! -x $root/.venv/bin/python ]] || python=$root/.venv/bin/python
python=${PYTHON:-$python}
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}

dry_run=false
case ${1:-} in --dry_run | --dry-run) dry_run=true && shift ;; esac

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
refuse() { say "$@" && exit 2; }
is_count() { [[ $1 =~ ^[1-9][0-9]*$ ]]; }
names_config() { [[ " $*" == *" --config"[=\ ]* ]]; }

# Prints the script's opening comment.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
    exit "$1"
}
case ${1:-} in -h | --help) usage 0 ;; esac

# Prints a line that any POSIX shell splits into these words again. That of printf %q needs bash.
quote() {
    local word line='' apostrophe="'\"'\"'"
    for word; do
        case $word in '' | *[!A-Za-z0-9_./:=,@%+-]*) word=\'${word//\'/$apostrophe}\' ;; esac
        line="$line $word"
    done
    printf '%s\n' "${line# }"
}
