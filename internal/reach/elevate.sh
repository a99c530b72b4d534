#!/bin/sh
# The first thing that runs on a host, as the user who logged in: becomes root and hands over to loader.sh.
# $1 is the nonce for frames, and $2 is "true" if there is a sudo password to ask for.
# sudo is called at most twice, since on a host that cannot resolve its own name each call stalls.
nonce=$1
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}
LC_ALL=C
export PATH LC_ALL
exec 2>&1

say() { printf '\036%s%s\n' "$nonce" "$1"; }
has() { command -v "$1" >/dev/null; }

# Lines without the nonce are skipped: one may be a password that sudo turned out not to want.
# shellcheck disable=SC2016
root='printf "\036%sroot\n" "$1"; while IFS= read -r l; do case $l in ": $1;"*) eval "$l"; exit;; esac; done'

# sudo and doas refuse with 1, and the loader never ends with it.
become() {
	"$@" /bin/sh -c "$root" machina "$nonce"
	[ $? -eq 1 ] || exit 0
}

say started
if [ "$(id -u)" = 0 ]; then
	become
	exit 0
fi
if has sudo; then
	say sudo
	become sudo -n -u root
fi
if has doas; then
	say doas
	become doas -n
fi
if [ "$2" = true ] && has sudo; then
	say need-password
	become sudo -S -p "$nonce-prompt" -u root
fi
say denied
