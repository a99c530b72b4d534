#!/bin/sh
# Runs as root for the life of a connection, and runs the scripts that arrive on stdin.
# A request is the line "NONCE SCRIPT_SIZE INPUT_SIZE", the script with the nonce at its end, and the input.
# The reply is the frame "begin", the script's output, and a frame with its exit code.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
LC_ALL=C
export PATH LC_ALL
unset CDPATH l
umask 022
exec 2>&1
trap 'exit 0' EXIT
cd / || exit

# take copies so many bytes, and must not read one more. Any dd can do that slowly, and most can do it fast.
take() { dd bs=131072 iflag=count_bytes,fullblock count="$1" 2>/dev/null; }
if [ "$(echo ab | { take 1 && read -r rest && echo "-$rest"; })" != a-b ]; then
	take() { dd bs=1 count="$1" 2>/dev/null; }
fi

say() { printf '\036%s%s\n' "$nonce" "$1"; }

# The script sees nothing of the loader, so it cannot print the nonce or its own text by accident.
run() (
	unset -f take say run
	unset nonce script_size input_size code
	eval "unset script; $script"
)

while read -r nonce script_size input_size; do
	script=$(take "$script_size")
	# Half a script, from a connection that was cut, must not run.
	case $script in
	*"$nonce") script=${script%"$nonce"} ;;
	*) exit ;;
	esac
	say begin
	if [ "$input_size" -eq 0 ]; then
		run </dev/null
	else
		take "$input_size" | {
			run
			code=$?
			cat >/dev/null
			exit "$code"
		}
	fi
	say "$?"
done
