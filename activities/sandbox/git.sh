#!/usr/bin/env bash
# Stands before git on a sandbox's PATH, where a repository's config is read-only.
#
# git works on a copy, through a folder of links that it takes for the repository. What it changes there is noted in
# ID.git, and git_settings.py saves the harmless part when the command ends. Nothing here is trusted.

spool=${0%/*}
job=$spool/$VAMP_COMMAND
PATH=${PATH//"$spool:"/}

options=()
arguments=("$@")
while [[ $1 == -* ]]; do
    case $1 in -C | -c | --git-dir | --work-tree) options+=("$1") && shift ;; esac
    options+=("$1") && shift
done
case $1 in
branch | checkout | config | push | remote | submodule | switch) ;;
clone | gc | init | maintenance | rev-parse | worktree) exec git "${arguments[@]}" ;;
*) [[ -e $job.git ]] || exec git "${arguments[@]}" ;;
esac
data=$(git "${options[@]}" rev-parse --path-format=absolute --git-common-dir 2>/dev/null)
[[ -w $data && -f $data/config && ! -w $data/config && ! $GIT_COMMON_DIR ]] || exec git "${arguments[@]}"

read -r name _ < <(cksum <<<"$data")
copy=$job.config-$name
[[ -e $job.git && -e $copy ]] || { cat "$data/config" >"$copy.$$" && mv -f "$copy.$$" "$copy"; }
links=$(mktemp -d "$job.XXXXXX") || exec git "${arguments[@]}"
ln -s "$data"/* "$links" && ln -sf "$copy" "$links/config"

before=$(git config -f "$copy" --list)
GIT_COMMON_DIR=$links git "${arguments[@]}"
status=$?
after=$(git config -f "$copy" --list)

[[ -L $links/HEAD ]] || mv -f "$links/HEAD" "$data/HEAD" # as after `branch -m`
[[ -e $links/shallow ]] || rm -f "$data/shallow"
for made in "$links"/*; do
    [[ -L $made ]] || mv -n "$made" "$data"
done
rm -rf "$links"

[[ $before == "$after" ]] && exit $status
printf '%s\0' "$data" "$before" "$after" >>"$job.git"
if refused=$(grep -Fxv -f <(echo "$before") <<<"$after" | grep -Eiv '^(@HARMLESS@)='); then
    echo "vamp: not saved, for want of the user's approval: $refused" >&2
    exit 1
fi
exit $status
