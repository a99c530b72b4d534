# shellcheck shell=sh
# Stores a goal's files beside those in use. Repairs and rollbacks copy from here,
# so that a newer controller puts back what was there and not what it would write today.

# begin_goal GOAL
begin_goal() {
	goal=$STATE/goals/$1
	mkdir -p "$goal"
	: >"$goal/paths.new"
	: >"$goal/releases"
	: >"$goal/operator"
}

# goal_file PATH MODE TEXT
goal_file() {
	[ -d "$goal/tree${1%/*}" ] || mkdir -p "$goal/tree${1%/*}"
	printf '%s' "$3" >"$goal/tree$1"
	[ "$2" = 644 ] || chmod "$2" "$goal/tree$1"
	echo "$1" >>"$goal/paths.new"
}

# operators_file PATH MODE BASE64 [UNIT...]
operators_file() {
	goal_file "$1" "$2" ''
	printf '%s' "$3" | base64 -d >"$goal/tree$1"
	path=$1
	shift 3
	echo "$path" "$@" >>"$goal/operator"
}

# may_displace PATH... lets those files of the goal set another's aside.
may_displace() { printf '%s\n' "$@" >"$goal/displaces"; }

# goal_release COMPONENT VERSION
goal_release() { echo "$1 $2" >>"$goal/releases"; }

end_goal() {
	find "$goal" -type f -exec sync -d {} +
	mv -f "$goal/paths.new" "$goal/paths"
	flush "$goal"
}

# flush_programs comes before a switch, so that a power cut leaves no link to a program that was never written out.
flush_programs() { [ ! -d "$RELEASES" ] || find "$RELEASES" -mindepth 3 -type f -exec sync -d {} +; }
